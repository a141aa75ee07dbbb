"""Pictures with no eye, full of things that are round, dark or ringed."""

from typing import Any

import cv2
import numpy as np

from irisedge.core.geometry import Circle, Frame
from irisedge.simulator.canvas import Canvas, Layer, blend
from irisedge.simulator.frames import expose
from irisedge_training.localizer.scenes import SIZE, Scene

LETTERS = list("OoQ0@896abdegpDGCc.,ilTxWmnsuRB ")


def random_point(rng: np.random.Generator) -> tuple[int, int]:
    return int(rng.integers(SIZE[0])), int(rng.integers(SIZE[1]))


def scribble(light: Layer, rng: np.random.Generator) -> None:
    """Lines of text or strands of hair."""
    ink = np.zeros(light.shape, np.uint8)
    for _ in range(rng.integers(1, 4)):
        if rng.random() < 0.3:
            text = "".join(rng.choice(LETTERS, 6))
            cv2.putText(ink, text, random_point(rng), 0, rng.uniform(0.3, 0.7), 255, 1, cv2.LINE_AA)
        else:
            axes = (int(rng.integers(10, 60)), int(rng.integers(60, 200)))
            cv2.ellipse(ink, random_point(rng), axes, rng.normal(0, 25), -90, 90, 255, 1, cv2.LINE_AA)
    blend(light, rng.uniform(0, 0.3), ink * np.float32(rng.uniform(0.4, 1) / 255))


def draw_shape(image: Any, rng: np.random.Generator, largest: float) -> None:
    centre, shade = random_point(rng), int(rng.integers(256))
    radius, thickness = int(2 * (largest / 2) ** rng.random()), int(rng.choice([-1, -1, -1, 1, 2, 4]))
    kind = rng.integers(5)
    if kind == 0:
        cv2.circle(image, centre, radius, shade, thickness, cv2.LINE_AA)
    elif kind == 1:
        axes = (radius, int(radius * rng.uniform(0.2, 1)))
        cv2.ellipse(image, centre, axes, rng.uniform(0, 180), 0, 360, shade, thickness, cv2.LINE_AA)
    elif kind == 2:
        corners = np.add(centre, rng.normal(0, radius, (rng.integers(3, 6), 2))).astype(np.int32)
        cv2.fillPoly(image, [corners], shade, cv2.LINE_AA)
    elif kind == 3:
        cv2.rectangle(
            image, centre, np.add(centre, rng.integers(-2 * radius, 2 * radius, 2)).tolist(), shade, thickness
        )
    else:
        cv2.line(image, centre, random_point(rng), shade, max(1, thickness), cv2.LINE_AA)


def draw_decoy(image: Any, rng: np.random.Generator) -> Circle:
    """A lone disc, a washer, a target of many rings or a letter: what a circle finder takes for an eye."""
    x, y, radius = SIZE[0] // 2, SIZE[1] // 2, int(rng.integers(12, 30))
    ground, dark = int(image[y, x]), int(image[y, x] * rng.uniform(0, 0.7))
    kind = rng.integers(5)
    if kind == 0:
        text = "".join(rng.choice(LETTERS, 5))
        cv2.putText(image, text, (0, y + radius), 0, radius / 9, dark, int(rng.integers(1, 9)), cv2.LINE_AA)
    elif kind == 1:
        step = max(2, radius // int(rng.integers(2, 6)))
        for ring, size in enumerate(range(radius * int(rng.integers(2, 4)), 0, -step)):
            cv2.circle(image, (x, y), size, ground if ring % 2 else dark, -1, cv2.LINE_AA)
    elif kind == 2:
        cv2.circle(image, (x, y), radius, dark, int(rng.integers(1, radius // 2)), cv2.LINE_AA)
    else:
        cv2.circle(image, (x, y), radius, dark if rng.random() < 0.85 else 255, -1, cv2.LINE_AA)
        if rng.random() < 0.3:  # a shiny ball
            cv2.circle(image, (x + int(rng.integers(-6, 7)), y - int(rng.integers(7))), radius // 8, 255, -1)
    return Circle(x, y, radius)


def heap_of_shapes(rng: np.random.Generator) -> Frame:
    image = np.full(SIZE[::-1], rng.integers(30, 256), np.uint8)
    shapes = int(rng.choice([0, 3, 20, 80, 250]))
    for index in range(shapes):
        draw_shape(image, rng, 70 * (1 - 0.8 * index / shapes))
    return image


def with_patterns(image: Frame, canvas: Canvas, rng: np.random.Generator) -> Layer:
    """Regions of stripes, panes, specks and other shapes, as buildings and landscapes have."""
    picture = image.astype(np.float32)
    for _ in range(rng.integers(1, 4)):
        across, down = (
            np.sin(axis * rng.uniform(3, 25)) + rng.uniform(-0.6, 0.6) for axis in (canvas.u, canvas.v)
        )
        specks = canvas.noise(rng, rng.uniform(0.15, 0.6), float(rng.choice([1, 3]))) - rng.uniform(0, 2)
        pattern = np.clip(3 * [across, np.minimum(across, down), specks][rng.integers(3)], 0, 1)
        fill = heap_of_shapes(rng) * np.float32(rng.uniform(0.2, 1))
        blend(fill, rng.uniform(0, 255), pattern * rng.uniform(0.2, 1))
        blend(picture, fill, canvas.inside(canvas.noise(rng, rng.uniform(2, 8), rng.uniform(1, 4)) - 0.3))
    return picture


def empty_room(rng: np.random.Generator) -> Scene:
    """Soft patches of light, at times so dim that they break up into steps or into a video's blocks."""
    patches = rng.uniform(0.2, 1, rng.integers(3, 12, 2).tolist()).astype(np.float32) * 0.03 ** rng.random()
    light = cv2.resize(patches, SIZE, interpolation=cv2.INTER_CUBIC)
    image = expose(light, rng, 0, max(0.0, rng.uniform(-1, 2)))
    if rng.random() < 0.4:
        jpeg = cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(5, 50))))[1]
        image = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE))
    return Scene(image, "none")


def clutter_scene(rng: np.random.Generator) -> Scene:
    """Its `iris` is the decoy, if it has one."""
    if rng.random() < 0.1:
        return empty_room(rng)
    image: Layer = heap_of_shapes(rng)
    decoy = draw_decoy(image, rng) if rng.random() < 0.3 else None
    canvas = Canvas(SIZE, Circle(0, 0, 20), rng.normal(0, 0.5))
    if decoy is None and rng.random() < 0.5:
        image = with_patterns(image, canvas, rng)
    if decoy is None and rng.random() < 0.4:  # organic outlines
        columns, rows = np.meshgrid(*(np.arange(side, dtype=np.float32) for side in SIZE))
        x, y = (axis + canvas.noise(rng, rng.uniform(0.8, 3)) * rng.uniform(1, 6) for axis in (columns, rows))
        image = cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    shade: Layer = np.zeros(image.shape, np.float32)
    for grain in (0.1, 0.3, 0.8, 2, 6):
        strength = max(0.0, rng.uniform(-0.2, 0.12 if decoy else 0.3))
        shade += canvas.noise(rng, grain * rng.uniform(0.7, 1.5), float(rng.choice([1, 1, 4]))) * strength
    light: Layer = np.exp(shade) * image * (rng.uniform(0.2, 1.2) / 255)
    noise = rng.uniform(10, 70) if rng.random() < 0.05 else rng.uniform(0, 3)
    return Scene(expose(light, rng, float(rng.choice([0, 0.6, 1.2, 3])), noise), "none", decoy)
