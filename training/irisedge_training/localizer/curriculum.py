"""What each network is shown, and for how long. Everything follows from one seed."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from irisedge_training.localizer.clutter import clutter_scene
from irisedge_training.localizer.drawn import drawn_scene
from irisedge_training.localizer.examples import Example, detector_example, refiner_example
from irisedge_training.localizer.fitting import export, fit
from irisedge_training.localizer.models import Detector, Refiner
from irisedge_training.localizer.photographed import MRGAZE_CIRCLES, closed_eyes, open_eyes
from irisedge_training.localizer.scenes import Scene

SEED = 0
SCENES = {"near": 50_000, "far": 6_000, "clutter": 10_000}
REFINER_STEPS, DETECTOR_STEPS = 40_000, 12_000
# How many examples of a batch come from each kind of scene.
REFINER_BATCH = {"near": 44, "clutter": 7, "london": 4, "mrgaze": 8, "closed": 1}
DETECTOR_BATCH = {"near": 22, "far": 14, "clutter": 12, "london": 5, "mrgaze": 10, "closed": 1}
DETECTOR_SIZES = (24, 32, 48, 48, 64)  # the coarsest levels of a pyramid are nearly all border
log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Library:
    scenes: dict[str, Sequence[Scene]]

    def pick(self, rng: np.random.Generator, counts: dict[str, int]) -> list[Scene]:
        return [
            self.scenes[kind][index]
            for kind, count in counts.items()
            for index in rng.integers(len(self.scenes[kind]), size=count)
        ]


def gather(data: Path, share: float) -> Library:
    real: dict[str, Sequence[Scene]] = {
        "london": list(open_eyes(data / "london", data / "london" / "manifest.csv")),
        "mrgaze": list(open_eyes(data / "mrgaze", MRGAZE_CIRCLES)),
        "closed": list(closed_eyes(data / "mrgaze" / "no-pupil")),
    }
    rng = np.random.default_rng(SEED)
    near, far, clutter = (range(int(count * share) + 1) for count in SCENES.values())
    log.info("drawing %d scenes", len(near) + len(far) + len(clutter))
    return Library(
        {
            **real,
            "near": [drawn_scene(rng, rng.uniform(18, 26)) for _ in near],
            "far": [drawn_scene(rng, rng.uniform(7, 12)) for _ in far],
            "clutter": [clutter_scene(rng) for _ in clutter],
        }
    )


def train_refiner(library: Library, share: float, out: Path) -> None:
    rng = np.random.default_rng(SEED + 1)
    torch.manual_seed(SEED)

    def examples() -> list[Example]:
        return [refiner_example(rng, scene) for scene in library.pick(rng, REFINER_BATCH)]

    model = Refiner()
    fit(model, examples, int(REFINER_STEPS * share))
    export(model, examples()[0], out / "refiner.onnx", any_size=False)


def train_detector(library: Library, share: float, out: Path) -> None:
    rng = np.random.default_rng(SEED + 2)
    torch.manual_seed(SEED)

    def examples() -> list[Example]:
        size, scenes = int(rng.choice(DETECTOR_SIZES)), library.pick(rng, DETECTOR_BATCH)
        backdrops = library.pick(rng, {"clutter": len(scenes)})
        return [detector_example(rng, *pair, size) for pair in zip(scenes, backdrops, strict=True)]

    model = Detector()
    fit(model, examples, int(DETECTOR_STEPS * share))
    export(model, examples()[0], out / "detector.onnx", any_size=True)
