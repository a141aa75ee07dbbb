"""Training examples: a scene through a random window and a random camera. An unknown label is NaN."""

import math
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from irisedge.core.geometry import Circle, Frame
from irisedge.simulator.canvas import blend
from irisedge.vision.networks import (
    CELL,
    DETECTED_RADII,
    OPENING,
    PATCH,
    REACH,
    ROLLS,
    detector_input,
    refiner_input,
)
from irisedge.vision.sampling import halved_to
from irisedge_training.localizer.camera import through_camera
from irisedge_training.localizer.scenes import STATES, Scene, log_uniform

Example = dict[str, NDArray[Any]]
UNIT = PATCH / (2 * REACH)  # an iris radius, in the refiner's pixels
# The ratio of a picture's longer pixel side to its shorter. Between the two, it is labelled as neither.
UNDISTORTED_BELOW, DISTORTED_ABOVE = 1.12, 1.3


@dataclass(frozen=True, slots=True)
class Pose:
    """How an example's eye is turned and stretched."""

    roll: float  # degrees clockwise
    stretch: float  # the log of the picture's width over its true width

    @property
    def is_distorted(self) -> bool | None:
        ratio = math.exp(abs(self.stretch))
        return ratio > DISTORTED_ABOVE or (False if ratio < UNDISTORTED_BELOW else None)

    @property
    def is_usable(self) -> bool:
        """Whether a model would be shown the eye, so that its circles must be exact."""
        return abs(self.roll) < 45 and not self.is_distorted


def random_pose(rng: np.random.Generator) -> Pose:
    """Mostly upright, so that a view with little sign of its roll is read as upright."""
    kind, stretch = rng.random(), rng.normal(0, 0.025)
    if kind < 0.12:
        stretch = math.log(rng.uniform(1.25, 1.75)) * (-1 if rng.random() < 0.75 else 1)
    if kind < 0.58:
        return Pose(rng.normal(0, 6), stretch)
    if kind < 0.78:
        return Pose(rng.uniform(-45, 45), stretch)
    if kind < 0.86:
        return Pose(rng.uniform(-180, 180), stretch)
    return Pose((90, 180, 180, -90)[rng.integers(4)] + rng.normal(0, 8), stretch)


@dataclass(frozen=True, slots=True)
class Warp:
    """An affine map from a scene's pixels to an example's."""

    matrix: NDArray[Any]
    scale: float
    size: int

    def of(self, circle: Circle) -> NDArray[Any]:
        return np.array([*(self.matrix @ (circle.x, circle.y, 1)), circle.r * self.scale])

    def apply(self, image: Frame, size: int, corner: tuple[int, int] = (0, 0)) -> Frame:
        """`image` is the part of the scene that starts at `corner`."""
        samples = 4 if self.scale * size / self.size < 0.22 and size != OPENING else 2
        zoom = samples * size / self.size
        matrix = self.matrix * zoom
        matrix[:, 2] += matrix[:, :2] @ corner + (zoom - 1) / 2
        return halved_to(
            cv2.warpAffine(image, matrix, (size * samples,) * 2, borderMode=cv2.BORDER_REPLICATE), size
        )


def warp_onto(rng: np.random.Generator, circle: Circle, to: Circle, pose: Pose, size: int) -> Warp:
    """What puts `circle` on `to`, mirrored half of the time."""
    angle, wider, scale = math.radians(pose.roll), math.exp(pose.stretch / 2), to.r / circle.r
    cos, sin, flip = math.cos(angle) * scale, math.sin(angle) * scale, 1 if rng.random() < 0.5 else -1
    a, b, c, d = cos * flip * wider, -sin * wider, sin * flip / wider, cos / wider
    matrix = np.array(
        [[a, b, to.x - a * circle.x - b * circle.y], [c, d, to.y - c * circle.x - d * circle.y]]
    )
    return Warp(matrix, scale, size)


def cropped(image: Frame, iris: Circle, margins: list[float]) -> tuple[Frame, int, int]:
    """The part within `margins` radii to the left, top, right and bottom of the iris, and its corner."""
    height, width = image.shape
    left = min(max(0, int(iris.x - margins[0] * iris.r)), width - 1)
    top = min(max(0, int(iris.y - margins[1] * iris.r)), height - 1)
    right, bottom = int(iris.x + margins[2] * iris.r) + 2, int(iris.y + margins[3] * iris.r) + 2
    return image[top : max(bottom, top + 1), left : max(right, left + 1)], left, top


