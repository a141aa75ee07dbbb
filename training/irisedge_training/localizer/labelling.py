"""python -m irisedge_training.localizer.labelling DATA SET > SET_circles.csv

Circles for the training subjects of a set that has none, from the localizer that is installed. Each is the
median over mirrored and re-toned copies of the frame, and is left out if the copies disagree.
"""

import csv
import sys
from collections.abc import Iterator
from dataclasses import astuple
from pathlib import Path

import numpy as np
import typer
from numpy.typing import NDArray

from irisedge.core.geometry import Circle, Eye, Frame
from irisedge.sources.images import read_image
from irisedge.vision.edges import snap_to_edges
from irisedge.vision.refinement import refine_once
from irisedge_training.localizer.photographed import is_held_out, read_rows

GAMMAS = (0.6, 1.0, 1.6)
PASSES = 4
MAX_SCATTER = 0.05  # in iris radii
MAX_RADIUS_RATIO = 1.35  # between the label and the first guess
FRAME_WIDTH = 6.4  # in iris radii, of the frames that were cut from faces


def first_guess(row: dict[str, str], frame: Frame) -> Circle:
    """From the authors' box, or else from how the frame was cut."""
    if "box_x" in row:
        x, y, width, height = (float(row[f"box_{part}"]) for part in "xywh")
        return Circle(x + width / 2, y + height / 2, width * 0.42)
    return Circle(frame.shape[1] / 2, frame.shape[0] / 2, frame.shape[1] / FRAME_WIDTH)


def refined(frame: Frame, guess: Circle) -> Eye:
    """The refiner's circles, even where it doubts that the eye is open: those are the eyes to learn."""
    for _ in range(PASSES):
        eye = refine_once(frame, guess).eye
        guess = eye.iris
    return snap_to_edges(frame, eye)


def eyes_in_copies(frame: Frame, guess: Circle) -> Iterator[Eye]:
    def mirrored(circle: Circle) -> Circle:
        return Circle(frame.shape[1] - 1 - circle.x, circle.y, circle.r)

    for gamma in GAMMAS:
        toned = (255 * (frame / 255) ** gamma).astype(np.uint8)
        yield refined(toned, guess)
        eye = refined(np.ascontiguousarray(toned[:, ::-1]), mirrored(guess))
        yield Eye(mirrored(eye.iris), eye.pupil and mirrored(eye.pupil), eye.confidence)


def consensus(circles: list[Circle | None], radius: float) -> NDArray[np.float64] | None:
    found = np.array([astuple(circle) for circle in circles if circle])
    if len(found) < len(circles):
        return None
    median: NDArray[np.float64] = np.median(found, axis=0)
    return median if np.median(np.abs(found - median).max(axis=1)) < MAX_SCATTER * radius else None


def label(data: Path, name: str) -> None:
    table = csv.writer(sys.stdout, lineterminator="\n")
    table.writerow(["path", "subject", *(f"{name}_{part}" for name in ("iris", "pupil") for part in "xyr")])
    for row in read_rows(data / name / "manifest.csv"):
        if is_held_out(row["subject"]):
            continue
        frame = read_image(data / name / row["path"])
        guess = first_guess(row, frame)
        eyes = list(eyes_in_copies(frame, guess))
        iris = consensus([eye.iris for eye in eyes], guess.r)
        if iris is not None and 1 / MAX_RADIUS_RATIO < iris[2] / guess.r < MAX_RADIUS_RATIO:
            # In visible light a pupil is too faint to trust, and only the infrared set has boxes.
            pupil = consensus([eye.pupil for eye in eyes], guess.r) if "box_x" in row else None
            circles = [*iris.round(2), *([""] * 3 if pupil is None else pupil.round(2))]
            table.writerow([row["path"], row["subject"], *circles])


if __name__ == "__main__":
    typer.run(label)
