"""What finding and judging an eye costs on one thread."""

from baseline import describe_baseline, heading, time_repeated  # isort: skip

import cv2
import numpy as np

from irisedge import locate
from irisedge.core.geometry import Circle
from irisedge.simulator import draw_empty_scene, draw_eye, draw_face, random_person
from irisedge.vision.finder import follow, search
from irisedge.vision.quality import measure
from real_images import iris_camera_frames


def tracked(frame):
    """The eye has moved by a few pixels since the last frame."""
    previous = search(np.roll(frame, 3, axis=1)).eyes
    return lambda: [measure(frame, eye) for eye in follow(frame, previous).eyes]


def tracked_circles(frame):
    previous = search(np.roll(frame, 3, axis=1)).eyes
    return lambda: follow(frame, previous).eyes


def cold(frame):
    return lambda: locate(frame)


def main():
    rng = np.random.default_rng(0)
    person = random_person(rng)
    frame = iris_camera_frames()[0]
    large = cv2.resize(frame, (2592, 1944))
    cases = {
        "640x480, cold": cold(frame),
        "640x480, tracked": tracked(frame),
        "640x480, tracked, no quality": tracked_circles(frame),
        "320x240, cold": cold(cv2.resize(frame, (320, 240), interpolation=cv2.INTER_AREA)),
        "2592x1944, cold": cold(large),
        "2592x1944, tracked": tracked(large),
        "640x480, iris of radius 20": cold(draw_eye(person, rng, iris=Circle(200, 300, 20))[0]),
        "2592x1944, iris of radius 120": cold(np.pad(frame, ((700, 764), (900, 1052)), mode="edge")),
        "1280x480, two eyes": cold(draw_face(person, rng)[0]),
        "640x480, closed eye": cold(draw_eye(person, rng, openness=0)[0]),
        "640x480, no eye": cold(draw_empty_scene(rng)),
        "2592x1944, no eye": cold(draw_empty_scene(rng, (2592, 1944))),
    }
    print(f"{describe_baseline()}\n{'Frame':<32}{heading()}")
    for name, work in cases.items():
        print(f"{name:<32}{time_repeated(work)}")


if __name__ == "__main__":
    main()
