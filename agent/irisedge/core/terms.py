"""The terms that answers and states are given in, on the command line and over MQTT."""

from enum import StrEnum
from typing import Literal

Sex = Literal["female", "male", "undetermined"]
Spectrum = Literal["nir", "visible", "simulated", "unknown"]
CameraState = Literal["opening", "ok", "closed", "missing", "stalled", "frozen", "failing"]


class Reason(StrEnum):
    """Why an answer is `undetermined`."""

    NO_EYE = "no_eye"
    EYE_CLOSED = "eye_closed"
    OCCLUDED = "occluded"
    BLURRED = "blurred"
    LOW_CONTRAST = "low_contrast"
    IRIS_TOO_SMALL = "iris_too_small"
    IRIS_TOO_LARGE = "iris_too_large"
    ABNORMAL_PUPIL = "abnormal_pupil"
    OUT_OF_FRAME = "out_of_frame"
    MASKED_IMAGE = "masked_image"
    ROTATED = "rotated"
    UNFAMILIAR = "unfamiliar"
    LOW_CONFIDENCE = "low_confidence"
    UNREADABLE = "unreadable"
    MODEL_ERROR = "model_error"
