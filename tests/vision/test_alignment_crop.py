from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from irisedge.core.geometry import Circle, Eye
from irisedge.simulator import draw_eye, random_person
from irisedge.vision.crop import REACH, Crop, cut, fits, padded_share
from irisedge.vision.finder import eye_at

NOISE = np.random.default_rng(0).integers(1, 256, (480, 640), dtype=np.uint8)
CENTRAL = Eye(Circle(319.5, 259.5, 120), Circle(319.5, 259.5, 40), 1.0)


def test_at_the_papers_radius_the_crops_are_the_papers_windows_pixel_for_pixel():
    ocular, iris, excluded = cut(
        NOISE, CENTRAL, [Crop(region=name) for name in ("ocular", "iris-only", "iris-excluded")]
    )
    assert np.array_equal(ocular, NOISE[40:420, 100:540])
    assert np.array_equal(iris, NOISE[140:380, 200:440])
    ocular[100:340, 100:340] = 0
    assert np.array_equal(excluded, ocular)


def test_the_masked_iris_is_zero_under_the_lids_and_otherwise_the_plain_one():
    rng = np.random.default_rng(0)
    frame, eye = draw_eye(random_person(rng), rng, size=(320, 240), openness=0.7)
    eye = eye_at(frame, eye.iris, eye.pupil)
    plain, masked = cut(frame, eye, [Crop(region="normalized"), Crop(region="normalized-masked")])
    assert plain.shape == (20, 240)
    assert 0.05 < np.mean(masked == 0) < 0.8
    assert np.array_equal(masked[masked > 0], plain[masked > 0])


@given(
    st.floats(15, 200),
    st.floats(-8, 8),
    st.sampled_from([0.075, 0.15, 0.4, 1]),
    st.sampled_from(["periocular", "ocular", "iris-only"]),
)
def test_the_iris_lands_at_its_place_and_size_from_any_camera(radius, shift, scale, region):
    side = int(7 * radius)
    iris = Circle(side / 2 + shift, side / 2 - shift / 3, radius)
    y, x = np.ogrid[:side, :side]
    frame = (255 * np.clip(radius / 2 - np.hypot(x - iris.x, y - iris.y) + 0.5, 0, 1)).astype(np.uint8)
    crop = Crop(region=region, scale=scale)
    moments = cv2.moments(cut(frame, Eye(iris, None, 1.0), [crop])[0])
    assert (moments["m10"] / moments["m00"], moments["m01"] / moments["m00"]) == pytest.approx(
        crop.centre, abs=0.15
    )
    assert (moments["m00"] / 255 / np.pi) ** 0.5 == pytest.approx(60 * scale, rel=0.02)


def test_detail_too_fine_for_a_small_crop_does_not_alias_into_it():
    stripes = np.tile(np.array([0, 0, 255], np.uint8), (480, 214))[:, :640]
    [small] = cut(stripes, CENTRAL, [Crop(scale=0.15)])
    assert small.std() < 2


@pytest.mark.parametrize(("outside", "accepted"), [(0, True), (0.14, True), (0.16, False)])
def test_up_to_fifteen_percent_of_the_crop_is_padded(outside, accepted):
    iris = Circle(219.5 - outside * 440, 259.5, 120)
    assert padded_share(NOISE.shape, iris) == pytest.approx(outside)
    assert (
        fits(NOISE.shape, iris, [Crop()]) == fits(NOISE.shape, iris, [Crop(region="periocular")]) == accepted
    )
    assert fits(NOISE.shape, iris, [Crop(region="iris-only"), Crop(region="normalized")])


def test_padding_repeats_the_frames_edge():
    [ocular] = cut(NOISE, Eye(Circle(189.5, 259.5, 120), None, 1.0), [Crop()])
    assert np.array_equal(ocular[:, :30], np.repeat(NOISE[40:420, :1], 30, axis=1))


@given(
    st.floats(-2000, 2000),
    st.floats(-2000, 2000),
    st.floats(0.5, 600),
    st.sampled_from(list(REACH)),
    st.floats(0.05, 1),
)
def test_any_circle_gives_a_crop_of_the_declared_shape(x, y, radius, region, scale):
    crop = Crop(region=region, scale=scale)
    [pixels] = cut(NOISE, Eye(Circle(x, y, radius), None, 1.0), [crop])
    assert (pixels.shape, pixels.dtype) == (crop.shape, np.uint8)


@pytest.mark.parametrize("roll", [-30, 12, 30])
@pytest.mark.parametrize("region", ["periocular", "iris-excluded", "normalized"])
def test_a_level_crop_of_a_tilted_eye_is_that_of_the_upright_one(region, roll):
    upright = cv2.normalize(cv2.GaussianBlur(NOISE, (0, 0), 5), None, 0, 255, cv2.NORM_MINMAX)
    eye = Eye(Circle(320, 240, 50), Circle(320, 240, 20), 1.0)
    tilted = cv2.warpAffine(upright, cv2.getRotationMatrix2D((320, 240), -roll, 1), (640, 480))
    plain, level = Crop(region=region, scale=0.3), Crop(region=region, scale=0.3, level=True)
    [expected] = cut(upright, eye, [plain])
    as_published, levelled = cut(tilted, replace(eye, roll=roll), [plain, level])
    assert cv2.absdiff(levelled, expected).max() < 8
    assert cv2.absdiff(as_published, expected).max() > 30
    assert plain.name != level.name
