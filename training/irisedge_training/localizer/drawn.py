"""Simulated eyes, over a far wider range of people, poses and cameras than any one kiosk meets."""

import math
from dataclasses import replace

import cv2
import numpy as np

from irisedge.core.geometry import Circle
from irisedge.simulator.canvas import blend
from irisedge.simulator.frames import expose, paint_eye
from irisedge.simulator.person import Person, random_person
from irisedge_training.localizer.clutter import scribble
from irisedge_training.localizer.scenes import SIZE, Scene, State, log_uniform

CLOSED_BELOW, OPEN_ABOVE = 0.17, 0.3  # the share of the iris's disc that lies between the lids
ROLL_ERROR = 5.0  # degrees; any less would fall between the refiner's bins
PLAIN = 0.5  # with less detail than this, an eye is halfway to a cartoon


def any_person(rng: np.random.Generator) -> Person:
    """Anyone, in infrared or visible light."""
    sclera = rng.uniform(0.45, 1.0)
    if rng.random() < 0.8:  # infrared
        skin, iris, pupil = log_uniform(rng, 0.65, 1.7), rng.uniform(0.25, 0.92), rng.uniform(0.03, 0.72)
    else:
        skin, iris, pupil = rng.uniform(0.2, 1.2), log_uniform(rng, 0.08, 0.6), min(1, rng.uniform(0.2, 1.4))
    if iris > 0.75:  # with both boundaries faint, the networks would learn to see eyes in skin
        pupil *= 0.65
    if rng.random() < 0.06:  # a lamp on the lens's axis lights the retina
        pupil = rng.uniform(1.2, 1.2 / iris + 0.3)
    gaze = np.clip(rng.normal(0, rng.choice([0.08, 0.3], p=[0.7, 0.3]), 2), -0.65, 0.65)
    person = replace(
        random_person(rng),
        skin=sclera * skin,
        sclera=sclera,
        iris=sclera * iris,
        pupil=sclera * iris * pupil,
        dilation=rng.triangular(0.14, 0.36, 0.78),
        upper_lid=rng.triangular(0.15, 0.8, 1.4),
        lower_lid=rng.triangular(0.4, 0.98, 1.35),
        lashes=rng.uniform(0, 1.3),
        roll=rng.normal(-0.03, 0.03),  # in an upright head, the outer corner is a little higher
        gaze=(gaze[0].item(), 0.7 * gaze[1].item()),
        detail=rng.uniform(0.5, 1.3),
        glasses=rng.random() < 0.2,
    )
    if rng.random() < 0.1:  # narrow, or smiling
        person = replace(person, upper_lid=rng.uniform(0.25, 0.7), lower_lid=rng.uniform(0.3, 0.7))
    if rng.random() < 0.02:
        person = replace(person, detail=rng.uniform(0, PLAIN), lashes=0, glasses=False, gaze=(0, 0))
    return person


def drawn_detail(rng: np.random.Generator) -> Scene:
    """Lashes, a corner or a closed lid, as a pyramid's fine levels see them beside a large eye."""
    person, radius, closed = any_person(rng), log_uniform(rng, 50, 160), rng.random() < 0.5
    if closed:
        u, v = rng.uniform(-2.5, 2.5), rng.uniform(-0.8, 1.2)
        radius *= 1.5
    elif rng.random() < 0.5:
        u, v = rng.choice([-1, 1]) * (0.9 + SIZE[0] / 2 / radius), rng.uniform(-1, 1)
    else:
        u, v = rng.uniform(-2, 2), rng.choice([-1, 1]) * (0.7 + SIZE[1] / 2 / radius)
    iris = Circle(SIZE[0] / 2 - u * radius, SIZE[1] / 2 - v * radius, radius)
    light = paint_eye(person, SIZE, iris, float(not closed)).light
    return Scene(expose(light, rng, rng.uniform(0.4, 2.5), rng.uniform(0, 4)), "none")


def drawn_scene(rng: np.random.Generator, radius: float) -> Scene:
    """A central eye, open or blinking, with every label."""
    person = any_person(rng)
    blinks = rng.random() < 0.2 and person.upper_lid < 1.4
    openness = max(0.0, rng.uniform(-0.3, 0.6)) if blinks else 1.0
    iris = Circle(SIZE[0] / 2 + rng.uniform(-4, 4), SIZE[1] / 2 + rng.uniform(-4, 10), radius)
    drawing = paint_eye(person, SIZE, iris, openness)
    light, opening = drawing.light, drawing.opening

    if rng.random() < 0.08:  # stray hair, a caption
        scribble(light, rng)
    if rng.random() < 0.3:  # a sensor's tone curve, which can make a dark iris much darker
        light = np.maximum(light, 0) ** rng.uniform(0.7, 1.7)
    exposure = rng.uniform(0.08, 0.3) if rng.random() < 0.15 else rng.uniform(0.35, 1.1)
    light *= exposure / np.percentile(light[::4, ::4], 80).item()
    masked = rng.random() < 0.03 and not blinks
    if masked:  # ISO/IEC 19794-6's cropped-and-masked type
        blend(light, 200 / 255, np.clip(3 - 4 * drawing.iris, 0, 1))
        blend(light, 128 / 255, 1 - opening)
    if blinks and rng.random() < 0.3:  # a moving lid smears
        light = cv2.blur(light, (1, 1 + 2 * round(radius * rng.uniform(0.03, 0.15))))
    blur = radius * (log_uniform(rng, 0.03, 0.12) if rng.random() < 0.25 else 0.015)
    image = expose(light, rng, blur, noise=rng.uniform(0, 2))

    parts = np.dstack([opening, opening * drawing.iris, opening * drawing.pupil])
    showing, pupil_showing = (
        parts[..., 1].sum() / drawing.iris.sum(),
        parts[..., 2].sum() / drawing.pupil.sum(),
    )
    state: State | None = "closed" if showing < CLOSED_BELOW else "open" if showing > OPEN_ABOVE else None
    contrast = abs(math.log(person.pupil / person.iris))
    shows = (
        False if contrast < 0.1 or pupil_showing < 0.1 else (contrast > 0.3 and pupil_showing > 0.3) or None
    )
    pupil = drawing.eye.pupil if shows is not False else None
    planes = np.asarray(cv2.convertScaleAbs(parts, alpha=255), np.uint8)
    artificial = None if masked or person.detail < PLAIN or state != "open" else False
    return Scene(image, state, iris, pupil, shows, planes, ROLL_ERROR, artificial)
