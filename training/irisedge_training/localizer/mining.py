"""The places that the trained detector mistakes for an open eye, which the refiner must learn to refuse."""

import math
from collections.abc import Iterable, Iterator

import torch

from irisedge.core.geometry import Circle, distance
from irisedge.vision.networks import CELL, detector_input
from irisedge_training.localizer.photographed import rescaled, resized
from irisedge_training.localizer.scenes import Scene

SCALES = (0.6, 0.25)
KEPT_SHARE = 0.35


def best_guesses(detector: torch.nn.Module, scene: Scene) -> Iterator[tuple[float, Circle]]:
    for scale in SCALES:
        with torch.no_grad():
            cells = detector(torch.from_numpy(detector_input(resized(scene.image, scale))[None]))[0][0]
        row, column = divmod(int(cells[0].argmax()), cells.shape[2])
        logit, _, across, down, log_radius = cells[:, row, column].tolist()
        x, y = (column + 0.5 + across) * CELL - 0.5, (row + 0.5 + down) * CELL - 0.5
        guess = rescaled(Circle(x, y, math.exp(log_radius) * CELL), 1 / scale)
        if 0 < guess.x < scene.image.shape[1] and 0 < guess.y < scene.image.shape[0]:
            yield logit, guess


def hard_negatives(detector: torch.nn.Module, scenes: Iterable[Scene]) -> list[Scene]:
    """The detector's surest guesses in those of the scenes that hold no open eye."""
    mistakes = []
    for scene in scenes:
        if scene.state in ("none", "closed"):
            for logit, guess in best_guesses(detector, scene):
                iris = scene.iris
                on_the_eye = iris and distance(guess, iris) < 1.5 * iris.r and 0.5 < guess.r / iris.r < 2
                mistakes.append((logit, Scene(scene.image, scene.state if on_the_eye else "none", guess)))
    mistakes.sort(key=lambda mistake: -mistake[0])
    return [scene for _, scene in mistakes[: math.ceil(KEPT_SHARE * len(mistakes))]]
