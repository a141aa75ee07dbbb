"""Drawn near-infrared eyes with known circles. They test geometry and plumbing, and have no sex."""

from irisedge.simulator.frames import draw_empty_scene, draw_eye, draw_face
from irisedge.simulator.person import Person, random_person

__all__ = ["Person", "draw_empty_scene", "draw_eye", "draw_face", "random_person"]
