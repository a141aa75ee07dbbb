from dataclasses import replace

import numpy as np
import pytest

from irisedge.core.geometry import Circle
from irisedge.simulator import draw_eye, random_person
from irisedge_training.localizer.clutter import clutter_scene
from irisedge_training.localizer.drawn import drawn_scene
from irisedge_training.localizer.examples import UNIT, detector_example, refiner_example
from irisedge_training.localizer.scenes import Scene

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


def test_a_training_examples_label_moves_with_its_picture():
    rows, columns = np.indices((128, 160))
    image = np.where(np.hypot(columns - 80, rows - 64) < 6, 10, 200).astype(np.uint8)
    scene, rng, errors = Scene(image, "open", Circle(80, 64, 20)), np.random.default_rng(0), []
    for _ in range(60):
        example = refiner_example(rng, scene)
        x, y, _ = example["circles"][0] * UNIT + 31.5
        if not np.isnan(x):
            plane = example["planes"][0]
            dark = np.argwhere(plane < (plane.min() + np.median(plane)) / 2)
            errors.append(np.hypot(*(dark.mean(axis=0) - (y, x))))
    assert np.median(errors) < 0.2


def test_training_scenes_of_every_kind_give_finite_inputs():
    rng = np.random.default_rng(0)
    scenes = [drawn_scene(rng, 22) for _ in range(40)] + [clutter_scene(rng) for _ in range(20)]
    assert {"open", "closed", "none"} <= {scene.state for scene in scenes}
    for scene in scenes:
        assert np.isfinite(refiner_example(rng, scene)["planes"]).all()
        assert np.isfinite(detector_example(rng, scene, scenes[-1], 32)["planes"]).all()
