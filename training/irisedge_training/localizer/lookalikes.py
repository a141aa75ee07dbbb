"""Things that look like an eye and are no one's: rings, targets, lenses, moons and cartoons."""

import math

import cv2
import numpy as np

from irisedge.core.geometry import Circle, Frame
from irisedge.simulator.canvas import Canvas, Layer, blend, bump
from irisedge.simulator.eyeball import paint_glints
from irisedge.simulator.frames import expose
from irisedge.simulator.person import random_person
from irisedge_training.localizer.clutter import heap_of_shapes
from irisedge_training.localizer.scenes import SIZE, Scene, log_uniform


def backdrop(rng: np.random.Generator, canvas: Canvas) -> Layer:
    light = np.full(SIZE[::-1], rng.uniform(0.1, 1) ** 0.6, np.float32)
    if rng.random() < 0.25:
        light = heap_of_shapes(rng) * np.float32(1 / 255)
    if rng.random() < 0.3:
        light *= np.exp(canvas.noise(rng, log_uniform(rng, 0.1, 5)) * rng.uniform(0, 0.15))
    return light


def highlights(light: Layer, canvas: Canvas, rng: np.random.Generator) -> None:
    if rng.random() < 0.3:
        paint_glints(light, canvas, random_person(rng), rng)
    else:
        for _ in range(rng.integers(3)):
            u, v = rng.normal(0, 0.25, 2).tolist()
            blend(light, 1.0, canvas.inside(rng.uniform(0.05, 0.3) - np.hypot(canvas.u - u, canvas.v - v)))


def paint_discs(light: Layer, canvas: Canvas, rng: np.random.Generator, shade: float) -> float:
    """A plain or graded iris, at times with spokes, and a pupil whose radius is returned."""
    outward, pupil = np.hypot(canvas.u, canvas.v), rng.uniform(0.2, 0.65)
    pattern = np.zeros_like(outward)
    if rng.random() < 0.4:
        pattern += (outward - 0.7) * rng.normal(0, 0.5) + canvas.v * rng.normal(0, 0.2)
    if rng.random() < 0.2:
        pattern += np.sin(np.arctan2(canvas.v, canvas.u) * int(rng.integers(5, 40))) * rng.uniform(0.05, 0.4)
    if rng.random() < 0.2:
        pattern += np.sin(outward * rng.uniform(12, 50)) * rng.uniform(0.05, 0.4)
    softness = max(0.0, rng.uniform(-0.2, 0.12))
    blend(light, shade * np.exp(pattern), canvas.inside(1 - outward, softness))
    if rng.random() < 0.25:
        blend(light, rng.uniform(0, 0.15), canvas.inside(rng.uniform(0.02, 0.08) - np.abs(outward - 0.97)))
    centre = shade * rng.uniform(0, 0.5) if rng.random() < 0.8 else rng.uniform(0.5, 1)
    blend(light, centre, canvas.inside(pupil - outward, softness))
    return pupil


def paint_lens(light: Layer, canvas: Canvas, rng: np.random.Generator) -> None:
    """A washer, a button, a target, a loudspeaker or a lens in its barrel."""
    outward = np.hypot(canvas.u * math.exp(rng.normal(0, 0.04)), canvas.v)
    if rng.random() < 0.2:  # a square housing
        width, height = rng.uniform(1.2, 3, 2).tolist()
        body = np.minimum(width - np.abs(canvas.u), height - np.abs(canvas.v))
        blend(light, rng.uniform(0, 1), canvas.inside(body))
    if rng.random() < 0.5:
        for radius in np.sort(rng.uniform(1.05, 2.6, rng.integers(1, 7)))[::-1].tolist():
            sheen = np.exp((canvas.u * rng.normal(0, 0.1) + canvas.v * rng.normal(0, 0.1)) / radius)
            blend(light, sheen * rng.uniform(0.02, 0.95), canvas.inside(radius - outward))
    paint_discs(light, canvas, rng, rng.uniform(0.08, 0.65))
    if rng.random() < 0.25:
        for radius in np.sort(rng.uniform(0.1, 0.9, rng.integers(1, 5)))[::-1].tolist():
            blend(light, rng.uniform(0, 0.9) ** 2, canvas.inside(radius - outward))
    highlights(light, canvas, rng)


