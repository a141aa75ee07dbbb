"""The rows of the preview's table: the model's gates, the exposure and the focus, each with its limits."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from irisedge.core.geometry import Circle, Frame
from irisedge.model.gates import GateCheck
from irisedge.vision.quality import SIZE, sharpness

# Advice, not gates. Ordinary images, visible and infrared, have a brightness over 70 and under 20% clipped.
MIN_BRIGHTNESS = 50
MAX_CLIPPED = 0.25
MIN_FOCUS = 0.45  # sharpness; 95% of such images have over 0.47, while a model's own limit may be far lower
CLIPPED_LEVEL = 250
EXPOSED_RADII = 1.8  # around the iris


@dataclass(frozen=True)
class Exposure:
    brightness: float  # the grey level that a tenth of the pixels exceed
    clipped: float  # the share of pixels that are white

    @property
    def is_too_dark(self) -> bool:
        return self.brightness < MIN_BRIGHTNESS

    @property
    def is_too_bright(self) -> bool:
        return self.clipped > MAX_CLIPPED


@dataclass(frozen=True)
class MeasureRow:
    """One measure, as the page shows it."""

    name: str
    value: str
    limit: str
    passes: bool


def measure_exposure(frame: Frame, iris: Circle | None) -> Exposure:
    """Around the iris, since the room behind may be any shade. Without one, over the whole frame."""
    if iris:
        reach = EXPOSED_RADII * iris.r
        rows, columns = (slice(max(0, int(at - reach)), max(1, int(at + reach))) for at in (iris.y, iris.x))
        frame = frame[rows, columns]
    return Exposure(float(np.percentile(frame, 90)), float(np.mean(frame >= CLIPPED_LEVEL)))


def scene_sharpness(frame: Frame) -> float:
    """Something to focus by while the picture is too blurred for an eye to be found."""
    return sharpness(np.asarray(cv2.resize(frame, (2 * SIZE, 2 * SIZE), interpolation=cv2.INTER_AREA)))


def exposure_rows(exposure: Exposure) -> list[MeasureRow]:
    brightness, clipped = f"{exposure.brightness:.0f}", f"{exposure.clipped:.0%}"
    return [
        MeasureRow("brightness", brightness, f"≥ {MIN_BRIGHTNESS}", not exposure.is_too_dark),
        MeasureRow("clipped to white", clipped, f"≤ {MAX_CLIPPED:.0%}", not exposure.is_too_bright),
    ]


def focus_row(eye_sharpness: float) -> MeasureRow:
    return MeasureRow("focus", f"{eye_sharpness:.2f}", f"≥ {MIN_FOCUS}", eye_sharpness >= MIN_FOCUS)


def gate_row(check: GateCheck) -> MeasureRow:
    low, high = f"{round(check.low, 2):g}", f"{round(check.high, 2):g}"
    limit = (
        f"≤ {high}" if math.isinf(check.low) else f"≥ {low}" if math.isinf(check.high) else f"{low} to {high}"
    )
    value = f"{check.value:.{0 if abs(check.value) >= 20 else 2}f}"
    if isinstance(check.value, bool):
        value, limit = "yes" if check.value else "no", "no"
    return MeasureRow(check.measure.replace("_", " "), value, limit, check.passes)
