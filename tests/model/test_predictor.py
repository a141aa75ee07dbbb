import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from irisedge import Predictor
from irisedge.core.terms import Reason
from irisedge.model.fusion import fuse
from irisedge.model.prediction import FrameScore
from irisedge.simulator import draw_face, random_person
from irisedge.vision.finder import search
from support.models import drawn_subject, model_with, score_eye

FRAME, EYE = drawn_subject(0)[0]
STARTER = Predictor.load("starter")
BANDED = Predictor.from_bytes(
    model_with(calibration=STARTER.card.calibration.model_dump() | {"least_confidence": 0.7})
)
SCORE = score_eye(STARTER, FRAME, EYE)


def scored(probability):
    return replace(SCORE, reason=None, probability_female=probability)


def refused(reason):
    return replace(SCORE, reason=reason, probability_female=None)


def test_a_prediction_has_the_documented_fields():
    fields = json.loads(json.dumps(STARTER.predict(FRAME).to_json()))
    assert list(fields) == ["sex", "probability_female", "reason", "iris", "pupil", "quality"]
    assert 0 < fields["probability_female"] < 1
    assert fields["iris"]["r"] == pytest.approx(EYE.iris.r, rel=0.1)


def test_grey_colour_and_deep_forms_of_a_frame_give_one_answer():
    forms = (cv2.cvtColor(FRAME, cv2.COLOR_GRAY2BGR), FRAME.astype(np.uint16) << 8, np.asfortranarray(FRAME))
    assert [STARTER.predict(form) for form in forms] == [STARTER.predict(FRAME)] * 3


def test_a_frame_with_no_eye_gets_no_probability():
    fields = STARTER.predict(np.full((240, 320), 90, np.uint8)).to_json()
    assert fields == dict.fromkeys(fields) | {"sex": "undetermined", "reason": "no_eye", "quality": {}}


def test_the_model_does_not_run_on_a_blurred_eye():
    score = score_eye(STARTER, cv2.GaussianBlur(FRAME, (0, 0), 5), EYE)
    assert (score.reason, score.probability_female) == (Reason.BLURRED, None)


def test_an_eye_whose_crop_needs_too_much_padding_is_out_of_frame():
    left = round(EYE.iris.x - 1.05 * EYE.iris.r)
    eye = replace(
        EYE, iris=replace(EYE.iris, x=EYE.iris.x - left), pupil=replace(EYE.pupil, x=EYE.pupil.x - left)
    )
    assert score_eye(STARTER, FRAME[:, left:].copy(), eye).reason == Reason.OUT_OF_FRAME


def test_a_masked_image_is_refused_unless_the_model_takes_them():
    y, x = np.indices(FRAME.shape)
    masked = np.where(np.hypot(x - EYE.iris.x, y - EYE.iris.y) < EYE.iris.r, FRAME, np.uint8(200))
    masked[y < EYE.iris.y - 0.8 * EYE.iris.r] = 128  # the upper lid
    assert score_eye(STARTER, masked, EYE).reason == Reason.MASKED_IMAGE
    assert score_eye(Predictor.from_bytes(model_with(takes_masked=True)), masked, EYE).reason is None


def test_both_eyes_of_a_frame_are_fused():
    rng = np.random.default_rng(1)
    frame, _ = draw_face(replace(random_person(rng), glasses=False), rng, size=(640, 240))
    first, second = (score_eye(STARTER, frame, eye).probability_female for eye in search(frame).eyes)
    assert first != second
    assert STARTER.predict(frame).probability_female == pytest.approx(fuse([first, second]), abs=1e-4)


def test_a_capture_with_one_usable_image_is_answered_from_that_one():
    assert STARTER.predict_together([np.zeros_like(FRAME), FRAME]) == STARTER.predict(FRAME)


@given(st.lists(st.floats(0, 1), min_size=1, max_size=6), st.integers(2, 50))
def test_more_frames_never_make_an_answer_surer_than_its_surest_frame(probabilities, repeats):
    assert min(probabilities) - 1e-4 <= fuse(probabilities) <= max(probabilities) + 1e-4
    assert fuse(probabilities * repeats) == pytest.approx(fuse(probabilities))


@pytest.mark.parametrize(
    ("probability", "sex"), [(0.29, "male"), (0.31, "undetermined"), (0.69, "undetermined"), (0.71, "female")]
)
def test_inside_the_band_there_is_a_probability_but_no_answer(probability, sex):
    prediction = BANDED.decide([FrameScore([scored(probability), refused(Reason.BLURRED)])])
    reason = Reason.LOW_CONFIDENCE if sex == "undetermined" else None
    assert (prediction.sex, prediction.probability_female, prediction.reason) == (sex, probability, reason)


def test_with_no_scored_reading_the_commonest_reason_is_given():
    scores = [refused(Reason.OCCLUDED), refused(Reason.BLURRED), refused(Reason.BLURRED)]
    assert STARTER.decide([FrameScore(scores)]).reason == Reason.BLURRED
    assert STARTER.decide([]).reason == Reason.NO_EYE
