"""Copies of an image as another camera, and a less exact localizer, might have given it."""

import math
from dataclasses import replace

import cv2
import numpy as np
from pydantic import Field

from irisedge.core.geometry import Circle, Eye, Frame, Opening
from irisedge.model.card import CardSection
from irisedge.vision.crop import IRIS_RADIUS
from irisedge_training.arrays import Matrix, Scores
from irisedge_training.dataset.infrared import as_infrared

SURROUNDINGS = 3.5  # in iris radii: more than any crop takes
BLUR_SIGMA = 0.8  # in pixels of the finest crop
MIN_GAIN = 0.7
EDGE = 2.5  # iris radii
MIN_FIELD = 1.3  # iris radii from its centre, which no framing cuts into
# What a narrow copy shows above, left of, below and right of the iris's centre, in its radii.
NARROWEST, WIDEST = np.array([1.1, 1.4, 1.1, 1.4]), np.array([2.3, 2.6, 2.1, 2.6])


class Augmentation(CardSection):
    """How much the copies of an image differ from it. The first are itself and its mirror image."""

    copies: int = Field(1, ge=1, le=32)
    mirror: bool = True
    blur: float = Field(1.0, ge=0, le=2)  # 1 reaches from a blur of a crop's pixel to as much sharpening
    noise: float = Field(3.0, ge=0, le=50)  # the largest sigma, in grey levels
    gamma: float = Field(0.25, ge=0, le=1)  # the sigma of its logarithm
    shading: float = Field(0.2, ge=0, le=0.5)  # the sigma of the light's change from iris to crop edge
    roll: float = Field(4.0, ge=0, le=30)  # the sigma of the head's tilt, in degrees
    tilt: float = Field(0.0, ge=0, le=30)  # the sigma of a further tilt, which a levelled crop undoes
    localization: float = Field(0.05, ge=0, le=0.3)  # the sigma of the circle's error, in iris radii
    framing: float = Field(0.5, ge=0, le=2)  # the most that is cut from each side of the frame, in iris radii
    narrow: float = Field(0.0, ge=0, le=1)  # the share of copies that are cut as an iris camera frames an eye
    infrared: float = Field(0.0, ge=0, le=1)  # the share of copies that are repainted to look near-infrared

    weight: float = Field(1.0, ge=0.01, le=1)  # of a changed copy in an SVM, against the image itself

    @property
    def exact_copies(self) -> int:
        return 2 if self.mirror else 1

    def copy_weights(self, copies: int) -> Scores:
        return np.where(np.arange(copies) < self.exact_copies, 1, self.weight)

    def mirrors(self, copy: int) -> bool:
        return self.mirror and copy % 2 == 1


def working_copy(frame: Frame, eye: Eye, scale: float) -> tuple[Frame, Eye]:
    """The eye's surroundings, at no more than twice the resolution of a crop of this scale."""
    reach = SURROUNDINGS * eye.iris.r
    left, top = (max(int(centre - reach), 0) for centre in (eye.iris.x, eye.iris.y))
    frame = frame[top : int(eye.iris.y + reach) + 1, left : int(eye.iris.x + reach) + 1]
    eye = _moved(eye, -left, -top)
    while eye.iris.r >= 2 * IRIS_RADIUS * scale:
        frame, eye = np.asarray(cv2.pyrDown(frame), np.uint8), _moved(eye, 0, 0, 0.5)
    return frame, eye


def augment(
    frame: Frame, eye: Eye, scale: float, augmentation: Augmentation, rng: np.random.Generator
) -> tuple[Frame, Eye]:
    """One random copy of the frame, with the eye moved to match."""
    radius, light = eye.iris.r, frame * np.float32(1 / 255)
    if rng.random() < augmentation.infrared:
        light = as_infrared(light, eye, rng)
    # The eye's roll takes in only the known part, so to a levelled crop the rest is an error in measuring it.
    known, unknown = rng.normal(0, [augmentation.tilt, augmentation.roll]).tolist()
    eye = replace(eye, roll=eye.roll - known)
    turn = cv2.getRotationMatrix2D((eye.iris.x, eye.iris.y), known + unknown, 1)
    tilted = cv2.warpAffine(light, turn, frame.shape[::-1], None, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE)
    frame = _expose(np.asarray(tilted), eye.iris, scale, augmentation, rng)

    top, left, bottom, right = _field_of_view(frame.shape, eye.iris, augmentation, rng)
    frame = frame[top:bottom, left:right]
    error_x, error_y, error_r = rng.normal(0, augmentation.localization, 3).tolist()
    eye = _moved(eye, error_x * radius - left, error_y * radius - top)
    return frame, replace(eye, iris=replace(eye.iris, r=radius * math.exp(error_r)))


def mirrored(frame: Frame, eye: Eye) -> tuple[Frame, Eye]:
    return np.ascontiguousarray(frame[:, ::-1]), _moved(eye, frame.shape[1] - 1, 0, -1)


def _expose(
    light: Matrix, iris: Circle, scale: float, augmentation: Augmentation, rng: np.random.Generator
) -> Frame:
    """Another lamp, lens and sensor. Light from one side may burn that side out."""
    y, x = np.indices(light.shape, np.float32)
    across, down = (rng.normal(0, augmentation.shading, 2) / (EDGE * iris.r)).tolist()
    light = light * np.exp(across * (x - iris.x) + down * (y - iris.y))
    detail = light - cv2.GaussianBlur(light, (0, 0), BLUR_SIGMA * iris.r / (IRIS_RADIUS * scale))
    light = np.clip(light + rng.uniform(-augmentation.blur, augmentation.blur) * detail, 0, 1)
    light = light ** math.exp(rng.normal(0, augmentation.gamma)) * (255 * rng.uniform(MIN_GAIN, 1))
    light += rng.standard_normal(light.shape, np.float32) * rng.uniform(0, augmentation.noise)
    return np.asarray(np.rint(np.clip(light, 0, 255)), np.uint8)


def _field_of_view(
    shape: tuple[int, ...], iris: Circle, augmentation: Augmentation, rng: np.random.Generator
) -> list[int]:
    """The top, left, bottom and right of what is kept."""
    shown = np.array([iris.y, iris.x, shape[0] - iris.y, shape[1] - iris.x]) / iris.r
    if rng.random() < augmentation.narrow:
        width = np.maximum(rng.random() + rng.uniform(-0.25, 0.25, 4), 0)
        kept = NARROWEST + width * (WIDEST - NARROWEST)
    else:
        kept = np.maximum(shown - rng.uniform(0, augmentation.framing, 4) * (rng.random(4) < 0.5), MIN_FIELD)
    top, left, bottom, right = (np.maximum(shown - kept, 0) * iris.r).astype(int).tolist()
    return [top, left, shape[0] - bottom, shape[1] - right]


def _moved(eye: Eye, right: float, down: float, zoom: float = 1) -> Eye:
    """A negative zoom mirrors."""

    def move(circle: Circle) -> Circle:
        return Circle(circle.x * zoom + right, circle.y * abs(zoom) + down, circle.r * abs(zoom))

    lids = eye.opening and Opening(
        move(eye.opening.window), eye.opening.logits[:, :: -1 if zoom < 0 else 1].copy()
    )
    return replace(
        eye,
        iris=move(eye.iris),
        pupil=eye.pupil and move(eye.pupil),
        opening=lids,
        roll=-eye.roll if zoom < 0 else eye.roll,
    )
