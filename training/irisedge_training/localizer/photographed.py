"""Real eyes, from the public sets whose terms allow shipping what is learned from them."""

import csv
import zlib
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from irisedge.core.geometry import Circle, Frame
from irisedge.sources.images import read_image
from irisedge_training.localizer.scenes import SIZE, Scene

# These sets come without circles, so theirs are model-labelled: labelling.py made them with networks that
# had seen no open eye of the set. Four mid-blink frames were then dropped from mrgaze.
MODEL_LABELLED = {
    name: Path(__file__).with_name(f"{name}_circles.csv") for name in ("mrgaze", "portraits", "generated")
}
# How far from upright each set's eyes are, in degrees. An eye tracker looks from below and from the side.
ROLL_ERRORS = {"london": 5.0, "portraits": 6.0, "generated": 6.0, "mrgaze": 11.0}
STORED_RADIUS = 32


def is_held_out(subject: str) -> bool:
    """About three subjects in ten are never trained on, so that they can be scored."""
    return zlib.crc32(subject.encode()) % 10 < 3


def read_rows(manifest: Path) -> list[dict[str, str]]:
    with manifest.open(newline="") as file:
        return list(csv.DictReader(file))


def circle_in(row: dict[str, str], name: str) -> Circle | None:
    return Circle(*(float(row[f"{name}_{part}"]) for part in "xyr")) if row.get(f"{name}_r") else None


def rescaled(circle: Circle, scale: float) -> Circle:
    return Circle((circle.x + 0.5) * scale - 0.5, (circle.y + 0.5) * scale - 0.5, circle.r * scale)


def resized(image: Frame, scale: float) -> Frame:
    return np.asarray(cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA))


def open_eyes(folder: Path) -> Iterator[Scene]:
    """Those of one set's training subjects."""
    for row in read_rows(MODEL_LABELLED.get(folder.name, folder / "manifest.csv")):
        iris, pupil = circle_in(row, "iris"), circle_in(row, "pupil")
        if iris and not is_held_out(row["subject"]):
            scale = min(1.0, STORED_RADIUS / iris.r)
            image = resized(read_image(folder / row["path"]), scale)
            yield Scene(
                image,
                "open",
                rescaled(iris, scale),
                pupil and rescaled(pupil, scale),
                pupil_shows=bool(pupil) or None,
                roll_error=ROLL_ERRORS[folder.name],
                artificial=False,
            )


def closed_eyes(folder: Path) -> Iterator[Scene]:
    """mrgaze's frames without a pupil. The hidden iris is taken to be central and of the usual size."""
    for path in sorted(folder.iterdir()):
        if not is_held_out(path.name.split("_")[0]):
            image = resized(read_image(path), 0.25)
            yield Scene(image, "closed", Circle(image.shape[1] / 2, image.shape[0] / 2, 27))


def details(folder: Path, rng: np.random.Generator, each: int) -> Iterator[Scene]:
    """Full-size pieces of mrgaze's lashes, corners, skin and surroundings, clear of the pupil."""
    for row in read_rows(MODEL_LABELLED["mrgaze"]):
        image, iris = read_image(folder / row["path"]), circle_in(row, "iris")
        assert iris
        for _ in range(each):
            width, height = np.multiply(SIZE, min(rng.uniform(0.8, 2), min(image.shape) / 170)).astype(int)
            left, top = rng.integers(image.shape[1] - width), rng.integers(image.shape[0] - height)
            beside = max(left - iris.x, iris.x - left - width, top - iris.y, iris.y - top - height)
            if beside > 0.6 * iris.r:
                yield Scene(resized(image[top : top + height, left : left + width], SIZE[0] / width), "none")
