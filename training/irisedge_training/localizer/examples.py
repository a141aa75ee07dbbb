"""Training examples: a scene through a random window and a random camera. An unknown label is NaN."""

import math
from dataclasses import dataclass
from functools import cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from irisedge.core.geometry import Circle, Frame
from irisedge.simulator.canvas import blend, noise_tile
from irisedge.vision.networks import (
    CELL,
    DETECTED_RADII,
    OPENING,
    PATCH,
    REACH,
    detector_input,
    refiner_input,
)
from irisedge.vision.sampling import halved_to
from irisedge_training.localizer.drawn import log_uniform
from irisedge_training.localizer.scenes import STATES, Scene

Example = dict[str, NDArray[Any]]
UNIT = PATCH / (2 * REACH)  # an iris radius, in the refiner's pixels


@dataclass(frozen=True, slots=True)
class View:
    """A similarity, with a little stretch, from a scene's pixels to an example's."""

    matrix: NDArray[Any]
    scale: float
    size: int

    def of(self, circle: Circle) -> NDArray[Any]:
        return np.array([*(self.matrix @ (circle.x, circle.y, 1)), circle.r * self.scale])

    def take(self, image: Frame, size: int, corner: tuple[int, int] = (0, 0)) -> Frame:
        """`image` is the part of the scene that starts at `corner`."""
        samples = 4 if self.scale * size / self.size < 0.22 and size != OPENING else 2
        zoom = samples * size / self.size
        matrix = self.matrix * zoom
        matrix[:, 2] += matrix[:, :2] @ corner + (zoom - 1) / 2
        return halved_to(
            cv2.warpAffine(image, matrix, (size * samples,) * 2, borderMode=cv2.BORDER_REPLICATE), size
        )


def view_of(rng: np.random.Generator, circle: Circle, to: Circle, size: int) -> View:
    angle, stretch, scale = rng.normal(0, 0.08), math.exp(rng.normal(0, 0.02)), to.r / circle.r
    cos, sin, flip = math.cos(angle) * scale, math.sin(angle) * scale, 1 if rng.random() < 0.5 else -1
    a, b, c, d = cos * flip * stretch, -sin / stretch, sin * flip * stretch, cos / stretch
    matrix = np.array(
        [[a, b, to.x - a * circle.x - b * circle.y], [c, d, to.y - c * circle.x - d * circle.y]]
    )
    return View(matrix, scale, size)


def framed(rng: np.random.Generator, scene: Scene, iris: Circle, view: View) -> Frame:
    """The view of a frame whose edges may come close to the iris, or cut it."""
    margins = [9.0] * 4
    if rng.random() < 0.2:  # cropped to the iris
        margins = [rng.uniform(1.1, 2), rng.uniform(0.8, 1.5), rng.uniform(1.1, 2), rng.uniform(0.8, 1.5)]
    elif rng.random() < 0.2:
        margins[rng.integers(4)] = rng.uniform(0.3, 1.6)
    left, top = max(0, int(iris.x - margins[0] * iris.r)), max(0, int(iris.y - margins[1] * iris.r))
    image = scene.image[
        top : int(iris.y + margins[3] * iris.r) + 2, left : int(iris.x + margins[2] * iris.r) + 2
    ]
    if rng.random() < 0.15:  # a black or grey surround
        image = np.asarray(
            cv2.copyMakeBorder(image, 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=128 * (rng.random() < 0.3))
        )
        left, top = left - 1, top - 1
    return view.take(image, view.size, (left, top))


@cache
def fields() -> tuple[NDArray[Any], NDArray[Any]]:
    """White and smooth noise to cut pieces from, which is quicker than making them."""
    white = np.random.default_rng(0).standard_normal((1024, 1024), dtype=np.float32)
    return white, cv2.resize(noise_tile()[:64, :64], white.shape, interpolation=cv2.INTER_CUBIC)


def photographed_again(rng: np.random.Generator, image: NDArray[Any]) -> Frame:
    """Another lamp, focus, tone curve and sensor."""
    size = len(image)
    row, column = rng.integers(1024 - size, size=2)
    white, smooth = (field[row : row + size, column : column + size] for field in fields())
    light = image * np.float32(1 / 255)
    if rng.random() < 0.2:
        light = cv2.GaussianBlur(light, (0, 0), rng.uniform(0.3, 1.0))
    elif rng.random() < 0.15:  # a camera that sharpens
        light = np.maximum(0, light + (light - cv2.blur(light, (3, 3))) * rng.uniform(0.3, 1.5))
    light = (light + 0.002) ** math.exp(rng.normal(0, 0.25)) * np.exp(smooth * rng.uniform(0, 0.2))
    gain = log_uniform(rng, 0.2, 1) if rng.random() < 0.2 else rng.uniform(0.8, 1.25)
    gain = max(gain, 0.08 / (cv2.mean(light)[0] + 0.01))
    veil = rng.uniform(0, 0.4) if rng.random() < 0.2 else 0
    light = (
        light * (255 * gain * (1 - veil))
        + (255 * veil * min(1, gain))
        + white * (gain * log_uniform(rng, 0.2, 6))
    )
    return np.asarray(np.clip(light, 0, 255), np.uint8)