def paint_moon(light: Layer, canvas: Canvas, rng: np.random.Generator) -> None:
    """Mottled ground with craters, lit from one side: a whole disc, or one crater close up."""
    ground = np.zeros_like(light)
    for grain in (0.1, 0.3, 1.0):
        ground += canvas.noise(rng, grain * rng.uniform(0.7, 1.5)) * rng.uniform(0, 0.2)
    close_up, heading = rng.random() < 0.5, rng.uniform(0, math.tau)
    craters = [(*rng.normal(0, 1.3, 2).tolist(), log_uniform(rng, 0.08, 0.6)) for _ in range(rng.integers(8))]
    for u, v, radius in [*craters, *[(0, 0, rng.uniform(0.5, 1))] * close_up]:
        across, down = (canvas.u - u) / radius, (canvas.v - v) / radius
        outward, lit = np.hypot(across, down), across * math.cos(heading) + down * math.sin(heading)
        ground += bump(outward * outward, 1) * (lit * rng.uniform(0, 2.5) - rng.uniform(0, 1.2))
        ground += bump(outward - 1.1, 0.2) * (rng.uniform(0, 0.3) - lit * rng.uniform(0, 0.4))
    surface = np.exp(ground) * rng.uniform(0.3, 0.8)
    if close_up:
        light[:] = surface
    else:
        light *= rng.uniform(0, 1) ** 3
        blend(
            light, surface, canvas.inside(rng.choice([1, rng.uniform(1, 2.6)]) - np.hypot(canvas.u, canvas.v))
        )


def paint_cartoon(light: Layer, canvas: Canvas, rng: np.random.Generator) -> float:
    """Flat colours and ink lines. It returns the pupil's radius."""
    width, height = (
        rng.uniform(1.3, 3),
        rng.uniform(0.7, 1.5) if rng.random() < 0.7 else rng.uniform(1.5, 2.4),
    )
    middle = rng.normal(0, 0.25, 2) * (rng.random() < 0.5)
    along, down = (canvas.u - middle[0].item()) / width, canvas.v - middle[1].item()
    if rng.random() < 0.55:
        depth = (1 - np.hypot(along, down / height)) * min(width, height)
    else:  # an almond
        depth = (1 - along * along) * height - np.abs(down) * np.where(down > 0, rng.uniform(1, 1.4), 1)
        depth = depth.astype(np.float32)
    eyeball = np.full_like(light, rng.uniform(0.75, 1))
    pupil = paint_discs(eyeball, canvas, rng, rng.uniform(0.08, 0.65))
    highlights(eyeball, canvas, rng)
    opening = canvas.inside(depth)
    if rng.random() < 0.3:  # the iris is drawn over the lids
        opening = np.maximum(opening, canvas.inside(1 - np.hypot(canvas.u, canvas.v)))
    blend(light, eyeball, opening)
    ink, stroke = rng.uniform(0, 0.3), rng.uniform(0.02, 0.12)
    if rng.random() < 0.75:
        heavier = (down < 0) * np.float32(max(0.0, rng.uniform(-0.15, 0.15)))
        blend(light, ink, canvas.inside(stroke + heavier - np.abs(depth)))
    if rng.random() < 0.35:  # lashes
        angles = np.linspace(0.5, math.pi - 0.5, rng.integers(3, 14))
        rim = np.stack([np.cos(angles) * width, -np.sin(angles) * height], axis=1)
        lashes = np.stack([rim, rim * rng.uniform(1.2, 1.6)], axis=1) + middle
        blend(light, ink, canvas.strokes(lashes, stroke))
    if rng.random() < 0.35:  # a brow or a crease
        line = down + height + rng.uniform(0.3, 1) - along * along * rng.uniform(0.3, 1)
        blend(light, ink, canvas.inside(rng.uniform(0.02, 0.2) - np.abs(line)) * (np.abs(along) < 1))
    return pupil


def photograph(rng: np.random.Generator, light: Layer) -> Frame:
    image = expose(light, rng, log_uniform(rng, 0.3, 1.5), max(0.0, rng.uniform(-1, 4)))
    if rng.random() < 0.15:
        jpeg = cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(30, 80))))[1]
        return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE))
    return image


def lookalike_scene(rng: np.random.Generator) -> Scene:
    """A cartoon is an open eye that is artificial. What has no lids is no eye at all."""
    iris = Circle(SIZE[0] / 2, SIZE[1] / 2, rng.uniform(18, 26))
    canvas = Canvas(SIZE, iris, 0)
    light, kind = backdrop(rng, canvas), rng.random()
    if kind < 0.4:
        pupil = Circle(iris.x, iris.y, iris.r * paint_cartoon(light, canvas, rng))
        return Scene(photograph(rng, light), "open", iris, pupil, artificial=True)
    (paint_lens if kind < 0.85 else paint_moon)(light, canvas, rng)
    return Scene(photograph(rng, light), "none", iris, artificial=True)
