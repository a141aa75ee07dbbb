"""Views that once got a confident answer. Real eyes are of sets that the localizer never trained on."""

import cv2
import numpy as np
import pytest

from irisedge import Predictor, locate, read_image
from irisedge.core.geometry import distance
from irisedge.core.terms import Reason
from irisedge.model.gates import QualityLimits
from irisedge.simulator import draw_eye, random_person
from irisedge_training.localizer.photographed import is_held_out, read_rows
from support.data import real_data


def frames_of(name, step=1):
    return [read_image(path) for path in sorted(real_data(f"{name}/images").iterdir())[::step]]


def share(frames, *reasons):
    return np.mean([locate(frame).reason in reasons for frame in frames])


def concentric(radius, shades, lids=False):
    frame = np.full((240, 320), 185, np.uint8)
    if lids:
        for shade, thickness in ((250, -1), (20, 2)):
            cv2.ellipse(frame, (160, 120), (radius * 9 // 4, radius + 2), 0, 0, 360, shade, thickness)
    for number, shade in enumerate(shades):
        cv2.circle(frame, (160, 120), radius * (len(shades) - number) // len(shades), shade, -1)
    cv2.circle(frame, (164, 114), 3, 255, -1)
    noise = np.random.default_rng(radius).normal(0, 2, frame.shape)
    return np.clip(cv2.GaussianBlur(frame, (0, 0), 1) + noise, 0, 255).astype(np.uint8)


@pytest.mark.parametrize("radius", [18, 30, 45, 60])
@pytest.mark.parametrize("shades", [(90, 15), (90, 185), (30, 200, 30, 200, 30), (40, 110, 70, 10)])
def test_a_ring_a_target_or_a_lens_is_no_eye(radius, shades):
    assert locate(concentric(radius, shades)).reason == Reason.NO_EYE


@pytest.mark.parametrize("radius", [18, 30, 45, 60])
def test_a_cartoon_eye_is_unfamiliar(radius):
    assert locate(concentric(radius, (100, 15), lids=True)).reason == Reason.UNFAMILIAR


@pytest.mark.parametrize("ground", [128, 200])
def test_a_cartoon_on_a_masks_own_grey_is_not_taken_for_a_masked_image(ground):
    frame = np.full((240, 320), ground, np.uint8)
    cv2.ellipse(frame, (160, 120), (90, 42), 0, 0, 360, 20, 1)
    frame = cv2.circle(cv2.circle(frame, (160, 120), 40, 70, -1), (160, 120), 16, 10, -1)
    assert locate(frame).reason in (Reason.UNFAMILIAR, Reason.NO_EYE)


@pytest.mark.parametrize(("name", "step"), [("iris-cameras", 1), ("canada", 2), ("itmo", 8)])
def test_real_eyes_are_refused_only_when_turned(name, step):
    frames = frames_of(name, step)
    assert share(frames, None) == 1
    assert share(map(np.rot90, frames), Reason.ROTATED) >= 0.9
    assert share((frame[::-1, ::-1] for frame in frames), Reason.ROTATED) >= 0.8  # a masked eye has no top


@pytest.mark.parametrize("name", ["iris-cameras", "canada"])
def test_a_squeezed_picture_is_unfamiliar(name):
    squeezed = (cv2.resize(frame, None, fx=0.7, fy=1) for frame in frames_of(name))
    assert share(squeezed, Reason.UNFAMILIAR, Reason.NO_EYE) >= 0.9


def test_a_model_of_the_first_release_refuses_a_turned_or_a_drawn_eye(released):
    model, frame = Predictor.load(released.starter), frames_of("canada", 40)[0]
    views = (np.rot90(frame), concentric(40, (100, 15), lids=True))
    assert model.predict(frame).probability_female is not None
    assert [model.predict(view).reason for view in views] == [Reason.ROTATED, Reason.UNFAMILIAR]


@pytest.mark.parametrize(("across", "size"), [(-0.5, 0.7), (0.4, 0.45), (0.3, 0.2)])
def test_an_eye_under_glare_is_found_in_its_place_or_refused(across, size):
    for frame in frames_of("iris-cameras"):
        iris = locate(frame).iris
        y, x = np.indices(frame.shape)
        reach = np.hypot(x - iris.x - across * iris.r, y - iris.y) / (size * iris.r)
        found = locate(np.clip(frame + 400 / (1 + reach**8), 0, 255).astype(np.uint8))
        assert found.reason or max(distance(found.iris, iris), abs(found.iris.r - iris.r)) < 0.1 * iris.r


@pytest.mark.parametrize("period", [4, 9, 15])
def test_an_eye_is_found_through_flicker_bands(period):
    def banded(frame):
        gain = 1 + 0.3 * np.sin(np.arange(len(frame)) * 2 * np.pi / period)
        return np.clip(frame * gain[:, None], 0, 255).astype(np.uint8)

    assert share(map(banded, frames_of("iris-cameras") + frames_of("canada", 4)), Reason.NO_EYE) == 0


def test_narrow_and_older_eyes_of_unseen_people_are_accepted():
    rows = [row for row in read_rows(real_data("portraits/manifest.csv")) if is_held_out(row["subject"])]
    any_size = QualityLimits(min_iris_radius=0, min_sharpness=0)
    reasons = [locate(read_image(real_data("portraits") / row["path"]), any_size).reason for row in rows]
    assert reasons.count(None) / len(reasons) >= 0.98


def test_simulated_eyes_are_accepted():
    rng = np.random.default_rng(0)
    assert share((draw_eye(random_person(rng), rng, size=(200, 150))[0] for _ in range(60)), None) >= 0.98
