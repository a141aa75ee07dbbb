"""What the preview makes of one frame: the model's verdict, the one thing to do next, and what to outline."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from irisedge.cli.live_view import hint
from irisedge.cli.preview.measures import (
    MIN_BRIGHTNESS,
    MIN_FOCUS,
    MeasureRow,
    exposure_rows,
    focus_row,
    gate_row,
    measure_exposure,
    scene_sharpness,
)
from irisedge.core.geometry import Circle, Frame
from irisedge.core.terms import Reason
from irisedge.model.gates import absence
from irisedge.model.predictor import Predictor
from irisedge.settings import SourceSettings
from irisedge.vision.crop import IRIS_RADIUS, fits, needed_reach
from irisedge.vision.located import locate_eyes
from irisedge.vision.roll import upright_rotation

TOO_DARK = "Too dark: check the illuminator and the lens cap, or raise the exposure"
TOO_BRIGHT = "Overexposed: lower the exposure or the gain, or dim the illuminator"
DIM_AND_EMPTY = "No eye in view: look into the camera. If it stays dark, check the illuminator"
BLACK = 15
SOFT = "Soft focus: turn the lens until the focus bar peaks"
SOFT_OF_PEAK = 0.8
HINTS_BY_MEASURE = {  # where the gate says more than its reason does
    "glare": "Glare on the iris: take off glasses, or angle the illuminator",
    "distorted": "The picture is stretched: check the frame's width and height, and face the camera",
    "artificial": "This does not look like a real eye",
}
PLACEMENT = (Reason.OUT_OF_FRAME, Reason.IRIS_TOO_SMALL, Reason.IRIS_TOO_LARGE)


class Advice(NamedTuple):
    """`warn` is for a view that the model takes, but that could be better."""

    tone: Literal["good", "warn", "bad"]
    text: str


@dataclass(frozen=True)
class Box:
    x: float
    y: float
    width: float
    height: float


class Assessment:
    """Of a frame with two eyes, it follows one that the model takes. It never shows the model's answer."""

    def __init__(self, frame: Frame, model: Predictor, settings: SourceSettings) -> None:
        self.located = locate_eyes(frame)
        self.gates, self._settings = model.card.gates, settings
        eye = min(model.score(self.located).eyes, key=lambda eye: eye.reason is not None, default=None)
        self.view = eye.view if eye else None
        self.reason = eye.reason if eye else absence(self.located.detections.closed)
        self.exposure = measure_exposure(frame, self.view.iris if self.view else None)
        self.sharpness = self.view.quality.sharpness if self.view else scene_sharpness(frame)

    def advice(self, peak_sharpness: float) -> Advice:
        """Exposure comes first, since a bad one upsets every other measure."""
        if not self.view and BLACK <= self.exposure.brightness < MIN_BRIGHTNESS:
            return Advice("bad", DIM_AND_EMPTY)  # as an infrared camera is when nobody is within its light
        if self.exposure.is_too_dark or self.exposure.is_too_bright:
            return Advice(
                "bad" if self.reason else "warn", TOO_DARK if self.exposure.is_too_dark else TOO_BRIGHT
            )
        if self.reason:
            return Advice("bad", self._remedy(self.reason))
        sharp_enough = max(MIN_FOCUS, SOFT_OF_PEAK * peak_sharpness)
        return Advice("warn", SOFT) if self.sharpness < sharp_enough else Advice("good", hint(None))

    def rows(self) -> list[MeasureRow]:
        rows = exposure_rows(self.exposure)
        if self.view:
            rows += [focus_row(self.sharpness), *map(gate_row, self.gates.checks(self.view))]
        return rows

    def needed_region(self) -> Box | None:
        """What the model needs to see around the eye that was found."""
        if not self.view:
            return None
        iris = self.view.iris
        above, below, sideways = (side * iris.r / IRIS_RADIUS for side in needed_reach(self.gates.crops))
        return Box(iris.x - sideways, iris.y - above, 2 * sideways, above + below)

    def guide(self) -> Circle | None:
        """Where an iris should be, shown while it is not there."""
        return self._largest_iris if not self.view or self.reason in PLACEMENT else None

    @cached_property
    def _largest_iris(self) -> Circle:
        """The largest whose region lies wholly in the frame."""
        (height, width), (above, below, sideways) = self.located.frame.shape, needed_reach(self.gates.crops)
        scale = min(width / (2 * sideways), height / (above + below))
        return Circle(width / 2, (height + scale * (above - below)) / 2, scale * IRIS_RADIUS)

    def _remedy(self, reason: Reason) -> str:
        if self.view and reason == Reason.OUT_OF_FRAME:
            centred = Circle(self._largest_iris.x, self._largest_iris.y, self.view.iris.r)
            if not fits(self.view.frame_shape, centred, self.gates.crops):
                return hint(Reason.IRIS_TOO_LARGE)
        if self.view and reason == Reason.ROTATED:
            rotate = upright_rotation(self.view.quality.roll, self._settings.rotate, self._settings.mirror)
            if rotate is None:
                return "The eye is tilted: level the camera, or hold your head upright"
            return f"The camera is turned: set rotate = {rotate}"
        checks = self.gates.checks(self.view) if self.view else ()
        failing = next((check.measure for check in checks if not check.passes), "")
        return HINTS_BY_MEASURE.get(failing) or hint(reason)
