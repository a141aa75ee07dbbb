import math
from dataclasses import replace

import numpy as np
import pytest

from irisedge import locate
from irisedge.core.geometry import distance
from irisedge.core.terms import Reason
from irisedge.simulator import draw_eye, random_person
from irisedge.vision.mask import usable_mask
from irisedge.vision.roll import upright_rotation


def drawn(seed, roll=0):
    rng = np.random.default_rng(seed)
    person = replace(random_person(rng), roll=math.radians(roll), glasses=False)
    return draw_eye(person, rng, size=(240, 240))


@pytest.mark.parametrize("roll", [-135, -90, -50, -25, 0, 10, 25, 60, 90, 180])
def test_roll_is_measured_all_round_and_refused_past_a_heads_tilt(roll):
    frames, truths = zip(*(drawn(seed, roll) for seed in range(5)), strict=True)
    locations = [locate(frame) for frame in frames]
    assert np.median([abs(math.remainder(found.quality.roll - roll, 360)) for found in locations]) < 6
    reasons = [found.reason for found in locations]
    if abs(roll) < 30:
        assert reasons == [None] * 5
    else:  # a drawn eye's two lids can be much alike
        assert reasons.count(Reason.ROTATED) >= (4 if roll == 180 else 5)
    for found, truth in zip(locations, truths, strict=True):
        assert distance(found.pupil, truth.pupil) < 0.05 * truth.iris.r


def test_the_lids_turn_with_the_eye():
    rng = np.random.default_rng(0)
    frame, _ = draw_eye(replace(random_person(rng), upper_lid=0.4, glasses=False), rng, size=(240, 240))
    turned = np.ascontiguousarray(np.rot90(frame))
    expected, found = (
        np.rot90(usable_mask(frame, locate(frame).eyes[0])),
        usable_mask(turned, locate(turned).eyes[0]),
    )
    assert (expected & found).sum() / (expected | found).sum() > 0.9


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize(("mounted", "rotate"), [(90, 0), (270, 180), (0, 90), (180, 0)])
def test_the_suggested_rotate_setting_makes_the_eye_upright(mounted, rotate, mirror):
    def seen(rotate):
        frame = np.rot90(drawn(1)[0], -(mounted + rotate) // 90)
        return locate(frame[:, ::-1] if mirror else frame)

    assert seen(upright_rotation(seen(rotate).quality.roll, rotate, mirror)).reason is None


@pytest.mark.parametrize(
    ("roll", "rotate", "mirror", "expected"),
    [
        (95, 0, False, 270),
        (95, 0, True, 90),
        (-172, 0, False, 180),
        (-80, 270, False, 0),
        (20, 90, False, None),
        (48, 0, False, None),
    ],
)
def test_the_rotate_setting_that_mends_a_roll(roll, rotate, mirror, expected):
    assert upright_rotation(roll, rotate, mirror) == expected
