"""What shows between the lids: sclera, iris, pupil, and the lamps' reflections."""

import math

import numpy as np

from irisedge.simulator.canvas import TILE, Canvas, Layer, blend, bump, noise_at
from irisedge.simulator.lids import Edges, Lids
from irisedge.simulator.person import Person

GLINT = 5.0  # well past white


def pupil_centre(person: Person) -> tuple[float, float]:
    """A pupil is never quite central, and the cornea shifts it further when seen from the side."""
    u, v = np.random.default_rng(person.seed).normal(0, 0.03, 2).tolist()
    return u + 0.12 * person.gaze[0], v + 0.12 * person.gaze[1]


def foreshortened(u: Layer, v: Layer, gaze: tuple[float, float]) -> Layer:
    """The distance from the origin, in which a disc that is turned by `gaze` has a mean radius of 1."""
    turn, heading = math.hypot(*gaze), math.atan2(gaze[1], gaze[0])
    along = u * math.cos(heading) + v * math.sin(heading)
    squash = math.cos(turn)
    stretched: Layer = np.sqrt(u * u + v * v + along * along * (squash**-2 - 1))
    return stretched * ((1 + squash) / 2)


def paint_eyeball(
    canvas: Canvas, person: Person, lids: Lids, edges: Edges, rng: np.random.Generator
) -> tuple[Layer, Layer, Layer]:
    """The picture, and how much of each pixel is iris (with its pupil), and is pupil."""
    pupil_u, pupil_v = pupil_centre(person)
    u, v = canvas.u - pupil_u, canvas.v - pupil_v
    from_iris = foreshortened(canvas.u, canvas.v, person.gaze)
    from_pupil = foreshortened(u, v, person.gaze)
    along = (canvas.u - lids.middle) / lids.half_width

    shade = canvas.noise(rng, 1.0) * rng.uniform(0, 0.06) + canvas.noise(rng, 0.1, 3) * rng.uniform(0, 0.025)
    shade -= np.minimum(along * along, 1) * rng.uniform(-0.1, 0.6)
    shade -= canvas.inside(-along - rng.uniform(0.65, 0.9), 0.1) * rng.uniform(-0.1, 0.4)  # the caruncle
    image = np.exp(shade * person.detail) * person.sclera

    around = np.arctan2(v, u) * (TILE / math.tau)
    outward = np.clip((from_pupil - person.dilation) / (1 - person.dilation), 0, 1.2)
    crypts = noise_at(around, outward * rng.uniform(6, 24) + rng.uniform(0, TILE))
    fibres = noise_at(around * 3, outward * 5 + rng.uniform(0, TILE)) * min(1.0, canvas.scale / 60)
    grain = (crypts + 0.6 * fibres + canvas.noise(rng, 0.2)) * min(1.0, canvas.scale / 25)
    shade = grain * (1.2 - 0.7 * outward) * rng.uniform(0.015, 0.13)
    shade += canvas.inside(rng.uniform(0.2, 0.5) - outward + 0.04 * crypts, 0.2) * rng.normal(0, 0.13)
    shade += (outward - 0.7) * rng.normal(-0.05, 0.15) + canvas.noise(rng, 1.2) * rng.uniform(0, 0.09)
    shade -= bump(from_iris - 0.97, rng.uniform(0.05, 0.2)) * max(0.0, rng.uniform(-0.2, 0.35))
    iris = canvas.inside(1 - from_iris, rng.triangular(0.02, 0.1, 0.3) * min(1.0, person.detail))
    blend(image, np.exp(shade * person.detail) * person.iris, iris)

    ruff = crypts * (rng.uniform(0, 0.008) * person.detail)
    pupil = canvas.inside(person.dilation - from_pupil + ruff, rng.uniform(0, 0.03))
    blend(image, person.pupil, pupil)

    upper, lower, _ = edges
    shadow = bump(canvas.v - upper, rng.uniform(0.08, 0.6)) * rng.uniform(0, 0.8)
    shadow += bump(canvas.v - lower, rng.uniform(0.03, 0.12)) * rng.uniform(-0.1, 0.4)
    image *= np.exp(shadow * -person.detail)
    tears = bump(canvas.v - lower + 0.03, 0.03) * bump(canvas.u - rng.normal(0, 0.4), rng.uniform(0.1, 0.7))
    tears += bump(along + 0.85, 0.08)
    image += tears * np.maximum(grain - 0.3, 0) * max(0.0, rng.uniform(-0.4, 0.8)) * person.detail
    paint_glints(image, canvas, person, rng)
    return image, iris, pupil


def paint_glints(image: Layer, canvas: Canvas, person: Person, rng: np.random.Generator) -> None:
    centre = rng.normal(0, rng.choice([0.12, 0.35]), 2) - 0.7 * np.array(person.gaze)
    count = int(rng.choice([0, 1, 2, 3, 4, 8], p=[0.08, 0.37, 0.3, 0.08, 0.1, 0.07]))
    spread, start = rng.uniform(0.06, 0.3) * (count > 1), rng.choice([0, rng.uniform(0, math.tau)])
    radius = rng.uniform(0.025, 0.13 if count < 3 else 0.06)
    stretch = float(rng.choice([1, rng.uniform(0.6, 2.5)]))
    nearest = np.full_like(image, 9)
    for angle in start + np.arange(count) * math.tau / max(count, 1):
        u, v = (centre + spread * np.array([np.cos(angle), np.sin(angle)])).tolist()
        np.minimum(nearest, np.square((canvas.u - u) / stretch) + np.square(canvas.v - v), out=nearest)
    nearest = np.sqrt(nearest)
    image += bump(nearest, radius * 2.5) * rng.uniform(0, 0.2) * person.detail
    blend(
        image, rng.uniform(0.9, GLINT), canvas.inside(radius - nearest) * min(1.0, radius * canvas.scale) ** 2
    )
    # A window or a soft box, mirrored in the cornea.
    u, v = rng.normal(0, 0.35, 2).tolist()
    width, height = rng.uniform(0.08, 0.4, 2).tolist()
    window = canvas.inside(np.minimum(width - np.abs(canvas.u - u), height - np.abs(canvas.v - v)), 0.1)
    image += window * max(0.0, rng.uniform(-0.6, 0.2)) * person.detail
