"""The training data and schedule of each network. Everything follows from one seed."""

import logging
import math
from itertools import chain
from pathlib import Path

import numpy as np
import torch

from irisedge_training.localizer.clutter import clutter_scene
from irisedge_training.localizer.drawn import drawn_detail, drawn_scene
from irisedge_training.localizer.examples import Example, detector_example, refiner_example
from irisedge_training.localizer.fitting import fit
from irisedge_training.localizer.lookalikes import lookalike_scene
from irisedge_training.localizer.mining import hard_negatives
from irisedge_training.localizer.models import Detector, Refiner
from irisedge_training.localizer.photographed import closed_eyes, details, open_eyes
from irisedge_training.localizer.retouching import as_infrared, relit, with_lids_closed
from irisedge_training.localizer.scenes import Scene

Library = dict[str, list[Scene]]

SEED = 0
DETECTOR_STEPS, REFINER_STEPS = 3_000, 22_000
# How many examples of a batch come from each kind of scene.
DETECTOR_BATCH = {
    "near": 17,
    "far": 8,
    "london": 3,
    "portraits": 7,
    "mrgaze": 8,
    "closed": 3,
    "clutter": 8,
    "lookalikes": 3,
    "details": 7,
}
REFINER_BATCH = {
    "near": 26,
    "london": 5,
    "portraits": 10,
    "mrgaze": 7,
    "closed": 2,
    "clutter": 1,
    "lookalikes": 5,
    "details": 1,
    "mistakes": 7,
}
DETECTOR_SIZES = (24, 32, 48, 48, 64)  # the coarsest levels of a pyramid are nearly all border
log = logging.getLogger(__name__)


def gather(data: Path, share: float) -> Library:
    """The scenes of each kind. `portraits` holds the generated faces too."""
    rng = np.random.default_rng(SEED)
    london, mrgaze = list(open_eyes(data / "london")), list(open_eyes(data / "mrgaze"))
    portraits = [*open_eyes(data / "portraits"), *open_eyes(data / "generated")]
    closed = list(closed_eyes(data / "mrgaze" / "no-pupil"))

    def times(count: int) -> range:
        return range(math.ceil(count * share))

    def variants(eye: Scene) -> list[Scene]:
        return [eye, eye, eye, relit(rng, eye), as_infrared(rng, eye)]

    log.info("drawing scenes")
    return {
        "near": [drawn_scene(rng, rng.uniform(18, 26)) for _ in times(28_000)],
        "far": [drawn_scene(rng, rng.uniform(7, 12)) for _ in times(2_000)],
        "london": [new for _ in times(6) for eye in london for new in variants(eye)],
        "portraits": [new for _ in times(4) for eye in portraits for new in variants(eye)],
        "mrgaze": [
            new for _ in times(12) for eye in mrgaze for new in (eye, relit(rng, eye), relit(rng, eye))
        ],
        "closed": [
            new
            for _ in times(3)
            for new in (
                *closed * 25,
                *(with_lids_closed(rng, eye) for eye in london + mrgaze + portraits[::3]),
            )
        ],
        "clutter": [clutter_scene(rng) for _ in times(14_000)],
        "lookalikes": [lookalike_scene(rng) for _ in times(10_000)],
        "details": [
            *details(data / "mrgaze", rng, len(times(50))),
            *(drawn_detail(rng) for _ in times(3_000)),
        ],
    }


def pick(library: Library, rng: np.random.Generator, counts: dict[str, int]) -> list[Scene]:
    """One batch of scenes."""
    return [
        library[kind][i]
        for kind, count in counts.items()
        for i in rng.integers(len(library[kind]), size=count)
    ]


def train_detector(library: Library, share: float, start: Path | None, out: Path) -> Detector:
    rng = np.random.default_rng(SEED + 1)
    torch.manual_seed(SEED)

    def examples() -> list[Example]:
        size, scenes = int(rng.choice(DETECTOR_SIZES)), pick(library, rng, DETECTOR_BATCH)
        backdrops = pick(library, rng, {str(rng.choice(["clutter", "details"])): len(scenes)})
        return [detector_example(rng, *pair, size) for pair in zip(scenes, backdrops, strict=True)]

    detector = Detector()
    fit(detector, examples, int(DETECTOR_STEPS * share), start, out)
    detector.eval()
    return detector


def train_refiner(library: Library, detector: Detector, share: float, start: Path | None, out: Path) -> None:
    rng = np.random.default_rng(SEED + 2)
    torch.manual_seed(SEED)
    # The lookalikes are shown as they are, and would crowd out every other mistake.
    others = chain(*(scenes for kind, scenes in library.items() if kind != "lookalikes"))
    library = {**library, "mistakes": hard_negatives(detector, others)}

    def examples() -> list[Example]:
        return [refiner_example(rng, scene) for scene in pick(library, rng, REFINER_BATCH)]

    fit(Refiner(), examples, int(REFINER_STEPS * share), start, out)
