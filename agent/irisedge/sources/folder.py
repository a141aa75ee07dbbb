"""Folders of captures. Each file, or each pair of files, is one visit."""

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from irisedge.core.errors import IrisEdgeError
from irisedge.core.files import read_limited
from irisedge.core.limits import IMAGE_FILE_BYTES
from irisedge.core.logs import ThrottledWarning
from irisedge.settings import SourceSettings
from irisedge.sources.file_stamp import FileStamp, stamp_of
from irisedge.sources.images import Image, decode_images, image_files
from irisedge.sources.pairing import SIDES, FileGroup, group_files
from irisedge.sources.receipts import Mark, Receipts, ReceiptStore, checksum_of
from irisedge.sources.source import Source, StillVisit

log = logging.getLogger(__name__)


@dataclass
class LoadedFile:
    """A file's images, or the reason why it has none."""

    path: str
    stamp: FileStamp | None  # from just before it was read
    images: Sequence[Image] = ()
    checksum: str = ""
    fault: str | None = None


class FileSource(Source):
    """Reading, receipts and deletion, which a folder needs whether it is watched or not."""

    def __init__(self, settings: SourceSettings, receipts: Receipts) -> None:
        super().__init__(settings)
        self._receipts = receipts
        self._warn = ThrottledWarning(log)

    def _load(self, group: FileGroup) -> list[LoadedFile]:
        files = []
        for eye, name in sorted(group.files.items()):
            file, path = LoadedFile(name, stamp_of(name)), Path(name)
            try:
                data = read_limited(path, IMAGE_FILE_BYTES)
                file.checksum = checksum_of(data)
                images = decode_images(data, path, self.settings.bit_depth)
                file.images = [Image(self.orient(frame), side or SIDES.get(eye)) for frame, side in images]
            except IrisEdgeError as error:
                file.fault = str(error)
            files.append(file)
        return files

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
        self._upcoming = next(self._groups, None)
        self.ended = self._upcoming is None

    def next(self, wait_s: float) -> StillVisit | None:
        self._receipts.flush()
        group, self._upcoming = self._upcoming, next(self._groups, None)
        self.state, self.ended = "ok", self._upcoming is None
        return self._visit(self._load(group), group.request) if group else None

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
