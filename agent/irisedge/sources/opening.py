"""From the `source` setting to a source."""

import os
from collections.abc import Callable
from pathlib import Path
from urllib.parse import urlsplit

from irisedge.core.errors import IrisEdgeError, SettingsError, describe
from irisedge.settings import SourceSettings
from irisedge.settings.loading import missing_setting
from irisedge.settings.source_kind import SourceKind, classify_source
from irisedge.sources.devices import V4L2Device, stream_frames
from irisedge.sources.folder import Folder
from irisedge.sources.images import is_image_name
from irisedge.sources.iterable import IterableSource
from irisedge.sources.live import LiveCamera
from irisedge.sources.receipts import ReceiptStore
from irisedge.sources.source import Source
from irisedge.sources.video import Video

STREAM_SCHEMES = ("rtsp", "rtsps", "http", "https")


def open_source(settings: SourceSettings, receipts: ReceiptStore) -> Source:
    """A camera or a watched folder need not be there yet. A file must."""
    if not settings.source:
        raise missing_setting("source")
    kind = classify_source(settings.source)
    if settings.watch:
        if kind not in ("folder", "file") or os.path.isfile(settings.source):  # noqa: PTH113
            raise SettingsError("watch needs a source that is a folder")
        from irisedge.sources.watched_folder import WatchedFolder

        return WatchedFolder(Path(settings.source), settings, receipts)
    if kind == "folder" or (is_image_name(Path(settings.source).name) and os.path.isfile(settings.source)):  # noqa: PTH113
        return Folder(Path(settings.source), settings, receipts)
    return BACK_ENDS[kind](settings.source, settings)


def _open_simulator(_: str, settings: SourceSettings) -> Source:
    from irisedge.sources.simulated import simulated_visitors

    return IterableSource(simulated_visitors(), settings)


def _open_stream(url: str, settings: SourceSettings) -> Source:
    return LiveCamera(_without_secrets(url), lambda now: stream_frames(url, now.stall_s), settings)


def _open_device(name: str, settings: SourceSettings) -> Source:
    path = Path(f"/dev/video{name}" if name.isdecimal() else name)
    return LiveCamera(str(path), lambda now: V4L2Device(path, now).frames(), settings)


def _open_file(name: str, settings: SourceSettings) -> Source:
    try:
        return Video(Path(name), settings)
    except (IrisEdgeError, OSError) as error:
        raise SettingsError(describe(error)) from None


BACK_ENDS: dict[SourceKind, Callable[[str, SourceSettings], Source]] = {
    "simulator": _open_simulator,
    "stream": _open_stream,
    "device": _open_device,
    "file": _open_file,
}


def _without_secrets(url: str) -> str:
    """Scheme, host and port alone, since cameras also take tokens in the path and the query."""
    try:
        parts = urlsplit(url)
        port = f":{parts.port}" if parts.port else ""
    except ValueError:
        raise SettingsError("source: not a valid URL; percent-encode any password in it") from None
    if parts.scheme not in STREAM_SCHEMES or not parts.hostname:
        raise SettingsError(
            f"source: a stream's URL starts with {', '.join(STREAM_SCHEMES)}, and names a host"
        )
    # With an unencoded `/` in the password, what parses as host and port is the user name and the password.
    is_ambiguous = "@" in parts.path + parts.query + parts.fragment
    return f"{parts.scheme}://{'...' if is_ambiguous else parts.hostname + port}"
