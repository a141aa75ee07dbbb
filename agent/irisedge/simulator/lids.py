"""The lids, and the skin and hair around them."""

from dataclasses import dataclass

import numpy as np

from irisedge.simulator.canvas import Canvas, Layer, blend, bump
from irisedge.simulator.person import Person

Edges = tuple[Layer, Layer, Layer]  # the v of the upper lid, of the lower, and of the upper when it is open


@dataclass(frozen=True, slots=True)
class Lids:
    """Two arcs that meet in the eye's corners."""

    middle: float
    half_width: float
    corners: float  # the corners' v
    top: float
    bottom: float
    skew: float
    fullness: float  # 0 for a parabola, and more for rounder corners
    openness: float

    def edges(self, u: Layer) -> Edges:
        along = (u - self.middle) / self.half_width
        within = np.clip(along, -1, 1)
        arc, lean = (1 - along * along) * (1 + self.fullness * within * within), self.skew * within
        raised = self.corners - (self.corners - self.top) * arc * (1 + lean)
        lower = self.corners + (self.bottom - self.corners) * arc * (1 - lean)
        meeting = 0.8 * lower + 0.2 * raised
        return (
            meeting + self.openness * (raised - meeting),
            meeting + self.openness * (lower - meeting),
            raised,
        )


def shape_lids(person: Person, rng: np.random.Generator, openness: float) -> Lids:
    height = person.upper_lid + person.lower_lid
    return Lids(
        middle=rng.uniform(-0.3, 0.3) - 1.6 * person.gaze[0],
        half_width=rng.uniform(1.9, 2.8) + max(0.0, height - 2.3),
        corners=person.lower_lid - height * rng.uniform(0.05, 0.55),
        top=-person.upper_lid,
        bottom=person.lower_lid,
        skew=rng.uniform(-0.3, 0.3),
        fullness=rng.uniform(-0.25, 0.7),
        openness=openness,
    )


def paint_skin(canvas: Canvas, person: Person, lids: Lids, edges: Edges, rng: np.random.Generator) -> Layer:
    upper, lower, raised = edges
    above, below, fold = upper - canvas.v, canvas.v - lower, raised - canvas.v
    beside = np.abs(canvas.u - lids.middle) - lids.half_width
    near, within = canvas.inside(0.3 - beside, 1.2), canvas.inside(-beside, 0.4)
    waver = canvas.noise(rng, 1.2)

    shade = canvas.noise(rng, rng.uniform(2, 6)) * rng.uniform(0.03, 0.2) + waver * rng.uniform(0, 0.06)
    pores = canvas.noise(rng, rng.uniform(0.04, 0.14), stretch=rng.uniform(1, 4))
    shade += pores * rng.uniform(0.01, 0.07)
    shade += bump(fold - 0.4, rng.uniform(0.4, 1.2)) * near * rng.uniform(-0.45, 0.2)
    shade += bump(below - 0.7, rng.uniform(0.3, 0.9)) * near * rng.uniform(-0.2, 0.3)
    creases = fold + 0.04 * waver
    for distance, depth in ((creases, 0.7 * lids.openness + 0.1), (creases, 0.2), (below, 0.2)):
        crease = bump(distance - rng.uniform(0.2, 1.0), rng.uniform(0.03, 0.16) + 0.4 / canvas.scale)
        shade -= crease * near * max(0.0, rng.uniform(-0.4, 1) * depth)
    # Both lids curve in towards the eyeball, and take on its shade as they do.
    towards = np.log(person.sclera / person.skin) - rng.uniform(0, 0.4)
    shade += bump(np.maximum(above, below), rng.uniform(0.15, 0.9)) * (towards * rng.uniform(0, 1)).item()
    rim = rng.uniform(0.05, 0.14)
    shade += bump(below - rim, rim) * within * rng.uniform(-0.15, 0.3)
    shade -= bump(below - 2.5 * rim, rim) * within * rng.uniform(0, 0.35) * person.lashes
    shade -= bump(above, rng.uniform(0.05, 0.26)) * within * rng.uniform(0.1, 1.8) * (person.lashes + 0.1)
    brow = canvas.v + rng.uniform(2.4, 4.2) - rng.uniform(0.02, 0.12) * np.square(canvas.u - lids.middle)
    hairs = 1 + 0.4 * canvas.noise(rng, 0.07, stretch=6)
    shade -= (
        bump(brow, rng.uniform(0.3, 0.8)) * canvas.inside(1.2 - beside, 1.5) * hairs * rng.uniform(0, 1.2)
    )

    shine = bump(below - rng.uniform(0.05, 0.8), 0.25) + bump(above - rng.uniform(0.4, 1.2), 0.35)
    shine *= bump(canvas.u - rng.normal(0, 0.6), rng.uniform(0.3, 1.5)) * max(0.0, rng.uniform(-0.6, 0.8))
    shade += shine * np.maximum(pores, 0.2)
    return np.asarray(np.exp(shade * person.detail) * person.skin)


def paint_lashes(image: Layer, canvas: Canvas, person: Person, lids: Lids, rng: np.random.Generator) -> None:
    """Upper lashes curl up or hang over the iris, and all of them hang as the lid falls."""
    shade = person.iris * rng.uniform(0.05, 0.6)
    lift = rng.uniform(-1, 0.9) * lids.openness + rng.uniform(0.3, 1) * (1 - lids.openness)
    for lid, most, reach, heading in (
        (0, 150, rng.uniform(0.25, 0.9), lift),
        (1, 50, rng.uniform(0.15, 0.5), 0.9),
    ):
        count = round(most * person.lashes)
        along = rng.uniform(-0.85, 0.98, count)
        u = lids.middle + along * lids.half_width
        v = lids.edges(u)[lid] + (rng.uniform(0.12, 0.26, count) if lid else -rng.uniform(0, 0.14, count))
        clumps = rng.uniform(0, 0.4) * np.sin(along * rng.uniform(15, 40))
        sideways = along * rng.uniform(0.3, 1.1) + rng.normal(0, 0.25) + rng.normal(0, 0.18, count) + clumps
        downward = heading + rng.normal(0, 0.2, count)
        curl = rng.uniform(0, 0.7) * (0 if lid else 1)
        length = reach * rng.uniform(0.4, 1.1, count)
        t = np.linspace(0, 1, 5)[:, None]
        curves = np.stack(
            [u + length * sideways * (t + t * t) / 2, v + length * (downward * t + curl * (t - 1.4 * t * t))]
        ).T
        width = rng.uniform(0.012, 0.035)
        ink = canvas.strokes(curves, width * 0.6) + canvas.strokes(curves[:, :4], width)
        blend(image, shade, ink * rng.uniform(0.25, 0.5))
