"""A network camera: an RTSP or HTTP stream, or a URL that gives one picture a request."""

import contextlib
import os
import ssl
import threading
import time
from collections.abc import Generator, Iterator
from urllib.parse import urlsplit

import cv2

from irisedge.core.errors import IrisEdgeError, SettingsError
from irisedge.settings import SourceSettings
from irisedge.sources.ffmpeg import IMAGE_CODECS, ONE_THREAD, FrameReader
from irisedge.sources.live import CameraMissingError, RawFrame
from irisedge.sources.stream_clock import StreamClock

SCHEMES = ("rtsp", "rtsps", "http", "https")
OPTIONS = "OPENCV_FFMPEG_CAPTURE_OPTIONS"  # the only way to reach FFmpeg's own options
OPTIONS_LOCK = threading.Lock()
OPEN_S = 5  # at least
KEYFRAME_S = 20  # the longest wait for a first picture
MAX_BAD_FRAMES = 100  # in a row; at the end of a stream, every read fails at once
SNAPSHOT_S = 0.1  # between requests


class NetworkCamera:
    def __init__(self, url: str, settings: SourceSettings) -> None:
        self.name = _without_secrets(url)
        self._scheme = urlsplit(url).scheme
        self._url = self._scheme + url[len(self._scheme) :]  # FFmpeg knows a scheme only in lower case
        # TCP loses nothing, and a short look at the stream makes a reconnect quick.
        self._options = ["rtsp_flags;prefer_tcp", "analyzeduration;200000", "fpsprobesize;0"]
        if self._scheme.endswith("s"):
            self._options += _trust_options(settings)
        os.environ.setdefault(OPTIONS, "")  # unlike changing a variable, adding one is unsafe beside threads

    def frames(self, settings: SourceSettings) -> Generator[RawFrame]:
        """Ends when the stream does, or when no frame has come for `stall_s`."""
        opened_at = time.monotonic()
        with self._open(settings) as (stream, read):
            clock, count, arrived = StreamClock(opened_at), 0, opened_at
            is_http = self._scheme.startswith("http")
            for arrived in _grabs(stream, settings.stall_s, has_keyframes=not read.is_encoded):
                count += 1
                stamp = None if is_http and read.is_encoded else stream.get(cv2.CAP_PROP_POS_MSEC) / 1000
                yield RawFrame(clock.capture_time(stamp, arrived), read, read.is_encoded)
            is_snapshot = is_http and count == 1 and time.monotonic() - arrived < settings.stall_s / 2
        if is_snapshot:
            yield from self._snapshots(settings)

    def _snapshots(self, settings: SourceSettings) -> Iterator[RawFrame]:
        answered_at = time.monotonic()
        while time.monotonic() - answered_at < settings.stall_s:
            next_at = time.monotonic() + SNAPSHOT_S
            with contextlib.suppress(CameraMissingError), self._open(settings) as (stream, read):
                if stream.grab():
                    answered_at = time.monotonic()
                    yield RawFrame(answered_at, read)
            time.sleep(max(0, next_at - time.monotonic()))

    @contextlib.contextmanager
    def _open(self, settings: SourceSettings) -> Iterator[tuple[cv2.VideoCapture, FrameReader]]:
        timeouts = [
            *(cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, round(max(settings.stall_s, OPEN_S) * 1000)),
            *(cv2.CAP_PROP_READ_TIMEOUT_MSEC, round(settings.stall_s * 1000)),
        ]
        with _ffmpeg_options(self._options):
            stream = cv2.VideoCapture(self._url, cv2.CAP_FFMPEG, timeouts + ONE_THREAD)
        try:
            if not stream.isOpened():
                trust = ", and give its certificate's CA as camera_ca" * self._scheme.endswith("s")
                raise CameraMissingError(
                    f"no stream answers there; check the address and the password{trust}"
                )
            if stream.get(cv2.CAP_PROP_FRAME_COUNT) > 1:  # reopened at its end, it would repeat its visits
                raise IrisEdgeError("it is a recording, not a live stream; download it and give the file")
            yield stream, FrameReader(stream, settings.bit_depth, IMAGE_CODECS)
        finally:
            stream.release()


@contextlib.contextmanager
def _ffmpeg_options(options: list[str]) -> Iterator[None]:
    """The user's own options come last, and so prevail."""
    with OPTIONS_LOCK:
        users = os.environ.get(OPTIONS, "")
        os.environ[OPTIONS] = "|".join(filter(None, [*options, users]))
        try:
            yield
        finally:
            os.environ[OPTIONS] = users


def _grabs(stream: cv2.VideoCapture, stall_s: float, has_keyframes: bool) -> Iterator[float]:
    """Takes each frame that decodes, and yields its arrival."""
    deadline, failures, awaits_keyframe = time.monotonic() + KEYFRAME_S, 0, has_keyframes
    while failures < MAX_BAD_FRAMES and (asked := time.monotonic()) < deadline:
        is_grabbed = stream.grab()
        arrived = time.monotonic()
        has_timed_out = arrived - asked >= stall_s  # FFmpeg then hands over the old frame that it held back
        if has_timed_out and not awaits_keyframe:
            return
        failures = 0 if is_grabbed else failures + 1
        if is_grabbed and not has_timed_out:
            deadline, awaits_keyframe = arrived + KEYFRAME_S, False
            yield arrived


def _trust_options(settings: SourceSettings) -> list[str]:
    """The FFmpeg in OpenCV's wheel does not know where this system keeps its CAs."""
    authorities = settings.camera_ca or ssl.get_default_verify_paths().cafile
    if settings.camera_ca:
        try:
            ssl.create_default_context(cafile=settings.camera_ca)
        except OSError as error:
            cause = "not a PEM file of certificates" if isinstance(error, ssl.SSLError) else error.strerror
            raise SettingsError(f"camera_ca: {settings.camera_ca}: {cause}") from None
    return ["tls_verify;1", *[f"ca_file;{authorities}"] * bool(authorities)]


def _without_secrets(url: str) -> str:
    """Scheme, host and port alone, since cameras also take tokens in the path and the query."""
    try:
        parts = urlsplit(url)
        port = f":{parts.port}" if parts.port else ""
    except ValueError:
        raise SettingsError("source: not a valid URL; percent-encode any password in it") from None
    if parts.scheme not in SCHEMES or not parts.hostname:
        raise SettingsError(f"source: a stream's URL starts with {', '.join(SCHEMES)}, and names a host")
    # With an unencoded `/` in the password, what parses as host and port is the user name and the password.
    is_ambiguous = "@" in parts.path + parts.query + parts.fragment
    return f"{parts.scheme}://{'...' if is_ambiguous else parts.hostname + port}"
