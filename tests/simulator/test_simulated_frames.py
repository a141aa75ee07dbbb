from dataclasses import replace

import numpy as np
import pytest

from irisedge.core.geometry import Circle
from irisedge.simulator import draw_eye, random_person

PERSON = random_person(np.random.default_rng(0))


def test_only_the_noise_differs_between_frames_of_a_person():
    first, again, other = (
        draw_eye(PERSON, np.random.default_rng(seed), size=(160, 120))[0] for seed in (1, 1, 2)
    )
    assert np.array_equal(first, again)
    assert 0 < np.abs(first.astype(int) - other).max() < 20


def test_the_true_circles_are_where_the_eye_is_drawn():
    diagram = replace(
        PERSON,
        detail=0,
        lashes=0,
        upper_lid=3,
        lower_lid=3,
        glasses=False,
        sclera=0.9,
        skin=0.9,
        iris=0.3,
        seed=3,
    )
    frame, eye = draw_eye(
        diagram, np.random.default_rng(0), size=(200, 160), iris=Circle(90.4, 70.2, 40), noise=0
    )
    rows, columns = np.nonzero(frame < 0.6 * 255)
    assert (columns.min() + columns.max()) / 2 == pytest.approx(eye.iris.x, abs=0.5)
    assert (rows.min() + rows.max()) / 2 == pytest.approx(eye.iris.y, abs=0.5)
    assert np.ptp(columns) + 1 == pytest.approx(2 * eye.iris.r, abs=1.2)
