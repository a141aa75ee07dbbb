import math

import cv2
import numpy as np

from irisedge.core.geometry import Circle
from irisedge.vision.networks import ROLLS
from irisedge_training.localizer.clutter import clutter_scene
from irisedge_training.localizer.drawn import drawn_scene
from irisedge_training.localizer.examples import UNIT, detector_example, refiner_example
from irisedge_training.localizer.lookalikes import lookalike_scene
from irisedge_training.localizer.retouching import as_infrared
from irisedge_training.localizer.scenes import Scene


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
    scenes += [lookalike_scene(rng) for _ in range(20)] + [as_infrared(rng, scene) for scene in scenes[:5]]
    assert {"open", "closed", "none"} <= {scene.state for scene in scenes}
    for scene in scenes:
        assert np.isfinite(refiner_example(rng, scene)["planes"]).all()
        assert np.isfinite(detector_example(rng, scene, scenes[-1], 32)["planes"]).all()


def test_an_examples_roll_is_clockwise_in_its_picture():
    above = cv2.circle(np.full((128, 160), 200, np.uint8), (80, 48), 5, 10, -1)
    scene, rng = Scene(above, "open", Circle(80, 64, 20), roll_error=5), np.random.default_rng(0)
    rolls, errors = [], []
    for _ in range(100):
        example = refiner_example(rng, scene)
        if example["roll"].any():
            x, y, _ = example["circles"][0] * UNIT + 31.5
            spot_x, spot_y = cv2.minMaxLoc(cv2.blur(example["planes"][0], (7, 7)))[2]
            rolls.append(ROLLS[example["roll"].argmax()])
            errors.append(
                abs(math.remainder(math.degrees(math.atan2(spot_x - x, y - spot_y)) - rolls[-1], 360))
            )
    turned = [error for roll, error in zip(rolls, errors, strict=True) if 20 <= abs(roll) <= 120]
    assert len(turned) > 10
    assert np.median(turned) < 8
