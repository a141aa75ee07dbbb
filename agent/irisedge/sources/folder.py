"""A folder of captures, read once. Each file, or each pair of files, is one visit."""

import logging
from collections import deque
from collections.abc import Iterable
from pathlib import Path

from irisedge.core.errors import IrisEdgeError, describe
from irisedge.core.geometry import Frame
from irisedge.settings import SourceSettings
from irisedge.sources.images import read_images
from irisedge.sources.pairing import group_files
from irisedge.sources.source import Capture, Source

log = logging.getLogger(__name__)


class Folder(Source):
    def __init__(self, files: Iterable[Path], settings: SourceSettings) -> None:
        super().__init__(settings)
        self._deletes = settings.delete_after
        self._groups = deque(group_files(files, settings.pair_pattern))
        self.ended = not self._groups

    def next(self, wait_s: float) -> Capture | None:
        group = self._groups.popleft()
        self.state, self.ended = "ok", not self._groups
        readable, faults = self.read(group.files.values())
        for fault in faults.values():
            log.warning("%s", fault)
        frames = [frame for frames in readable.values() for frame in frames]
        return Capture(frames, group.request, [], lambda: self.delete(readable))

    def read(self, paths: Iterable[Path]) -> tuple[dict[Path, list[Frame]], dict[Path, str]]:
        """The frames of each file that can be read, and the fault of each that cannot."""
        readable, faults = {}, {}
        for path in paths:
            try:
                readable[path] = [self.orient(image.frame) for image in read_images(path)]
                self.frames_read += len(readable[path])
            except IrisEdgeError as error:
                faults[path] = str(error)
        return readable, faults

    def delete(self, paths: Iterable[Path]) -> None:
        for path in paths if self._deletes else ():
            try:
                path.unlink(missing_ok=True)
            except OSError as error:
                log.warning("cannot delete %s", describe(error))
