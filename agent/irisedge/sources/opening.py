"""From the `source` setting to a source."""

from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from irisedge.errors import IrisEdgeError, SettingsError, describe
from irisedge.outbox.outbox import Outbox
from irisedge.settings import SourceSettings
from irisedge.settings.loading import missing_setting
from irisedge.sources.devices import V4L2Device, stream_frames
from irisedge.sources.folder import Folder
from irisedge.sources.images import image_files, is_image_name
from irisedge.sources.iterable import IterableSource
from irisedge.sources.live import LiveCamera
from irisedge.sources.source import Source
from irisedge.sources.video import Video
from irisedge.sources.watched_folder import WatchedFolder

STREAM_SCHEMES = ("rtsp", "rtsps", "http", "https")


def open_source(settings: SourceSettings, outbox: Outbox) -> Source:
    if not _is_files(settings):
        if settings.watch:
            raise SettingsError("watch needs a source that is a folder, and that exists")
        return _open_stream(settings)
    path = Path(settings.source or "")
    if settings.watch and path.is_dir():
        return WatchedFolder(path, settings, outbox)
    if settings.watch:
        raise SettingsError(f"{path}: watch needs a folder")
    return Folder(image_files(path) if path.is_dir() else [path], settings)


def _is_files(settings: SourceSettings) -> bool:
    if not settings.source or settings.source == "simulator" or "://" in settings.source:
        return False
    path = Path(settings.source)
    return path.is_dir() or (path.is_file() and is_image_name(path.name))


def _open_stream(settings: SourceSettings) -> Source:
    """A camera need not be there yet. A file must."""
    source = settings.source
    if not source:
        raise missing_setting("source")
    if source == "simulator":
        from irisedge.sources.simulated import simulated_visitors

        return IterableSource(simulated_visitors(), settings)
    if "://" in source:
        return LiveCamera(
            _without_secrets(source), partial(stream_frames, source, settings.stall_s), settings
        )
    path = Path(f"/dev/video{source}" if source.isdecimal() else source)
    if path.is_char_device() or path.parent == Path("/dev") or path.is_relative_to("/dev/v4l"):
        return LiveCamera(str(path), V4L2Device(path, settings).frames, settings)
    try:
        return Video(path, settings)
    except (IrisEdgeError, OSError) as error:
        raise SettingsError(describe(error)) from None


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
