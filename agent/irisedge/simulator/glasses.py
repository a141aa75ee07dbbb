"""Glasses, drawn over an eye."""

import numpy as np

from irisedge.simulator.canvas import Canvas, Layer, blend, bump


def paint_glasses(image: Layer, canvas: Canvas, rng: np.random.Generator) -> None:
    """A rim, a hazy lens, and the lamps mirrored in it."""
    u = np.square((canvas.u - rng.normal(0, 0.6)) / rng.uniform(3.2, 4.5))
    v = np.square((canvas.v - rng.normal(0.4, 0.5)) / rng.uniform(2.0, 3.2))
    outside = (np.sqrt(np.sqrt(u * u + v * v)) - 1) * 3
    haze = rng.uniform(0, 0.25) * (1 + 0.3 * canvas.noise(rng, 2.0))
    blend(image, rng.uniform(0.3, 0.8), canvas.inside(-outside) * haze)
    rim = rng.choice([0.05, 0.15, 0.9]) * (1 + 0.2 * canvas.noise(rng, 0.8))
    blend(image, rim, canvas.inside(rng.uniform(0.06, 0.35) - np.abs(outside), 0.1))
    for _ in range(rng.integers(0, 4)):
        heading, distance, radius = rng.uniform(0, 2 * np.pi), rng.uniform(0.8, 2.6), rng.uniform(0.08, 0.5)
        across = (canvas.u - float(distance * np.cos(heading))) * rng.uniform(0.7, 1.3)
        reach = np.sqrt(np.square(across) + np.square(canvas.v - float(distance * np.sin(heading))))
        image += canvas.inside(radius - reach, rng.uniform(0, 0.2)) * rng.choice([0.15, 1.5, 1.5])
        image += bump(reach, 2 * radius) * rng.uniform(0, 0.3)
