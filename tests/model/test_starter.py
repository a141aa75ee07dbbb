"""What the bundled model does with views that are not like its training images."""

from collections import defaultdict
from dataclasses import replace

import cv2
import numpy as np
import pytest

from irisedge import Predictor, read_image
from irisedge.core.terms import Reason
from irisedge.vision.located import locate_eyes
from support.data import real_data
from support.models import read_rows, score_eye


@pytest.fixture(scope="module")
def starter():
    return Predictor.load("starter")


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_its_own_features_refuse_a_turned_eye_that_the_localizer_let_through(starter, degrees):
    reasons = []
    for row in read_rows(real_data("canada/manifest.csv"))[::4]:
        frame = read_image(row["path"])
        [eye] = locate_eyes(frame).detections.eyes
        turn = cv2.getRotationMatrix2D((eye.iris.x, eye.iris.y), degrees, 1)
        turned = cv2.warpAffine(frame, turn, frame.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
        reasons.append(score_eye(starter, turned, replace(eye, opening=None)).reason)
    assert reasons.count(Reason.UNFAMILIAR) >= 0.8 * len(reasons)


def test_infrared_eyes_get_modest_and_steady_answers(starter):
    by_subject, confidences, refused = defaultdict(set), [], 0
    for row in read_rows(real_data("mrgaze/manifest.csv")):
        answer = starter.predict(read_image(row["path"]))
        by_subject[row["subject"]].add(answer.sex)
        refused += answer.reason == Reason.UNFAMILIAR
        if answer.probability_female is not None:
            confidences.append(max(answer.probability_female, 1 - answer.probability_female))
    assert refused <= 0.05 * len(confidences)
    assert np.mean(np.array(confidences) >= 0.9) <= 0.02
    assert np.mean(np.array(confidences) >= 0.7) >= 0.4
    assert sum({"female", "male"} <= sexes for sexes in by_subject.values()) <= 0.15 * len(by_subject)


def test_an_eye_that_is_cut_as_an_iso_record_is_scored_and_less_sure(starter):
    whole, narrow, female = [], [], []
    for row in read_rows(real_data("canada/manifest.csv")):
        frame = read_image(row["path"])
        answer = starter.predict(frame)
        x, y, r = answer.iris.x, answer.iris.y, answer.iris.r
        part = frame[round(y - 1.2 * r) : round(y + 1.2 * r), round(x - 1.6 * r) : round(x + 1.6 * r)]
        whole.append(answer.probability_female)
        narrow.append(starter.predict(part).probability_female)
        female.append(row["sex"] == "female")
    assert None not in narrow
    whole, narrow = np.array(whole) - 0.5, np.array(narrow) - 0.5
    assert np.abs(narrow).mean() < 0.75 * np.abs(whole).mean()
    assert ((narrow > 0) == female)[np.abs(narrow) >= 0.2].mean() >= 0.85


def test_an_eye_at_the_edge_of_the_frame_is_still_refused(starter):
    frame = read_image(read_rows(real_data("canada/manifest.csv"))[0]["path"])
    iris = starter.predict(frame).iris
    assert starter.predict(frame[:, round(iris.x - 0.9 * iris.r) :]).reason == Reason.OUT_OF_FRAME


def test_confidence_of_90_percent_held_for_each_sex_on_each_unseen_source(starter):
    assert len(starter.card.by_source) == 3
    for figures in starter.card.by_source.values():
        for sure in (figures.female_sure, figures.male_sure):
            assert sure.right + sure.wrong >= 0.4
            assert sure.right >= 0.9 * (sure.right + sure.wrong)


def test_a_format_1_model_gives_the_probability_of_its_own_graph(released):
    model, frame = (
        Predictor.load(released.starter),
        read_image(read_rows(real_data("canada/manifest.csv"))[0]["path"]),
    )
    [eye] = locate_eyes(frame).detections.eyes
    assert not any(crop.level for crop in model.card.inputs)
    assert model.predict(frame).probability_female == pytest.approx(
        model.run(model.inputs(frame, eye), "probability_female"), abs=1e-4
    )
