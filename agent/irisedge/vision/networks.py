"""The localizer's two networks, and what they are fed. irisedge_training.localizer trains them."""

from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import onnxruntime
from numpy.typing import NDArray

from irisedge.core.geometry import Frame

# The detector answers once for each cell of an image of any size.
CELL = 8
DETECTED_RADII = (3.2, 14.0)
# The refiner sees the square within REACH iris radii of a guess.
PATCH = 64
REACH = 2.0
OPENING = 16  # cells a side in its map of the gap between the lids
ROLLS = np.arange(-180, 180, 10, dtype=np.float32)  # the bins that it sorts an eye's roll into, in degrees

# A square root keeps a glint from drowning out a dim eye, without a logarithm's noise in the pupil.
ROOTS = np.sqrt(np.arange(256, dtype=np.float32) + 2)
RANKS = np.linspace(-1.7, 1.7, 256, dtype=np.float32)


def detector_input(image: Frame) -> NDArray[Any]:
    """Contrast relative to the neighbourhood, so that nothing depends on the rest of the frame."""
    roots = cv2.LUT(image, ROOTS)
    detail = roots - cv2.blur(roots, (21, 21))
    spread = cv2.blur(np.abs(detail), (21, 21))
    return cv2.divide(detail, spread + 0.05)[None]


def refiner_input(patch: Frame) -> NDArray[Any]:
    """The patch twice: standardised, and as ranks, which no gamma or gain changes."""
    roots = cv2.LUT(patch, ROOTS)
    mean, spread = (value.item() for value in cv2.meanStdDev(roots))
    planes = np.empty((2, *patch.shape), np.float32)
    np.multiply(roots - mean, 1 / (spread + 0.05), out=planes[0])
    cv2.LUT(cv2.equalizeHist(patch), RANKS, planes[1])
    return planes


def session_options() -> Any:
    """One thread, and no memory held beyond the weights. Every graph in the agent runs so."""
    options = onnxruntime.SessionOptions()
    # With one thread there is no pool, and so no worker that spins between frames.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    # Each session would keep its own scratch memory, where malloc lets them all share one.
    options.enable_cpu_mem_arena = options.enable_mem_pattern = False
    return options


@cache
def session(name: str) -> Any:
    """One network, loaded on first use, to run on one thread."""
    options = session_options()
    weights = Path(__file__).with_name("weights") / f"{name}.onnx"  # given bytes, a session keeps them
    return onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])


def run(name: str, planes: NDArray[Any]) -> list[NDArray[np.float32]]:
    """The outputs of the network `name` for one image."""
    return [output[0] for output in session(name).run(None, {"planes": planes[None]})]
