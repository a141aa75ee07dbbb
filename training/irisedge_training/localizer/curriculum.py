"""What each network is shown, and for how long. Everything follows from one seed."""

import logging
import math
from itertools import chain
from pathlib import Path

import numpy as np
import torch

from irisedge_training.localizer.clutter import clutter_scene
from irisedge_training.localizer.decoys import worst_mistakes
from irisedge_training.localizer.drawn import drawn_detail, drawn_scene
from irisedge_training.localizer.examples import Example, detector_example, refiner_example
from irisedge_training.localizer.fitting import export, fit
from irisedge_training.localizer.models import Detector, Refiner
from irisedge_training.localizer.photographed import MRGAZE_CIRCLES, closed_eyes, details, open_eyes
from irisedge_training.localizer.retouching import dressed, shut
from irisedge_training.localizer.scenes import Scene

Library = dict[str, list[Scene]]

SEED = 0
DETECTOR_STEPS, REFINER_STEPS = 16_000, 54_000
# How many examples of a batch come from each kind of scene.
DETECTOR_BATCH = {"near": 20, "far": 10, "london": 5, "mrgaze": 9, "closed": 3, "clutter": 9, "details": 8}
REFINER_BATCH = {"near": 37, "london": 5, "mrgaze": 7, "closed": 2, "clutter": 3, "details": 1, "mistakes": 9}
DETECTOR_SIZES = (24, 32, 48, 48, 64)  # the coarsest levels of a pyramid are nearly all border
log = logging.getLogger(__name__)


def gather(data: Path, share: float) -> Library:
    rng = np.random.default_rng(SEED)
    london = list(open_eyes(data / "london", data / "london" / "manifest.csv"))
    mrgaze = list(open_eyes(data / "mrgaze", MRGAZE_CIRCLES))
    closed = list(closed_eyes(data / "mrgaze" / "no-pupil"))

    def times(count: int) -> range:
        return range(math.ceil(count * share))

    log.info("drawing scenes")
    return {
        "near": [drawn_scene(rng, rng.uniform(18, 26)) for _ in times(60_000)],
        "far": [drawn_scene(rng, rng.uniform(7, 12)) for _ in times(5_000)],
        "london": [new for _ in times(4) for eye in london for new in (eye, eye, eye, dressed(rng, eye))],
        "mrgaze": [
            new for _ in times(12) for eye in mrgaze for new in (eye, dressed(rng, eye), dressed(rng, eye))
        ],
        "closed": [
            new for _ in times(4) for new in (*closed * 20, *(shut(rng, eye) for eye in london + mrgaze))
        ],
        "clutter": [clutter_scene(rng) for _ in times(28_000)],
        "details": [
            *details(data / "mrgaze", rng, len(times(80))),
            *(drawn_detail(rng) for _ in times(6_000)),
        ],
    }


def pick(library: Library, rng: np.random.Generator, counts: dict[str, int]) -> list[Scene]:
    return [
        library[kind][i]
        for kind, count in counts.items()
        for i in rng.integers(len(library[kind]), size=count)
    ]


def train_detector(library: Library, share: float, out: Path) -> Detector:
    rng = np.random.default_rng(SEED + 1)
    torch.manual_seed(SEED)

    def examples() -> list[Example]:
        size, scenes = int(rng.choice(DETECTOR_SIZES)), pick(library, rng, DETECTOR_BATCH)
        backdrops = pick(library, rng, {str(rng.choice(["clutter", "details"])): len(scenes)})
        return [detector_example(rng, *pair, size) for pair in zip(scenes, backdrops, strict=True)]

    detector = Detector()
    fit(detector, examples, int(DETECTOR_STEPS * share))
    export(detector, examples()[0], out / "detector.onnx", any_size=True)
    return detector


def train_refiner(library: Library, detector: Detector, share: float, out: Path) -> None:
    rng = np.random.default_rng(SEED + 2)
    torch.manual_seed(SEED)
    library = {**library, "mistakes": worst_mistakes(detector, chain(*library.values()))}

    def examples() -> list[Example]:
        return [refiner_example(rng, scene) for scene in pick(library, rng, REFINER_BATCH)]

    refiner = Refiner()
    fit(refiner, examples, int(REFINER_STEPS * share))
    export(refiner, examples()[0], out / "refiner.onnx", any_size=False)
