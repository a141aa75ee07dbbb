"""Floors a little under the figures in docs/localization.md, so that worse weights fail."""

import json
from dataclasses import astuple

import cv2
import numpy as np
import pytest
from sklearn.datasets import load_sample_images

from irisedge import locate, read_image
from irisedge.core.geometry import distance
from irisedge.core.terms import Reason
from irisedge.model.gates import limits_from
from irisedge.model.location import DEFAULT_LIMITS
from irisedge_training.localizer.photographed import MODEL_LABELLED, circle_in, is_held_out, read_rows
from support.data import real_data


def located(name, step=1, limits=DEFAULT_LIMITS):
    rows = [row for row in read_rows(real_data(f"{name}/manifest.csv")) if row.get("iris_r") != ""][::step]
    return [(row, locate(read_image(real_data(name) / row["path"]), limits)) for row in rows]


def is_hit(row, location):
    limit = 0.1 * float(row["iris_r"])
    pairs = [(circle_in(row, "iris"), location.iris), (circle_in(row, "pupil"), location.pupil)]
    return all(
        found and max(distance(found, true), abs(found.r - true.r)) <= limit for true, found in pairs if true
    )


@pytest.mark.parametrize(
    ("name", "floor"), [("iris-cameras", 1), ("canada", 0.74), ("london", 0.86), ("itmo", 0.72)]
)
def test_circles_agree_with_the_labels(name, floor):
    assert np.mean([is_hit(*result) for result in located(name)]) >= floor


def test_the_iris_is_in_the_authors_box():
    def in_box(row, iris):
        x, y, width, height = (float(row[f"box_{part}"]) for part in "xywh")
        return iris is not None and x <= iris.x <= x + width and y <= iris.y <= y + height

    assert np.mean([in_box(row, location.iris) for row, location in located("mrgaze")]) >= 0.98


@pytest.mark.parametrize("name", MODEL_LABELLED)
def test_no_held_out_subject_is_labelled_for_training(name):
    subjects = {row["subject"] for row in read_rows(MODEL_LABELLED[name])}
    assert subjects
    assert not any(map(is_held_out, subjects))


def test_frames_without_a_pupil_are_refused():
    reasons = {path.name: locate(read_image(path)).reason for path in real_data("mrgaze/no-pupil").iterdir()}
    assert len(reasons) == 14
    assert [name for name, reason in reasons.items() if reason is None] == []


def test_a_real_blink_is_refused_and_the_open_eye_around_it_is_not():
    video = cv2.VideoCapture(str(real_data("videos/eyeloop_blinks.mp4")))
    reasons = [locate(video.read()[1]).reason for _ in range(50)]
    assert set(reasons[:16] + reasons[39:]) == {None}
    assert None not in reasons[19:32]
    assert Reason.EYE_CLOSED in reasons[19:32]


def test_photographs_without_an_eye_are_refused():
    assert [locate(picture).iris for picture in load_sample_images().images] == [None, None]


def test_only_the_painted_images_are_called_masked():
    masked = {row["path"] for row, location in located("iris-cameras") if location.quality.masked}
    assert masked == {"images/mosip_auth_right_iris.png", "images/mosip_iris_info_left_auth.png"}


@pytest.mark.parametrize("name", ["iris-cameras", "canada", "itmo"])
def test_limits_from_small_visible_light_eyes_let_other_cameras_through(name):
    limits = limits_from(location.quality for _, location in located("london", step=4))
    assert np.mean([location.reason is None for _, location in located(name, 2, limits)]) >= 0.9


def test_sixteen_bit_and_colour_copies_give_the_same_answer():
    frame = read_image(real_data("iris-cameras/images/nist_2eyes_0.png"))
    expected = locate(frame)
    assert locate(frame.astype(np.uint16) << 8) == locate(np.dstack([frame] * 3)) == expected
    printed = json.loads(json.dumps(expected.to_json(), allow_nan=False))
    assert list(printed["iris"].values()) == pytest.approx(astuple(expected.iris), abs=0.005)
