"""A V4L2 camera: finding it, setting it up, and turning its buffers into frames."""

import contextlib
import errno
import logging
import time
from collections.abc import Generator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from irisedge.core.errors import IrisEdgeError
from irisedge.core.geometry import Frame
from irisedge.core.grey import GreyConverter
from irisedge.core.logs import ThrottledWarning
from irisedge.settings import SourceSettings
from irisedge.sources.decode import decode
from irisedge.sources.live import STALE_S, CameraMissingError, RawFrame
from irisedge.sources.v4l2 import CaptureDevice, FilledBuffer, Layout

warn = ThrottledWarning(logging.getLogger(__name__))


class PixelPacking(NamedTuple):
    """Where a format keeps its brightness. A row is groups of `group_bytes`, each with the bytes `taken`."""

    fourccs: tuple[str, ...]
    group_bytes: int = 1
    taken: slice = slice(0, 1)
    is_16_bit: bool = False
    depth: int | None = None


def _deep(fourcc: str, depth: int | None) -> PixelPacking:
    return PixelPacking((fourcc,), 2, slice(0, 2), True, depth)


# In order of preference. Of a planar format only the first plane, the luma, is read.
FORMATS = {
    "GREY": PixelPacking(("GREY",)),
    "YUYV": PixelPacking(("YUYV",), 2),
    "MJPEG": PixelPacking(("MJPG", "JPEG")),
    "Y10": _deep("Y10 ", 10),
    "Y16": _deep("Y16 ", None),
    "Y12": _deep("Y12 ", 12),
    "Y14": _deep("Y14 ", 14),
    "Y10P": PixelPacking(("Y10P",), 5, slice(0, 4)),  # four pixels' high bytes, then their low bits
    "UYVY": PixelPacking(("UYVY",), 2, slice(1, 2)),
    "NV12": PixelPacking(("NV12", "NM12")),
    "YU12": PixelPacking(("YU12", "YM12")),
}
# For each setting: the control and value that switch its automatic off, then the controls that may set it.
CONTROLS = {
    "exposure": ((0x009A_0901, 1), (0x009A_0902, 0x0098_0911)),  # EXPOSURE_AUTO; EXPOSURE_ABSOLUTE, EXPOSURE
    "gain": ((0x0098_0912, 0), (0x0098_0913, 0x009E_0903)),  # AUTOGAIN; GAIN, ANALOGUE_GAIN
}
STABLE_NAMES = (Path("/dev/v4l/by-id"), Path("/dev/v4l/by-path"))
FIRST_FRAME_S = 3  # at least; a sensor takes a moment to start
RETRY_S = 0.005
FAULTS = {
    errno.EACCES: "permission denied; add this user to the group `video`",
    errno.EBUSY: "another program is using it",
    errno.ENOTTY: "it is not a video capture device",
}


class V4L2Camera:
    def __init__(self, path: Path, stable_names: tuple[Path, ...] = STABLE_NAMES) -> None:
        self._path, self._stable_names = path, stable_names

    def node(self) -> Path:
        """Once the camera has been seen, it is followed by its lasting name, whatever number it gets."""
        node = self._path.resolve()
        if not node.exists():
            raise CameraMissingError("it is not plugged in")
        if not self._path.is_symlink():
            links = (link for folder in self._stable_names for link in sorted(folder.glob("*")))
            self._path = next((link for link in links if link.resolve() == node), self._path)
        return node

    def frames(self, settings: SourceSettings) -> Generator[RawFrame]:
        """Ends when no frame has come for `stall_s`."""
        try:
            with contextlib.closing(CaptureDevice(self.node())) as device:
                if not device.can_capture():
                    raise IrisEdgeError(FAULTS[errno.ENOTTY])
                name, layout = _negotiate(device, settings)
                _set_controls(device, settings)
                device.start()
                yield from _read(device, _Unpacker(name, layout, settings.bit_depth), settings.stall_s)
        except OSError as error:
            if error.errno in (errno.ENODEV, errno.ENXIO, errno.ENOENT):
                raise CameraMissingError("it was unplugged") from None
            raise IrisEdgeError(FAULTS.get(error.errno or 0, error.strerror)) from None


def _negotiate(device: CaptureDevice, settings: SourceSettings) -> tuple[str, Layout]:
    wanted = list(FORMATS) if settings.pixel_format == "auto" else [settings.pixel_format]
    size = (settings.width, settings.height) if settings.width and settings.height else None
    for name in wanted:
        for fourcc in FORMATS[name].fourccs:
            layout = device.ask_for(fourcc, size)
            if layout.fourcc == fourcc and size in (None, (layout.width, layout.height)):
                return name, layout
    at_size = f" at {settings.width}x{settings.height}" if size else ""
    raise IrisEdgeError(f"it does not offer {' or '.join(wanted)}{at_size}; see v4l2-ctl --list-formats-ext")


def _set_controls(device: CaptureDevice, settings: SourceSettings) -> None:
    """A value that the camera refuses is only a warning, since its pictures may be usable all the same."""
    for name, (manual, controls) in CONTROLS.items():
        if (value := getattr(settings, name)) is None:
            continue
        device.set_control(*manual)
        results = (device.set_control(control, value) for control in controls)
        taken = next((result for result in results if result is not None), None)
        if taken != value:
            outcome = "does not take it" if taken is None else f"uses {taken}"
            warn(f"{name} is set to {value}, but the camera {outcome}; see v4l2-ctl --list-ctrls")


def _read(device: CaptureDevice, unpack: _Unpacker, stall_s: float) -> Generator[RawFrame]:
    started = time.monotonic()
    deadline = started + max(stall_s, FIRST_FRAME_S)
    while (left_s := deadline - time.monotonic()) > 0:
        was_queued = device.has_frame(0)
        if not (was_queued or device.has_frame(left_s)):
            return
        try:
            with device.next_buffer() as buffer:
                now = time.monotonic()
                deadline = now + stall_s
                # Some drivers' stamps are wrong. A frame that had to be waited for cannot be stale.
                earliest = started if was_queued else now - STALE_S
                captured = buffer.time if buffer.time and earliest < buffer.time <= now else now
                yield RawFrame(captured, partial(unpack, buffer))
        except OSError as error:
            if error.errno not in (errno.EAGAIN, errno.EIO):  # EIO is a frame lost in transfer
                raise
            time.sleep(RETRY_S)


class _Unpacker:
    def __init__(self, name: str, layout: Layout, bit_depth: int | None) -> None:
        self._name, self._packing, self._layout = name, FORMATS[name], layout
        self._to_grey = GreyConverter(bit_depth or self._packing.depth)

    def __call__(self, buffer: FilledBuffer) -> Frame:
        if buffer.is_damaged:
            raise IrisEdgeError("the driver marks it as damaged")
        data = buffer.memory[buffer.start : buffer.end]
        if self._name == "MJPEG":
            return decode(data)
        (width, height, _, stride), packing = self._layout, self._packing
        pixels_a_group = (packing.taken.stop - packing.taken.start) // (1 + packing.is_16_bit)
        groups = -(-width // pixels_a_group)
        row_bytes = groups * packing.group_bytes
        stride = max(stride, row_bytes)
        if len(data) < (height - 1) * stride + row_bytes:
            raise IrisEdgeError("it is cut short")
        shape, strides = (height, groups, packing.group_bytes), (stride, packing.group_bytes, 1)
        rows = (
            np.ndarray(shape, np.uint8, data, strides=strides)[..., packing.taken].copy().reshape(height, -1)
        )
        return self._to_grey((rows.view("<u2") if packing.is_16_bit else rows)[:, :width])
