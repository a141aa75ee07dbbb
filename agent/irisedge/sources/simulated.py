"""A camera that shows drawn people, who come, blink and leave."""

import itertools
import math
import time
from collections.abc import Iterator

import numpy as np

from irisedge.core.geometry import Circle, Eye, Frame
from irisedge.simulator import Person, draw_empty_scene, draw_eye, random_person

FPS = 12
SIZE = (640, 480)
GAP_S, STAY_S = 0.8, 1.25
BLINK_AT_S = 0.75
BLINK = (0.5, 0.0, 0.0, 0.6)  # how open the eye is, frame by frame


def simulated_visitors(seed: int = 0) -> Iterator[tuple[Frame, float]]:
    """Endless, and paced like a camera. The times are the film's own, so a slow host sees the same visits."""
    rng = np.random.default_rng(seed)
    film = itertools.chain.from_iterable(visit_frames(random_person(rng), rng) for _ in itertools.count())
    due = 0.0
    for number, (frame, _) in enumerate(film):
        time.sleep(max(0, due - time.monotonic()))
        due = time.monotonic() + 1 / FPS
        yield frame, number / FPS


def visit_frames(
    person: Person, rng: np.random.Generator, size: tuple[int, int] = SIZE
) -> Iterator[tuple[Frame, Eye | None]]:
    """One person's stay and the gap after it, each frame with its true circles."""
    width, height = size
    radius, phase = height * rng.uniform(0.17, 0.21), rng.uniform(0, math.tau)
    openness = dict(enumerate(BLINK, round(BLINK_AT_S * FPS)))
    for number in range(round(STAY_S * FPS)):
        sway = phase + 2 * number / FPS
        iris = Circle(width * (0.5 + 0.03 * math.sin(sway)), height * (0.55 + 0.02 * math.cos(sway)), radius)
        yield draw_eye(person, rng, size=size, iris=iris, openness=openness.get(number, 1.0))
    for _ in range(round(GAP_S * FPS)):
        yield draw_empty_scene(rng, size), None
