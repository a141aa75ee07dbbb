"""Model files and manifests, made quickly."""

import csv
import functools
import json
from dataclasses import replace

import cv2
import numpy as np
import onnx

from irisedge.core.geometry import Circle
from irisedge.model.card import METADATA_KEY
from irisedge.model.predictor import model_bytes
from irisedge.simulator import random_person
from irisedge.simulator.frames import expose, paint_eye
from irisedge.vision.finder import Detections
from irisedge.vision.located import LocatedFrame


def model_with(base="starter", **card_fields):
    """The bytes of a model with some fields of its card replaced, and so with another id."""
    model = onnx.load_from_string(model_bytes(base))
    [entry] = [entry for entry in model.metadata_props if entry.key == METADATA_KEY]
    entry.value = json.dumps(json.loads(entry.value) | card_fields)
    return model.SerializeToString()


def write_model(path, **card_fields):
    """The starter, named after the file unless a name is given."""
    path.write_bytes(model_with(**{"name": path.stem} | card_fields))
    return path


@functools.cache
def drawn_subject(number):
    """A left and a right eye. Odd subjects' skin is striped the other way: a signal to be found."""
    rng = np.random.default_rng([7, number])
    iris = Circle(80 + rng.uniform(-4, 4), 66 + rng.uniform(-4, 4), rng.uniform(24, 27))
    drawing = paint_eye(replace(random_person(rng), glasses=False), (160, 120), iris)
    stripes = np.sin(np.indices((120, 160), np.float32)[number % 2] / 2.5)
    light = drawing.light * (1 + 0.2 * stripes * (1 - drawing.opening))
    return [(expose(light, rng), drawing.eye) for _ in range(2)]


def write_rows(path, rows):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def read_rows(manifest):
    """With absolute paths, so that the rows can be written anywhere."""
    with manifest.open(newline="") as file:
        return [row | {"path": str(manifest.parent / row["path"])} for row in csv.DictReader(file)]


def simulated_manifest(folder, subjects=16, first=0, circles=True):
    """Drawn eyes whose "sex" is the planted signal. They test plumbing, and say nothing about accuracy."""
    folder.mkdir(parents=True, exist_ok=True)
    rows = []
    for number in range(first, first + subjects):
        for side, (frame, eye) in zip(("left", "right"), drawn_subject(number), strict=True):
            name = f"{number:03}-{side}.png"
            cv2.imwrite(str(folder / name), frame)
            row = {
                "path": name,
                "subject": f"s{number}",
                "sex": "female" if number % 2 else "male",
                "eye": side,
            }
            given = {"iris_x": eye.iris.x, "iris_y": eye.iris.y, "iris_r": eye.iris.r} if circles else {}
            rows.append(row | given | {"site": "north" if number % 4 < 2 else "south"})
    return write_rows(folder / "manifest.csv", rows)


def score_eye(model, frame, eye):
    return model.score(LocatedFrame(frame, Detections([eye]))).eyes[0]