def framed(rng: np.random.Generator, scene: Scene, iris: Circle, warp: Warp) -> Frame:
    """The view of a frame whose edges may come close to the iris, or cut it."""
    margins = [9.0] * 4
    if rng.random() < 0.22:  # cropped to the iris
        margins = [rng.uniform(1.1, 2), rng.uniform(0.9, 1.7), rng.uniform(1.1, 2), rng.uniform(0.9, 1.7)]
    elif rng.random() < 0.2:
        margins[rng.integers(4)] = rng.uniform(0.3, 1.6)
    if min(margins) < 9 and rng.random() < 0.5:  # the head is turned, and the frame's edges are not
        image, left, top = cropped(warp.apply(scene.image, warp.size), Circle(*warp.of(iris)), margins)
        bottom, right = warp.size - top - image.shape[0], warp.size - left - image.shape[1]
        return np.asarray(cv2.copyMakeBorder(image, top, bottom, left, right, cv2.BORDER_REPLICATE))
    image, left, top = cropped(scene.image, iris, margins)
    if rng.random() < 0.15:  # a black or grey surround
        image = np.asarray(
            cv2.copyMakeBorder(image, 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=128 * (rng.random() < 0.3))
        )
        left, top = left - 1, top - 1
    return warp.apply(image, warp.size, (left, top))


def anchor(rng: np.random.Generator, scene: Scene) -> Circle:
    """The scene's iris, or any place in a scene without one."""
    height, width = scene.image.shape
    return scene.iris or Circle(
        width * rng.uniform(0.3, 0.7), height * rng.uniform(0.3, 0.7), rng.uniform(10, 30)
    )


def roll_shares(roll: float, error: float) -> NDArray[Any]:
    """A bell around `roll`, over the refiner's bins."""
    bell: NDArray[Any] = np.exp(-0.5 * np.square(((ROLLS - roll + 180) % 360 - 180) / error))
    return np.asarray(np.where(bell > 1e-6, bell / bell.sum(), 0))


def label(value: float | None) -> NDArray[Any]:
    return np.array(np.nan if value is None else value)


def refiner_example(rng: np.random.Generator, scene: Scene) -> Example:
    """Mostly from a guess as close as the detector's; at times from one too poor to count."""
    iris, state, middle, pose = anchor(rng, scene), scene.state, (PATCH - 1) / 2, random_pose(rng)
    spread = 0.075 if rng.random() < 0.7 else 0.25
    shift, zoom = (
        np.clip(rng.normal(0, spread, 2), -0.8, 0.8),
        math.exp(np.clip(rng.normal(0, spread * 0.9), -0.55, 0.55)),
    )
    astray = state != "none" and rng.random() < 0.06
    if astray:
        state = "none"
        if rng.random() < 0.4:
            zoom = rng.uniform(2.5, 4.5) if rng.random() < 0.7 else rng.uniform(0.25, 0.36)
        else:
            heading, zoom = rng.uniform(0, math.tau), log_uniform(rng, 1, 3)
            shift = zoom * rng.uniform(1.8, 3) * np.array([math.cos(heading), math.sin(heading)])
    placed = Circle(middle + shift[0] * UNIT, middle + shift[1] * UNIT, zoom * UNIT)
    warp = warp_onto(rng, iris, placed, pose, PATCH)

    circles, parts = np.full((2, 3), np.nan), np.full((OPENING, OPENING, 3), np.nan)
    if state in ("open", None):
        for index, circle in enumerate((scene.iris, scene.pupil)):
            if circle:
                circles[index] = (warp.of(circle) - (middle, middle, 0)) / UNIT
    if state != "none" and scene.parts is not None:
        parts = warp.apply(scene.parts, OPENING) / 255
    roll_error = scene.roll_error if state == "open" else None
    return {
        "planes": refiner_input(through_camera(rng, framed(rng, scene, iris, warp), placed)),
        "circles": circles,
        "weight": np.array(1.0 if pose.is_usable and not scene.artificial else 0.25),
        "state": np.array(STATES.index(state) if state else -1),
        "pupil_shows": label(scene.pupil_shows if state == "open" else None),
        "parts": parts.transpose(2, 0, 1),
        "roll": roll_shares(pose.roll, roll_error) if roll_error else np.zeros_like(ROLLS),
        "stretch": label(pose.stretch if roll_error else None),
        "distorted": label(pose.is_distorted if roll_error else None),
        "artificial": label(None if astray else scene.artificial),
    }


def detector_example(rng: np.random.Generator, scene: Scene, backdrop: Scene, size: int) -> Example:
    iris = anchor(rng, scene)
    radius = log_uniform(rng, DETECTED_RADII[0], min(DETECTED_RADII[1], size * 0.6, iris.r * 1.2))
    x, y = rng.uniform(radius * 0.4, size - radius * 0.4, 2).tolist()
    pose = random_pose(rng) if rng.random() < 0.6 else Pose(rng.normal(0, 5), 0)
    warp = warp_onto(rng, iris, Circle(x, y, radius), pose, size)
    image = framed(rng, scene, iris, warp).astype(np.float32)
    if rng.random() < 0.5:
        outside = 1 - cv2.warpAffine(np.ones(scene.image.shape, np.float32), warp.matrix, (size, size))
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
    planes = detector_input(through_camera(rng, image, Circle(x, y, radius)))
    return {"planes": planes, "present": present, "circle": circle}