def anchor(rng: np.random.Generator, scene: Scene) -> Circle:
    height, width = scene.image.shape
    return scene.iris or Circle(
        width * rng.uniform(0.3, 0.7), height * rng.uniform(0.3, 0.7), rng.uniform(10, 30)
    )


def refiner_example(rng: np.random.Generator, scene: Scene) -> Example:
    """Mostly from a guess that is close, as on a second pass; at times from one too poor to count."""
    iris, state, middle = anchor(rng, scene), scene.state, (PATCH - 1) / 2
    spread = 0.06 if rng.random() < 0.55 else 0.25
    shift, zoom = (
        np.clip(rng.normal(0, spread, 2), -0.8, 0.8),
        math.exp(np.clip(rng.normal(0, spread * 0.9), -0.55, 0.55)),
    )
    if state != "none" and rng.random() < 0.07:
        state = "none"
        if rng.random() < 0.4:
            zoom = rng.uniform(2.5, 4.5) if rng.random() < 0.7 else rng.uniform(0.25, 0.36)
        else:
            heading, zoom = rng.uniform(0, math.tau), log_uniform(rng, 1, 3)
            shift = zoom * rng.uniform(1.8, 3) * np.array([math.cos(heading), math.sin(heading)])
    view = view_of(rng, iris, Circle(middle + shift[0] * UNIT, middle + shift[1] * UNIT, zoom * UNIT), PATCH)

    circles, parts = np.full((2, 3), np.nan), np.full((OPENING, OPENING, 3), np.nan)
    if state in ("open", None):
        for index, circle in enumerate((scene.iris, scene.pupil)):
            if circle:
                circles[index] = (view.of(circle) - (middle, middle, 0)) / UNIT
    if state != "none" and scene.parts is not None:
        parts = view.take(scene.parts, OPENING) / 255
    shows = scene.pupil_shows if state == "open" else None
    return {
        "planes": refiner_input(photographed_again(rng, framed(rng, scene, iris, view))),
        "circles": circles,
        "state": np.array(STATES.index(state) if state else -1),
        "pupil_shows": np.array(np.nan if shows is None else shows),
        "parts": parts.transpose(2, 0, 1),
    }


def detector_example(rng: np.random.Generator, scene: Scene, backdrop: Scene, size: int) -> Example:
    iris = anchor(rng, scene)
    radius = log_uniform(rng, DETECTED_RADII[0], min(DETECTED_RADII[1], size * 0.6, iris.r * 1.2))
    x, y = rng.uniform(radius * 0.4, size - radius * 0.4, 2).tolist()
    view = view_of(rng, iris, Circle(x, y, radius), size)
    image = framed(rng, scene, iris, view).astype(np.float32)
    if rng.random() < 0.5:
        outside = 1 - cv2.warpAffine(np.ones(scene.image.shape, np.float32), view.matrix, (size, size))
        behind = cv2.resize(backdrop.image, (size, size), interpolation=cv2.INTER_LINEAR)
        blend(image, behind, cv2.blur(outside, (int(rng.choice([1, 5])),) * 2))

    centres = np.arange(size // CELL) * CELL + (CELL - 1) / 2
    across, down = np.meshgrid(x - centres, y - centres)
    distance = np.hypot(across, down)
    present, circle = np.zeros((2, *distance.shape)), np.full((3, *distance.shape), np.nan)
    if scene.state != "none":
        near = distance < max(6, 0.6 * radius)
        present[:, distance < max(10, 2 * radius if scene.state == "closed" else radius)] = np.nan
        if scene.state:
            present[0, near], present[1, near] = scene.state == "open", scene.state == "closed"
        offsets = np.stack([across / CELL, down / CELL, np.full_like(across, math.log(radius / CELL))])
        circle = np.where(distance < max(9, radius), offsets, np.nan)
    return {"planes": detector_input(photographed_again(rng, image)), "present": present, "circle": circle}
