"""What finding and judging an eye costs on one thread."""

from baseline import describe_baseline, heading, time_each  # isort: skip

import cv2
import numpy as np

from irisedge import locate
from irisedge.core.geometry import Circle
from irisedge.simulator import draw_empty_scene, draw_eye, draw_face, random_person
from irisedge.vision.finder import follow, search
from irisedge.vision.quality import measure
from irisedge_training.localizer.clutter import heap_of_shapes
from real_images import iris_camera_frames

FRAMES = 30
LARGE = (2592, 1944)


def tracked(frame):
    """The eye has moved by a few pixels since the last frame."""
    previous = search(np.roll(frame, 3, axis=1)).eyes
    return lambda: [measure(frame, eye) for eye in follow(frame, previous).eyes]


def cold(frame):
    return lambda: locate(frame)


def main():
    rng, frames = np.random.default_rng(0), iris_camera_frames(FRAMES)
    people = [random_person(rng) for _ in frames]
    small = Circle(200, 300, 20)
    cases = {
        "640x480, cold": map(cold, frames),
        "640x480, tracked": map(tracked, frames),
        "320x240, cold": (cold(cv2.pyrDown(frame)) for frame in frames),
        "2592x1944, cold": (cold(cv2.resize(frame, LARGE)) for frame in frames),
        "2592x1944, tracked": (tracked(cv2.resize(frame, LARGE)) for frame in frames),
        "640x480, iris of radius 20": (cold(draw_eye(person, rng, iris=small)[0]) for person in people),
        "2592x1944, iris of radius 120": (
            cold(np.pad(frame, ((700, 764), (900, 1052)), "edge")) for frame in frames
        ),
        "1280x480, two eyes": (cold(draw_face(person, rng)[0]) for person in people),
        "640x480, closed eye": (cold(draw_eye(person, rng, openness=0)[0]) for person in people),
        "640x480, empty": (cold(draw_empty_scene(rng)) for _ in frames),
        "2592x1944, empty": (cold(draw_empty_scene(rng, LARGE)) for _ in frames),
        "2592x1944, shapes but no eye": (cold(cv2.resize(heap_of_shapes(rng), LARGE)) for _ in frames),
    }
    print(f"{describe_baseline()}\n{f'Median of {FRAMES} frames':<32}{heading()}")
    for name, works in cases.items():
        print(f"{name:<32}{time_each(list(works))}")


if __name__ == "__main__":
    main()
