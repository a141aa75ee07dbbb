"""Opening a V4L2 camera or a network stream, and turning what it delivers into frames."""

import contextlib
import os
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import cv2
from numpy.typing import NDArray

from irisedge.core.errors import IrisEdgeError
from irisedge.core.geometry import Frame
from irisedge.core.grey import depth_of, to_grey
from irisedge.settings import SourceSettings
from irisedge.sources.decode import decode

# In order of preference. Left alone, OpenCV would try colour first and GREY last.
FOURCCS = {"GREY": "GREY", "YUYV": "YUYV", "MJPEG": "MJPG", "Y10": "Y10 ", "Y16": "Y16 "}
STABLE_NAMES = (Path("/dev/v4l/by-id"), Path("/dev/v4l/by-path"))


class CameraMissingError(IrisEdgeError):
    pass


class RawFrames:
    """Converts one camera's buffers, as OpenCV hands them over with its own conversion off."""

    def __init__(self, pixel_format: str) -> None:
        self._format = pixel_format
        self._depth = 10 if pixel_format == "Y10" else 8

    def __call__(self, raw: NDArray[Any]) -> Frame:
        if self._format == "MJPEG":
            return decode(raw.tobytes())
        if self._format == "Y16":  # the depth only rises, so that a dark frame stays dark
            self._depth = max(self._depth, depth_of(raw))
        return to_grey(raw, self._depth)


class V4L2Device:
    def __init__(
        self, path: Path, settings: SourceSettings, stable_names: tuple[Path, ...] = STABLE_NAMES
    ) -> None:
        self._path, self._settings, self._stable_names = path, settings, stable_names

    def node(self) -> Path:
        """Once the camera has been seen, it is followed by its lasting name, whatever number it gets."""
        node = self._path.resolve()
        if not node.exists():
            raise CameraMissingError("it is not plugged in")
        if not self._path.is_symlink():
            links = (link for folder in self._stable_names for link in sorted(folder.glob("*")))
            self._path = next((link for link in links if link.resolve() == node), self._path)
        return node

    def frames(self) -> Generator[Frame, None, None]:
        node = self.node()
        if not os.access(node, os.R_OK | os.W_OK):
            raise IrisEdgeError("permission denied; add this user to the group `video`")
        with _released(cv2.VideoCapture(str(node), cv2.CAP_V4L2)) as camera:
            if not camera.isOpened():
                raise IrisEdgeError("it is in use, or is not a video capture device")
            convert = RawFrames(self._negotiate(camera))
            yield from map(convert, _buffers(camera))

    def _negotiate(self, camera: cv2.VideoCapture) -> str:
        settings = self._settings
        wanted = list(FOURCCS) if settings.pixel_format == "auto" else [settings.pixel_format]
        sizes = {cv2.CAP_PROP_FRAME_WIDTH: settings.width, cv2.CAP_PROP_FRAME_HEIGHT: settings.height}
        for name in wanted:
            fourcc = int.from_bytes(FOURCCS[name].encode(), "little")
            asked = {cv2.CAP_PROP_FOURCC: fourcc, **{key: size for key, size in sizes.items() if size}}
            for key, value in asked.items():
                camera.set(key, value)
            if all(camera.get(key) == value for key, value in asked.items()):
                camera.set(cv2.CAP_PROP_CONVERT_RGB, 0)
                return name
        size = f" at {settings.width}x{settings.height}" if settings.width else ""
        raise IrisEdgeError(f"it does not offer {' or '.join(wanted)}{size}; see v4l2-ctl --list-formats-ext")


def stream_frames(url: str, timeout_s: float) -> Generator[Frame, None, None]:
    timeout_ms = round(timeout_s * 1000)
    options = [
        *(cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, max(timeout_ms, 5000)),
        *(cv2.CAP_PROP_READ_TIMEOUT_MSEC, timeout_ms),
        *(cv2.CAP_PROP_N_THREADS, 1),  # each further decoding thread holds a frame back
    ]
    with _released(cv2.VideoCapture(url, cv2.CAP_FFMPEG, options)) as stream:
        if not stream.isOpened():
            raise CameraMissingError("no stream answers there; check the address and the password")
        if stream.get(cv2.CAP_PROP_FRAME_COUNT) > 1:  # reopened at its end, it would repeat its visits
            raise IrisEdgeError("it is a recording, not a live stream; download it and give the file")
        yield from map(to_grey, _buffers(stream))


def _buffers(camera: cv2.VideoCapture) -> Iterator[NDArray[Any]]:
    while (read := camera.read())[0]:
        yield read[1]


@contextlib.contextmanager
def _released(camera: cv2.VideoCapture) -> Iterator[cv2.VideoCapture]:
    try:
        yield camera
    finally:
        camera.release()
