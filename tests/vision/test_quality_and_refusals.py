import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from irisedge import locate
from irisedge.core.geometry import Circle
from irisedge.core.terms import Reason
from irisedge.model.gates import Gates, QualityLimits, limits_from
from irisedge.simulator import draw_eye, draw_face, random_person
from irisedge.vision.finder import eye_at
from irisedge.vision.located import EyeView
from irisedge.vision.mask import usable_mask
from irisedge.vision.quality import measure
from irisedge.vision.rubber_sheet import unwrap

IRIS = Circle(160, 120, 60)
PERSON = replace(random_person(np.random.default_rng(0)), glasses=False, upper_lid=1.0, lower_lid=1.0)


def drawn(person=PERSON, iris=IRIS, size=(320, 240), **camera):
    return draw_eye(person, np.random.default_rng(0), size=size, iris=iris, **camera)[0]


def quality_of(frame, iris=IRIS):
    return measure(frame, eye_at(frame, iris, None))


def refusal(quality, limits):
    return Gates(limits).refusal(EyeView(IRIS, None, quality, (240, 320)))


GOOD = quality_of(drawn())


def test_an_ordinary_eye_is_accepted_and_described():
    assert refusal(GOOD, QualityLimits()) is None
    assert GOOD.dilation == pytest.approx(PERSON.dilation, abs=0.02)
    assert GOOD.usable_area > 0.8
    assert (GOOD.margin, GOOD.masked) == (1, False)


@pytest.mark.parametrize(
    ("frame", "reason"),
    [
        (drawn(blur=8), Reason.BLURRED),
        (drawn() // 24 + 100, Reason.LOW_CONTRAST),
        (drawn(replace(PERSON, upper_lid=-0.1, lower_lid=0.9)), Reason.OCCLUDED),
        (drawn(iris=Circle(160, 222, 60)), Reason.OUT_OF_FRAME),
        (drawn(openness=0), Reason.EYE_CLOSED),
        (np.full((240, 320), 128, np.uint8), Reason.NO_EYE),
    ],
    ids=lambda value: value if isinstance(value, Reason) else "",
)
def test_a_bad_frame_is_refused_by_name(frame, reason):
    assert locate(frame).reason == reason


@pytest.mark.parametrize(
    ("limit", "reason"),
    [
        ({"min_iris_radius": 70}, Reason.IRIS_TOO_SMALL),
        ({"max_iris_radius": 50}, Reason.IRIS_TOO_LARGE),
        ({"max_dilation": 0.2}, Reason.ABNORMAL_PUPIL),
        ({"min_dilation": 0.6}, Reason.ABNORMAL_PUPIL),
    ],
)
def test_a_models_own_limits_are_applied(limit, reason):
    assert locate(drawn(), QualityLimits(**limit)).reason == reason


def test_a_shiny_dot_on_a_blank_wall_is_refused_even_if_it_is_taken_for_a_pupil():
    frame = cv2.circle(np.full((240, 320), 150, np.uint8), (160, 120), 24, 10, -1)
    frame[110:116, 164:170] = 255
    quality = measure(frame, eye_at(frame, IRIS, Circle(160, 120, 24)))
    assert refusal(quality, QualityLimits()) == Reason.LOW_CONTRAST


def test_sharpness_and_score_fall_with_blur():
    qualities = [quality_of(drawn(blur=blur)) for blur in (0.6, 2, 4, 8)]
    for name in ("sharpness", "score"):
        values = [getattr(quality, name) for quality in qualities]
        assert values == sorted(values, reverse=True)


@pytest.mark.parametrize(("gain", "gamma", "scale"), [(0.3, 1, 1), (1, 0.6, 1), (1, 1.6, 1), (1, 1, 3)])
def test_sharpness_ignores_gain_gamma_and_scale(gain, gamma, scale):
    frame = (255 * gain * (drawn(blur=1.5) / 255) ** gamma).astype(np.uint8)
    frame = cv2.resize(frame, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
    assert locate(frame).quality.sharpness == pytest.approx(quality_of(drawn(blur=1.5)).sharpness, abs=0.06)


def test_only_the_eye_region_is_judged():
    frame = drawn()
    frame[:, :35] = np.random.default_rng(0).integers(0, 256, (240, 35))
    assert quality_of(frame) == GOOD


def test_a_model_accepts_what_it_was_trained_on_however_soft_and_small():
    small = Circle(160, 120, 14)
    people = [random_person(np.random.default_rng(seed)) for seed in range(12)]
    qualities = [quality_of(drawn(person, small, blur=1.5), small) for person in people]
    limits = limits_from(qualities)
    assert [refusal(quality, limits) for quality in qualities] == [None] * 12


def test_a_model_trained_on_large_sharp_eyes_refuses_small_or_soft_ones_despite_a_stray():
    limits = limits_from([GOOD] * 99 + [replace(GOOD, iris_radius=5, sharpness=0.01)])
    assert refusal(replace(GOOD, iris_radius=25), limits) == Reason.IRIS_TOO_SMALL
    assert refusal(quality_of(drawn(blur=5)), limits) == Reason.BLURRED


@pytest.mark.parametrize("kind", ["plain", "dim", "small", "glasses"])
def test_closed_eyes_are_never_accepted(kind):
    for seed in range(25):
        person = replace(random_person(np.random.default_rng(seed)), glasses=kind == "glasses")
        frame = drawn(person, Circle(120, 90, 16 if kind == "small" else 40), (240, 180), openness=0)
        assert locate(frame // 6 if kind == "dim" else frame).reason is not None


def test_json_has_both_eyes_and_nulls_for_none():
    both = locate(draw_face(PERSON, np.random.default_rng(0), size=(640, 240))[0]).to_json()
    assert {both["side"], both["other"]["side"]} == {"left", "right"}
    assert 0.5 < both["confidence"] <= 1
    nothing = json.loads(json.dumps(locate(np.zeros((48, 64), np.uint8)).to_json()))
    assert (nothing["reason"], nothing["iris"], nothing["pupil"], nothing["quality"]) == (
        "no_eye",
        None,
        None,
        {},
    )


@settings(max_examples=60)
@given(st.floats(-400, 800), st.floats(-400, 800), st.floats(0.5, 500), st.none() | st.floats(0.1, 1.5))
def test_any_circle_from_a_manifest_gives_finite_measures(x, y, r, dilation):
    frame = np.tile(np.arange(160, dtype=np.uint8), (120, 1))
    eye = eye_at(frame, Circle(x, y, r), dilation and Circle(x, y, r * dilation))
    quality = measure(frame, eye)
    assert 0 <= quality.score <= 1
    assert 0 <= quality.usable_area <= 1
    assert usable_mask(frame, eye).shape == frame.shape
    assert unwrap(frame, eye)[0].shape == (20, 240)
