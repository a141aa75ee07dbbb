"""Folders of captures. Each file, or each pair of files, is one visit."""

import itertools
import logging
import os
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path

from irisedge.core.logs import ThrottledWarning
from irisedge.settings import SourceSettings
from irisedge.sources.file_reader import READ_AHEAD, FileReader, LoadedFile
from irisedge.sources.file_stamp import FileStamp, stamp_of
from irisedge.sources.images import Image, decode_images, image_files
from irisedge.sources.pairing import group_files
from irisedge.sources.receipts import Mark, Receipts, ReceiptStore
from irisedge.sources.source import Source, StillVisit

log = logging.getLogger(__name__)


class FileSource(Source):
    """Reading, receipts and deletion, which a folder needs whether it is watched or not."""

    def __init__(self, settings: SourceSettings, receipts: Receipts) -> None:
        super().__init__(settings)
        self._receipts, self._reader = receipts, FileReader(self._decode)
        self._warn = ThrottledWarning(log)

    def rest(self) -> None:
        super().rest()
        self._reader.discard()

    def reconfigure(self, settings: SourceSettings) -> None:
        self._reader.discard()
        super().reconfigure(settings)

    def close(self) -> None:
        self.state = "closed"
        self._reader.close()

    def _decode(self, data: bytes, path: Path) -> list[Image]:
        images = decode_images(data, path, self.settings.bit_depth)
        return [Image(self.orient(frame), side) for frame, side in images]

    def _visit(self, files: list[LoadedFile], request: str | None, key: str | None = None) -> StillVisit:
        images = [image for file in files for image in file.images]
        faults = [file.fault for file in files if file.fault]
        for fault in faults:
            log.warning("%s", fault)
        self.frames_read += len(images)
        receipts = []
        for file in files:
            if file.stamp:
                mark = Mark.SKIPPED if file.fault else Mark.ANSWERED
                receipts += self._receipts.issue(file.stamp, mark, file.checksum)
        answered = [file.stamp for file in files if file.stamp and not file.fault]

        def recorded() -> None:
            self.undeletable += sum(not self._delete(stamp) for stamp in answered)

        return StillVisit(
            frames=[image.frame for image in images],
            request=request,
            receipts=receipts,
            recorded=recorded,
            key=key,
            sides=[image.side for image in images],
            names=[Path(file.path).name for file in files],
            faults=faults,
        )

    def _delete(self, stamp: FileStamp) -> bool:
        """Applies `delete_after` to an answered file, unless it was written again. False if that fails."""
        if not self.settings.delete_after:
            return True
        path, now = Path(stamp.path), stamp_of(stamp.path)
        try:
            if now and (now == stamp or self._receipts.find(now) == Mark.ANSWERED):
                path.unlink(missing_ok=True)
                self._receipts.note_deleted(now)
        except OSError as error:
            self._warn(f"cannot delete answered images in {path.parent}: {error.strerror}")
            return False
        return True


class Folder(FileSource):
    """A folder, or one image, read once. If a run is cut short, the next one goes on from there."""

    def __init__(self, path: Path, settings: SourceSettings, store: ReceiptStore) -> None:
        path = path.absolute()
        super().__init__(settings, Receipts(store, os.fsencode(path) + b"\0once"))
        names = map(str, image_files(path) if path.is_dir() else [path])
        self._groups = group_files(self._unread(names), settings.pair_pattern)
        self._upcoming = deque(itertools.islice(self._groups, READ_AHEAD))
        self.ended = not self._upcoming

    def next(self, wait_s: float) -> StillVisit | None:
        self._receipts.flush()
        self._upcoming.extend(itertools.islice(self._groups, 1))
        group = self._upcoming.popleft() if self._upcoming else None
        self.state, self.ended = "ok", not self._upcoming
        return self._visit(self._reader.read(group, self._upcoming), group.request) if group else None

    def close(self) -> None:
        super().close()
        if self.ended:  # so that the next run reads the whole folder
            self._receipts.forget_all()

    def _unread(self, names: Iterable[str]) -> Iterator[str]:
        for name in names:
            stamp = stamp_of(name)
            mark = self._receipts.find(stamp) if stamp else None
            if mark is None:
                yield name
            elif stamp and mark == Mark.ANSWERED:
                self.undeletable += not self._delete(stamp)
