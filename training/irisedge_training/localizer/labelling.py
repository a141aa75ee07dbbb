"""python -m irisedge_training.localizer.labelling DATA > mrgaze_circles.csv

Circles for mrgaze's training subjects, from the localizer that is installed. Each is the median over
mirrored and re-toned copies of the frame, and is left out if the copies disagree or the authors' box does.
"""

import csv
import sys
from collections.abc import Iterator
from dataclasses import astuple
from pathlib import Path

import numpy as np
import typer

from irisedge.core.geometry import Circle, Eye, Frame
from irisedge.sources.images import read_image
from irisedge.vision.finder import follow
from irisedge_training.localizer.photographed import is_held_out, read_rows

GAMMAS = (0.6, 1.0, 1.6)
WORST_SCATTER = 0.04  # in iris radii


def readings(frame: Frame, box: Circle) -> Iterator[list[float]]:
    last = frame.shape[1] - 1
    for gamma in GAMMAS:
        toned = (255 * (frame / 255) ** gamma).astype(np.uint8)
        for mirrored in (False, True):
            copy = np.ascontiguousarray(toned[:, ::-1]) if mirrored else toned
            guess = Circle(last - box.x, box.y, box.r) if mirrored else box
            for eye in follow(copy, [Eye(guess, None, 1.0)]).eyes:
                if eye.pupil:
                    circles = [astuple(eye.iris), astuple(eye.pupil)]
                    yield [part for x, y, r in circles for part in (last - x if mirrored else x, y, r)]


def label(data: Path) -> None:
    table = csv.writer(sys.stdout, lineterminator="\n")
    table.writerow(["path", "subject", *(f"{name}_{part}" for name in ("iris", "pupil") for part in "xyr")])
    for row in read_rows(data / "mrgaze" / "manifest.csv"):
        if is_held_out(row["subject"]):
            continue
        x, y, width, height = (float(row[f"box_{part}"]) for part in "xywh")
        box = Circle(x + width / 2, y + height / 2, width * 0.42)
        found = np.array(list(readings(read_image(data / "mrgaze" / row["path"]), box)))
        if len(found) > len(GAMMAS):
            median = np.median(found, axis=0)
            in_box = x < median[0] < x + width and y < median[1] < y + height
            if in_box and np.abs(found - median).mean(axis=0).max() < WORST_SCATTER * median[2]:
                table.writerow([row["path"], row["subject"], *median.round(1)])


if __name__ == "__main__":
    typer.run(label)
