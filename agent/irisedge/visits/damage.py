"""Tells a frame that packet loss has damaged from one that the person has left."""

import cv2
import numpy as np

from irisedge.core.geometry import Circle, Frame
from irisedge.vision.sampling import square_around

TOP_ROWS = 2
SAME_TOP = 15  # grey levels; a moving face changes the top rows by less
MIN_STREAK_CONTRAST = 4  # grey levels; below this the place is simply empty
STREAKS = 0.5  # the most that pixels vary down a column, over how they vary between columns


def top_of(frame: Frame) -> Frame:
    return frame[:TOP_ROWS].copy()


def is_smeared(frame: Frame, iris: Circle, top_before: Frame) -> bool:
    """H.264 fills the lost end of a keyframe by repeating its last good row, until the next keyframe.

    So the top of the picture is as it was, and from the iris down there are only vertical streaks.
    """
    top = frame[:TOP_ROWS]
    if top.shape != top_before.shape or cv2.norm(top, top_before, cv2.NORM_L1) > SAME_TOP * top.size:
        return False
    below = square_around(frame, iris, 2.5, 16)[8:].astype(np.float32)
    columns = below.mean(axis=0)
    return bool(columns.std() > MIN_STREAK_CONTRAST and (below - columns).std() < STREAKS * columns.std())
