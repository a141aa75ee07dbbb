"""Whole frames. Sizes are (width, height). From one frame of a person to the next, only the noise differs."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from irisedge.core.geometry import Circle, Eye, Frame
from irisedge.simulator.canvas import Canvas, Layer, blend
from irisedge.simulator.eyeball import paint_eyeball, pupil_centre
from irisedge.simulator.glasses import paint_glasses
from irisedge.simulator.lids import paint_lashes, paint_skin, shape_lids
from irisedge.simulator.person import Person

EYE_DISTANCE = 10.7  # in iris radii: 63 mm over 5.9 mm


@dataclass(frozen=True, slots=True)
class Drawing:
    """A picture before the camera, with how much of each pixel each part covers."""

    light: Layer
    eye: Eye
    opening: Layer  # between the lids
    iris: Layer  # the whole disc, hidden or not
    pupil: Layer


def paint_eye(
    person: Person, size: tuple[int, int], iris: Circle, openness: float = 1.0, mirrored: bool = False
) -> Drawing:
    """Unless it is `mirrored`, the nose is to the left of the picture."""
    rng = np.random.default_rng(person.seed)
    canvas = Canvas(size, iris, person.roll, mirrored)
    lids = shape_lids(person, rng, float(openness))
    upper, lower, _ = edges = lids.edges(canvas.u)
    light = paint_skin(canvas, person, lids, edges, rng)
    eyeball, iris_disc, pupil_disc = paint_eyeball(canvas, person, lids, edges, rng)
    opening = canvas.inside(np.minimum(canvas.v - upper, lower - canvas.v), rng.uniform(0.01, 0.12))
    opening *= np.clip((lower - upper) * iris.r, 0, 1)
    blend(light, eyeball, opening)
    paint_lashes(light, canvas, person, lids, rng)
    if person.glasses:
        paint_glasses(light, canvas, rng)
    x, y = (canvas.to_pixels @ [*pupil_centre(person), 1]).tolist()
    return Drawing(
        light, Eye(iris, Circle(x, y, person.dilation * iris.r), 1.0), opening, iris_disc, pupil_disc
    )


def expose(light: Layer, rng: np.random.Generator, blur: float = 0.6, noise: float = 2.0) -> Frame:
    """`blur` is the lens's sigma in pixels, and `noise` the sensor's in grey levels."""
    focused = cv2.GaussianBlur(light, (0, 0), blur) if blur else light
    grain = rng.standard_normal(light.shape, dtype=np.float32) * noise
    return np.asarray(np.clip(focused * 255 + grain + 0.5, 0, 255), np.uint8)


def draw_eye(
    person: Person,
    rng: np.random.Generator,
    *,
    size: tuple[int, int] = (640, 480),
    iris: Circle | None = None,
    openness: float = 1.0,
    blur: float = 0.6,
    noise: float = 2.0,
) -> tuple[Frame, Eye]:
    """One eye and its true circles. By default it is central, and as large as an iris camera shows it."""
    iris = iris or Circle(size[0] / 2, size[1] / 2, min(size) * 0.22)
    drawing = paint_eye(person, size, iris, openness)
    return expose(drawing.light, rng, blur, noise), drawing.eye


def draw_face(
    person: Person, rng: np.random.Generator, *, size: tuple[int, int] = (1280, 480), openness: float = 1.0
) -> tuple[Frame, list[Eye]]:
    """What a two-eye camera sees. The person's right eye comes first, and is on the left of the frame."""
    width, height = size
    radius = width / (EYE_DISTANCE + 9)
    right, left = (
        paint_eye(
            person,
            size,
            Circle((width + sign * EYE_DISTANCE * radius) / 2, height / 2, radius),
            openness,
            sign < 0,
        )
        for sign in (-1, 1)
    )
    blend(right.light, left.light, np.clip((np.arange(width) - width / 2) / radius + 0.5, 0, 1))
    return expose(right.light, rng), [replace(right.eye, side="right"), replace(left.eye, side="left")]


def draw_empty_scene(rng: np.random.Generator, size: tuple[int, int] = (640, 480)) -> Frame:
    """A dim room, far out of the lamps' reach and the lens's focus. It is the same room each time."""
    room = np.random.default_rng(0).uniform(0.04, 0.2, (4, 5)).astype(np.float32)
    return expose(cv2.resize(room, size, interpolation=cv2.INTER_CUBIC), rng, blur=0)
