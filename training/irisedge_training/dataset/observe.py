"""What is taken from one row of a manifest: its eye, found and cropped by the agent's own code."""

import hashlib
from dataclasses import dataclass, field

import cv2
import numpy as np

from irisedge.core.errors import IrisEdgeError
from irisedge.core.geometry import Circle, Eye, Frame, Side, distance
from irisedge.core.terms import Reason
from irisedge.model.gates import absence
from irisedge.sources.images import read_images
from irisedge.sources.manifest import Row
from irisedge.vision.crop import Crop, cut, fits
from irisedge.vision.finder import Detections, eye_at
from irisedge.vision.located import EyeView, LocatedFrame, locate_eyes
from irisedge.vision.rubber_sheet import unwrap
from irisedge_training.dataset.augment import Augmentation, augment, mirrored, working_copy

SAME_IRIS = 0.3  # two circles are one iris if centres and radii differ by less than this share of a radius
MASK_SHAPE = (5, 40)


@dataclass(frozen=True)
class CropPlan:
    """What to cut from each image, and how many augmented copies to make."""

    crops: tuple[Crop, ...]
    augmentation: Augmentation = field(default_factory=Augmentation)
    located: bool = True
    seed: int = 0
    baselines: bool = False


@dataclass(frozen=True)
class Observation:
    """What was learned of one eye, apart from its crops."""

    digest: str = ""  # of the pixels, so the same picture is known in any lossless format
    error: str | None = None  # the file could not be read
    reason: Reason | None = None  # why a kiosk would give this image no score, whatever its quality limits
    view: EyeView | None = None  # None where there is no crop to train on
    brightness: float | None = None
    mask: tuple[float, ...] | None = None  # the usable share of each patch of the unwrapped iris
    side: Side | None = None  # known only in a frame of both eyes
    second_eye_of: int | None = None  # the row whose frame this eye shares


def read_row(row: Row) -> Frame:
    """Of a record that holds both eyes, the one that the row names."""
    images = read_images(row.path)
    frame = next((image for image in images if row.eye and image.side == row.eye), images[0]).frame
    iris, pupil, (height, width) = row.iris, row.pupil, frame.shape
    if iris and not (0 <= iris.x <= width and 0 <= iris.y <= height and 2 <= iris.r <= max(height, width)):
        raise IrisEdgeError(
            f"{row.path}: the iris circle on line {row.line} does not suit a {width}x{height} image"
        )
    if iris and pupil and max(pupil.r, distance(pupil, iris)) >= iris.r:
        raise IrisEdgeError(f"{row.path}: the pupil on line {row.line} is not inside the iris")
    return frame


def digest_of(frame: Frame) -> str:
    return hashlib.sha256(repr(frame.shape).encode() + frame.tobytes()).hexdigest()[:32]


def observe_row(row: Row, plan: CropPlan) -> list[tuple[Observation, list[list[Frame]]]]:
    """For each eye that the row stands for. The crops are by copy, and then in the plan's order."""
    try:
        frame = read_row(row)
    except IrisEdgeError as error:
        return [(Observation(error=str(error), reason=Reason.UNREADABLE), [])]
    digest = digest_of(frame)
    eyes, reason = _eyes_to_train_on(frame, row, plan.located)
    return [_observe_eye(frame, digest, eye, reason, plan) for eye in eyes] or [
        (Observation(digest, reason=reason), [])
    ]


def locate_row(frame: Frame, row: Row) -> LocatedFrame:
    """As a kiosk locates it. Of two eyes, a row that names one by its circle or side stands for that one."""
    located = locate_eyes(frame)
    eyes, iris = located.detections.eyes, row.iris
    if len(eyes) < 2 or not (iris or row.eye):
        return located
    named = min(eyes, key=lambda eye: distance(eye.iris, iris) if iris else eye.side != row.eye)
    return LocatedFrame(frame, Detections([named]))


def _observe_eye(
    frame: Frame, digest: str, eye: Eye, reason: Reason | None, plan: CropPlan
) -> tuple[Observation, list[list[Frame]]]:
    if not fits(frame.shape, eye.iris, plan.crops):
        return Observation(digest, reason=reason or Reason.OUT_OF_FRAME), []
    copies, augmentation = [cut(frame, eye, plan.crops)], plan.augmentation
    if augmentation.copies > 1:
        rng = np.random.default_rng([plan.seed, int(digest, 16)])
        scale = max(crop.scale for crop in plan.crops)
        source = working_copy(frame, eye, scale)
        for copy in range(1, augmentation.copies):
            changed = (
                source if copy < augmentation.exact_copies else augment(*source, scale, augmentation, rng)
            )
            copies.append(cut(*(mirrored(*changed) if augmentation.mirrors(copy) else changed), plan.crops))
    brightness, mask = confounders(frame, eye) if plan.baselines else (None, None)
    return Observation(digest, None, reason, EyeView.of(frame, eye), brightness, mask, eye.side), copies


def confounders(frame: Frame, eye: Eye) -> tuple[float, tuple[float, ...]]:
    """What a model could read in place of texture: the crop's brightness, and the shape of the iris mask."""
    [ocular] = cut(frame, eye, [Crop(scale=0.1)])
    usable = unwrap(frame, eye)[1].astype(np.float32)
    patches = cv2.resize(usable, MASK_SHAPE[::-1], interpolation=cv2.INTER_AREA)
    return float(ocular.mean()), tuple(patches.astype(float).round(2).ravel().tolist())


def _eyes_to_train_on(frame: Frame, row: Row, located: bool) -> tuple[list[Eye], Reason | None]:
    """An eye that the localizer misses counts as an error, but its given circle still serves to train on."""
    if row.iris and not located:
        return [eye_at(frame, row.iris, row.pupil)], None
    found = locate_row(frame, row).detections
    if row.iris and not any(_same_iris(eye.iris, row.iris) for eye in found.eyes):
        return [eye_at(frame, row.iris, row.pupil)], absence(found.closed)
    return found.eyes, None if found.eyes else absence(found.closed)


def _same_iris(found: Circle, given: Circle) -> bool:
    return max(distance(found, given), abs(found.r - given.r)) < SAME_IRIS * given.r
