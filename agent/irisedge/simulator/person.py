"""What stays the same through a visit. Lengths are in iris radii, and shades run from 0 to 1."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, slots=True)
class Person:
    """The traits of one drawn eye."""

    seed: int  # decides every detail that has no field: textures, creases, each lash, the lamps
    skin: float
    sclera: float
    iris: float
    pupil: float
    dilation: float  # the pupil's radius
    upper_lid: float  # from the iris centre, when the eye is open
    lower_lid: float
    lashes: float  # 0 for none, 1 for heavy
    roll: float = 0.0  # radians
    gaze: tuple[float, float] = (0.0, 0.0)  # radians off the camera's axis, across and down
    detail: float = 1.0  # the strength of texture and shading; 0 is a flat diagram
    glasses: bool = False


def random_person(rng: np.random.Generator) -> Person:
    """Someone who looks into a near-infrared iris camera."""
    sclera = rng.uniform(0.5, 0.9)
    iris = sclera * rng.uniform(0.35, 0.75)
    return Person(
        seed=int(rng.integers(2**63)),
        skin=rng.uniform(0.5, 0.9),
        sclera=sclera,
        iris=iris,
        pupil=iris * rng.uniform(0.05, 0.35),
        dilation=rng.uniform(0.25, 0.55),
        upper_lid=rng.uniform(0.7, 1.1),
        lower_lid=rng.uniform(0.85, 1.15),
        lashes=rng.uniform(0.2, 0.8),
        roll=rng.normal(0, 0.06),
        gaze=(rng.normal(0, 0.06), rng.normal(0, 0.04)),
        glasses=rng.random() < 0.15,
    )
