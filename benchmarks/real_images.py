"""Real images are other people's work, and not in the repository. `IRIS_TEST_DATA` names their folder."""

import itertools
import os
import sys
from pathlib import Path

import cv2
import numpy as np

from irisedge import locate, read_image
from irisedge.cli.bench import drawn_frame

SETTING = "IRIS_TEST_DATA"
DATA = Path(os.environ[SETTING]) if os.environ.get(SETTING) else None
IRIS_CAMERA_FRAMES = ("nist_2eyes_0.png", "nist_2eyes_1.png", "worldcoin_test.png")


def has_real(*sets, otherwise):
    """Whether all these data sets are there. If not, prints one line that ends with `otherwise`."""
    missing = [name for name in sets if not (DATA and (DATA / name).is_dir())]
    if missing:
        print(f"{SETTING} names no folder with the real images of {', '.join(missing)}: {otherwise}.")
    return not missing


def require_real(*sets):
    """Ends a benchmark that has nothing to measure without these data sets."""
    if not has_real(*sets, otherwise="nothing was measured"):
        sys.exit()


def iris_camera_frames(count=60):
    """Different 640x480 frames to time: real infrared eyes as an iris camera frames them, or drawn ones."""
    if not has_real("iris-cameras", "mrgaze", otherwise="drawn eyes are timed instead"):
        return [drawn_frame(seed=seed) for seed in range(count)]
    rng = np.random.default_rng(0)
    tracker_frames = sorted((DATA / "mrgaze/images").iterdir())
    paths = [DATA / "iris-cameras/images" / name for name in IRIS_CAMERA_FRAMES]
    paths += [tracker_frames[index] for index in rng.permutation(len(tracker_frames))]
    found = ((image, locate(image)) for image in map(read_image, paths))
    usable = (reframed(image, location.iris, rng) for image, location in found if location.reason is None)
    return list(itertools.islice(usable, count))


def reframed(image, iris, rng):
    """The eye near the middle of a 640x480 frame, with an iris radius of 100 to 130 pixels."""
    zoom, (x, y) = rng.uniform(100, 130) / iris.r, rng.normal((320, 250), 15)
    matrix = np.array([[zoom, 0, x - zoom * iris.x], [0, zoom, y - zoom * iris.y]])
    return cv2.warpAffine(image, matrix, (640, 480), None, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE)
