"""The places that the trained detector mistakes for an eye. They are what the refiner must learn to refuse."""

import math
from collections.abc import Sequence
from dataclasses import replace

import torch

from irisedge.vision.geometry import Circle
from irisedge.vision.networks import CELL, detector_input
from irisedge_training.localizer.photographed import rescaled, resized
from irisedge_training.localizer.scenes import Scene

SCALES = (0.5, 0.25)
KEPT = 0.25


def worst_mistakes(detector: torch.nn.Module, empty_scenes: Sequence[Scene]) -> list[Scene]:
    mistakes = []
    for scene in empty_scenes:
        for scale in SCALES:
            with torch.no_grad():
                cells = detector(torch.from_numpy(detector_input(resized(scene.image, scale))[None]))[0][0]
            row, column = divmod(int(cells[0].argmax()), cells.shape[2])
            logit, _, across, down, log_radius = cells[:, row, column].tolist()
            x, y = (column + 0.5 + across) * CELL - 0.5, (row + 0.5 + down) * CELL - 0.5
            decoy = rescaled(Circle(x, y, math.exp(log_radius) * CELL), 1 / scale)
            if 0 < decoy.x < scene.image.shape[1] and 0 < decoy.y < scene.image.shape[0]:
                mistakes.append((logit, replace(scene, iris=decoy)))
    mistakes.sort(key=lambda mistake: -mistake[0])
    return [scene for _, scene in mistakes[: math.ceil(KEPT * len(mistakes))]]
