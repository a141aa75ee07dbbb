"""From the `source` setting to a source. Only the back end that is needed is imported."""

from pathlib import Path

from irisedge.core.errors import IrisEdgeError, SettingsError, describe
from irisedge.settings import SourceSettings
from irisedge.settings.loading import missing_setting
from irisedge.settings.source_kind import classify_source
from irisedge.sources.folder import Folder
from irisedge.sources.images import is_image_name
from irisedge.sources.iterable import IterableSource
from irisedge.sources.live import LiveCamera
from irisedge.sources.receipts import ReceiptStore
from irisedge.sources.source import Source
from irisedge.sources.video import Video


def open_source(settings: SourceSettings, receipts: ReceiptStore) -> Source:
    """A camera or a watched folder need not be there yet. A file must."""
    if not (name := settings.source):
        raise missing_setting("source")
    kind, path = classify_source(name), Path(name)
    is_file = path.is_file()
    if settings.watch:
        from irisedge.sources.watched_folder import WatchedFolder

        if kind not in ("folder", "file") or is_file:
            raise SettingsError("watch needs a source that is a folder")
        return WatchedFolder(path, settings, receipts)
    if kind == "simulator":
        from irisedge.sources.simulated import simulated_visitors

        return IterableSource(simulated_visitors(), settings)
    if kind == "stream":
        from irisedge.sources.stream import NetworkCamera

        camera = NetworkCamera(name, settings)
        return LiveCamera(camera.name, camera.frames, settings)
    if kind == "device":
        from irisedge.sources.v4l2_camera import V4L2Camera

        node = Path(f"/dev/video{name}") if name.isdecimal() else path
        return LiveCamera(str(node), V4L2Camera(node).frames, settings)
    if kind == "folder" or (is_file and is_image_name(path.name)):
        return Folder(path, settings, receipts)
    try:
        return Video(path, settings)
    except (IrisEdgeError, OSError) as error:
        raise SettingsError(describe(error)) from None
