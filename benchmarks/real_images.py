"""Real images are other people's work, and not in the repository. `IRIS_TEST_DATA` names their folder."""

import os
import sys
from pathlib import Path

from irisedge import read_image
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


def iris_camera_frames():
    """640x480 frames to time: real ones, or else drawn ones."""
    if has_real("iris-cameras", otherwise="drawn eyes are timed instead"):
        return [read_image(DATA / "iris-cameras/images" / name) for name in IRIS_CAMERA_FRAMES]
    return [drawn_frame(seed=seed) for seed in range(len(IRIS_CAMERA_FRAMES))]
