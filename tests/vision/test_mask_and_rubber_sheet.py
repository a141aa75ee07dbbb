from dataclasses import replace

import cv2
import numpy as np
import pytest

from irisedge.core.geometry import Circle, Eye
from irisedge.simulator import random_person
from irisedge.simulator.frames import expose, paint_eye
from irisedge.vision.finder import search
from irisedge.vision.mask import usable_mask
from irisedge.vision.overlay import draw_overlay
from irisedge.vision.rubber_sheet import unwrap
from irisedge.vision.sampling import square_around

IRIS, PUPIL = Circle(160, 120, 100), Circle(172, 113, 35)
ROWS, COLUMNS = np.indices((240, 320))


@pytest.mark.parametrize("seed", range(5))
def test_the_mask_follows_the_lids(seed):
    rng = np.random.default_rng(seed)
    person = replace(random_person(rng), upper_lid=0.55, lower_lid=0.8, lashes=0.1, glasses=False)
    drawing = paint_eye(person, (320, 240), Circle(160, 120, 60))
    frame = expose(drawing.light, rng)
    mask, truth = (
        usable_mask(frame, search(frame).eyes[0]),
        drawing.opening * (drawing.iris - drawing.pupil) > 0.5,
    )
    assert (mask & truth).sum() / (mask | truth).sum() > 0.8


def test_the_mask_drops_a_lash_and_a_glint_and_keeps_the_texture():
    frame = np.random.default_rng(0).normal(100, 8, (240, 320)).astype(np.uint8)
    frame[30:90, 120:123], frame[150:160, 100:110] = 30, 255
    mask = usable_mask(frame, Eye(IRIS, PUPIL, 1))
    assert not mask[30:90, 120:123].any()
    assert not mask[150:160, 100:110].any()
    assert not mask[113, 172]
    assert mask[160:200, 140:180].mean() > 0.98


def test_rows_run_from_one_circle_to_the_other_when_their_centres_differ():
    frame = np.zeros((240, 320), np.uint8)
    for step in range(100, -1, -1):
        x, y, r = (round(16 * (a + step / 100 * (b - a))) for a, b in ((172, 160), (113, 120), (35, 100)))
        cv2.circle(frame, (x, y), r, 2 * step, -1, shift=4)
    sheet, _ = unwrap(frame, Eye(IRIS, PUPIL, 1))
    assert np.abs(sheet[:-1] - np.arange(5, 190, 10)[:, None]).max() <= 4


def test_columns_start_at_three_oclock_and_run_clockwise():
    frame = np.where((ROWS > 120) & (COLUMNS > 160), 200, 0).astype(np.uint8)
    sheet, _ = unwrap(frame, Eye(IRIS, None, 1), 8, 40)
    assert sheet[:, 1:10].min() == 200
    assert sheet[:, 11:].max() == 0


def test_fine_texture_does_not_alias():
    frame = ((ROWS + COLUMNS) % 2 * 200).astype(np.uint8)
    assert unwrap(frame, Eye(IRIS, PUPIL, 1))[0].std() < 12


def test_what_lies_outside_the_frame_is_not_usable():
    _, usable = unwrap(np.full((240, 320), 100, np.uint8), Eye(Circle(0, 120, 100), None, 1))
    assert usable[:, :55].all()
    assert not usable[:, 65:175].any()


@pytest.mark.parametrize("radius", [10, 30, 55])
def test_a_patch_is_centred_on_its_circle_at_every_scale(radius):
    frame = (
        (250 * np.exp(-((COLUMNS - 150.3) ** 2 + (ROWS - 120.7) ** 2) / radius**2)).round().astype(np.uint8)
    )
    moments = cv2.moments(square_around(frame, Circle(150.3, 120.7, radius), 2, 48))
    assert (moments["m10"] / moments["m00"], moments["m01"] / moments["m00"]) == pytest.approx(
        (23.5, 23.5), abs=0.03
    )


def test_the_overlay_draws_circles_and_mask_on_a_copy():
    frame = np.full((240, 320), 100, np.uint8)
    picture = draw_overlay(frame, [Eye(IRIS, PUPIL, 1)])
    assert (frame == 100).all()
    assert picture[0, 0].tolist() == [100, 100, 100]
    assert [picture[place].argmax() for place in ((180, 160), (120, 260), (113, 207))] == [0, 1, 2]
