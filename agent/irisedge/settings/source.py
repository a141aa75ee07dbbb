"""Where frames come from, and how they are read."""

import re
from enum import IntEnum
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    field_validator,
    model_validator,
)

from irisedge.settings.section import Section, Text

PixelFormat = Literal[
    "auto", "GREY", "YUYV", "MJPEG", "Y10", "Y16", "Y12", "Y14", "Y10P", "UYVY", "NV12", "YU12"
]


class Rotation(IntEnum):
    NONE = 0
    QUARTER = 90
    HALF = 180
    THREE_QUARTERS = 270


def _pixel_format(value: object) -> object:
    return value.upper().replace("AUTO", "auto").replace("MJPG", "MJPEG") if isinstance(value, str) else value


class SourceSettings(Section):
    """The camera, film or folder, and how its pixels are read."""

    source: Text | None = Field(
        None,
        repr=False,
        description="A V4L2 device, a stream or snapshot URL, a video, an image, a folder, or `simulator`.",
    )
    width: int | None = Field(None, ge=16, le=10_000, description="Frame width to ask a V4L2 camera for.")
    height: int | None = Field(None, ge=16, le=10_000, description="Frame height to ask a V4L2 camera for.")
    pixel_format: Annotated[PixelFormat, BeforeValidator(_pixel_format)] = Field(
        "auto",
        description="GREY, YUYV, MJPEG, Y10, Y16, Y12, Y14, Y10P, UYVY, NV12 or YU12; "
        "`auto` takes the first of these that the camera has.",
    )
    exposure: int | None = Field(
        None, ge=0, lt=2**31, description="A V4L2 camera's fixed exposure, in its own units (USB: 0.1 ms)."
    )
    gain: int | None = Field(
        None, ge=0, lt=2**31, description="A V4L2 camera's fixed gain, in its own units."
    )
    bit_depth: int | None = Field(
        None, ge=8, le=16, description="Bits in use of 16-bit pixels. Unset, the pictures show it."
    )
    rotate: Rotation = Field(Rotation.NONE, description="Degrees clockwise: 0, 90, 180 or 270.")
    mirror: bool = Field(False, description="Flip left and right, after rotating.")
    camera_ca: Path | None = Field(
        None, description="PEM file that vouches for an https or rtsps camera, in place of the system's CAs."
    )
    stall_s: float = Field(
        5, gt=0, le=600, description="Seconds without a new picture before a camera is reopened."
    )
    leave_s: float = Field(0.45, gt=0, le=60, description="Seconds without an eye that end a visit.")

    watch: bool = Field(False, description="Keep following a folder, and take each file once.")
    pair_pattern: re.Pattern[str] | None = Field(
        None, description="Regular expression for file names, with the groups `capture`, `eye` or `request`."
    )
    pair_wait_s: float = Field(3, ge=0, le=600, description="Seconds to wait for a capture's other eye.")
    delete_after: bool = Field(False, description="Delete a folder's file once its prediction is recorded.")

    @field_validator("pair_pattern")
    @classmethod
    def _has_known_groups(cls, pattern: re.Pattern[str] | None) -> re.Pattern[str] | None:
        groups = set(pattern.groupindex) if pattern else {"capture"}
        if not groups & {"capture", "request"} or groups - {"capture", "eye", "request"}:
            raise ValueError("needs a group (?P<capture>...) or (?P<request>...), and may have (?P<eye>...)")
        return pattern

    @model_validator(mode="after")
    def _has_whole_size(self) -> Self:
        if (self.width is None) != (self.height is None):
            raise ValueError("set both width and height, or neither")
        return self
