from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from irisedge.core.geometry import Circle, distance
from irisedge.simulator import draw_empty_scene, draw_eye, draw_face, random_person
from irisedge.vision.finder import eye_at, follow, search

IRIS = Circle(160.3, 119.6, 55)


def drawn(seed, *, iris=IRIS, size=(320, 240), openness=1.0, **traits):
    rng = np.random.default_rng(seed)
    return draw_eye(replace(random_person(rng), **traits), rng, size=size, iris=iris, openness=openness)


def error(found, truth):
    return max(distance(found, truth), abs(found.r - truth.r))


def assert_hit(frame, truth):
    (eye,) = search(frame).eyes
    assert error(eye.iris, truth.iris) < 0.1 * truth.iris.r
    assert error(eye.pupil, truth.pupil) < 0.1 * truth.iris.r


@pytest.mark.parametrize("radius", [15, 22, 35, 50, 75, 110, 170, 230, 260, 300])
def test_every_size_of_iris_is_found(radius):
    height = max(480, round(1.85 * radius))
    assert_hit(*drawn(radius, iris=Circle(330, height / 2 - 5, radius), size=(640, height)))


@pytest.mark.parametrize("centre", [(50, 45), (275, 50), (45, 195), (270, 200)])
def test_an_eye_in_a_corner_is_found(centre):
    assert_hit(*drawn(1, iris=Circle(*centre, 45)))


@pytest.mark.parametrize(
    "traits",
    [
        {"iris": IRIS, "pupil": 0.95},
        {"glasses": True},
        {"lashes": 1.2, "upper_lid": 0.6},
        {"dilation": 0.2},
        {"dilation": 0.7},
        {"roll": 0.5},
        {"gaze": (0.4, 0.1)},
    ],
    ids=["bright pupil", "glasses", "heavy lids", "small pupil", "wide pupil", "tilted", "looking aside"],
)
@pytest.mark.parametrize("seed", range(3))
def test_a_hard_eye_is_found(seed, traits):
    assert_hit(*drawn(seed, **traits))


def test_circles_are_right_to_about_a_pixel():
    errors = []
    for seed in range(15):
        frame, truth = drawn(seed, iris=Circle(160 + seed / 15, 120 - seed / 7, 70))
        (eye,) = search(frame).eyes
        errors.append((error(eye.iris, truth.iris), error(eye.pupil, truth.pupil)))
    iris, pupil = np.median(errors, axis=0)
    assert iris < 1.1
    assert pupil < 0.4


def test_a_pupil_that_cannot_be_seen_is_not_invented():
    rng = np.random.default_rng(2)
    frame, truth = draw_eye(
        replace(random_person(rng), iris=0.12, pupil=0.12, detail=0.1), rng, size=(320, 240)
    )
    (eye,) = search(frame).eyes
    assert eye.pupil is None
    assert error(eye.iris, truth.iris) < 0.1 * truth.iris.r


def test_a_small_eye_is_found_in_a_large_frame():
    frame, truth = drawn(3, iris=Circle(160, 120, 16))
    (eye,) = search(np.pad(frame, ((1200, 504), (2000, 272)), mode="edge")).eyes
    assert error(eye.iris, Circle(2160, 1320, truth.iris.r)) < 1.6


@pytest.mark.parametrize("size", [(400, 160), (640, 480), (1000, 300)])
def test_two_eyes_are_told_apart_as_the_persons_own(size):
    rng = np.random.default_rng(4)
    frame, truths = draw_face(random_person(rng), rng, size=size)
    found = {eye.side: eye for eye in search(frame).eyes}
    assert found["right"].iris.x < found["left"].iris.x
    for truth in truths:
        assert error(found[truth.side].iris, truth.iris) < 0.1 * truth.iris.r


def test_a_lone_eye_has_no_side():
    assert search(drawn(5)[0]).eyes[0].side is None


def test_tracking_follows_an_eye_that_moves_and_nears():
    eyes = search(drawn(6)[0]).eyes
    for step in range(1, 5):
        frame, truth = drawn(6, iris=Circle(IRIS.x + 15 * step, IRIS.y - 8 * step, IRIS.r * 1.06**step))
        eyes = follow(frame, eyes).eyes
        assert error(eyes[0].iris, truth.iris) < 0.05 * truth.iris.r


def test_tracking_keeps_the_side_of_the_eye_that_stays():
    rng = np.random.default_rng(4)
    frame, _ = draw_face(random_person(rng), rng, size=(640, 240))
    both = search(frame).eyes
    frame[:, :320] = 120
    assert [eye.side for eye in follow(frame, both).eyes] == ["left"]


def test_a_blink_is_told_from_an_eye_that_left():
    eyes = search(drawn(7)[0]).eyes
    closed, empty = drawn(7, openness=0)[0], draw_empty_scene(np.random.default_rng(0), (320, 240))
    for look in (search, lambda frame: follow(frame, eyes)):
        assert (look(closed).eyes, look(closed).closed) == ([], True)
        assert (look(empty).eyes, look(empty).closed) == ([], False)


def test_a_manifests_circles_are_kept_and_its_missing_pupil_is_found():
    frame, truth = drawn(8)
    given_pupil = Circle(161, 118, 20)
    assert eye_at(frame, IRIS, given_pupil).pupil == given_pupil
    eye = eye_at(frame, IRIS, None)
    assert eye.iris == IRIS
    assert error(eye.pupil, truth.pupil) < 1


def test_threads_get_the_same_answers():
    frames = [drawn(seed)[0] for seed in range(4)] * 8
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(search, frames)) == list(map(search, frames))


@pytest.mark.parametrize("radius", [12, 40, 90])
@pytest.mark.parametrize("ground", [90, 200])
def test_a_dark_disc_is_no_eye(radius, ground):
    assert search(cv2.circle(np.full((240, 320), ground, np.uint8), (160, 120), radius, 15, -1)).eyes == []


@settings(max_examples=60)
@given(st.integers(1, 300), st.integers(1, 300), st.integers(0, 255), st.integers(0, 255))
def test_blank_and_noisy_frames_of_any_shape_hold_no_eye(height, width, a, b):
    frame = np.random.default_rng(a).integers(min(a, b), max(a, b) + 1, (height, width), dtype=np.uint8)
    assert search(frame).eyes == []


def test_a_known_iris_is_passed_over_for_a_smaller_one():
    (large, near), (small, far) = drawn(9), drawn(10, iris=Circle(200, 100, 20))
    frame = np.hstack([large, small])
    (eye,) = search(frame, known=[near.iris]).eyes
    assert error(eye.iris, replace(far.iris, x=far.iris.x + 320)) < 2
    assert search(frame, known=[near.iris, eye.iris]).eyes == []


@pytest.mark.parametrize("gain", [1, 0.12])
@pytest.mark.parametrize("corner", [(0, 0), (700, 420), (1160, 870)])
def test_a_small_eye_is_found_where_the_rest_of_the_frame_is_smooth(corner, gain):
    patch, truth = drawn(3, iris=Circle(60, 45, 16), size=(120, 90))
    left, top = corner
    frame = np.pad(patch, ((top, 870 - top), (left, 1160 - left)), "linear_ramp", end_values=150)
    (eye,) = search((frame * gain).astype(np.uint8)).eyes
    assert error(eye.iris, Circle(left + 60, top + 45, truth.iris.r)) < 1.6
