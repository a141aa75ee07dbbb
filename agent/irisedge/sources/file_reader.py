"""Reads and decodes a folder's files. In a backlog, a thread decodes the next few while one is scored."""

import itertools
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path

from irisedge.core.errors import IrisEdgeError
from irisedge.core.files import read_limited
from irisedge.core.limits import IMAGE_FILE_BYTES
from irisedge.sources.file_stamp import FileStamp, stamp_of
from irisedge.sources.images import Image
from irisedge.sources.pairing import SIDES, FileGroup
from irisedge.sources.receipts import checksum_of

READ_AHEAD = 3  # captures, at most
MAX_AHEAD_PIXELS = 1_300_000  # in all of them, to bound the memory; a larger capture is read in its turn


@dataclass
class LoadedFile:
    """A file's images, or the reason why it has none."""

    path: str
    stamp: FileStamp | None  # from just before it was read
    images: Sequence[Image] = ()
    checksum: str = ""
    fault: str | None = None


class FileReader:
    """Gives the same files whether or not they were read ahead. Only one thread may call it."""

    def __init__(self, decode: Callable[[bytes, Path], list[Image]]) -> None:
        self._decode = decode
        self._pool = ThreadPoolExecutor(1, "file-reader")  # its thread starts with the first backlog
        self._ahead: deque[tuple[FileGroup, Future[list[LoadedFile]]]] = deque()
        self._room = 0  # for captures of the last one's size

    def read(self, group: FileGroup, upcoming: Iterable[FileGroup]) -> list[LoadedFile]:
        """`upcoming` is what will probably be asked for next, in order."""
        files = self._ahead.popleft()[1].result() if self._ahead and self._ahead[0][0] == group else []
        if not files or any(stamp_of(file.path) != file.stamp for file in files):
            self.discard()
            files = self._load(group)
        for later in itertools.islice(upcoming, len(self._ahead), self._room):
            self._ahead.append((later, self._pool.submit(self._load_ahead, later)))
        return files

    def discard(self) -> None:
        """Forgets what was read ahead. Nothing is being read when this returns."""
        wait([future for _, future in self._ahead if not future.cancel()])
        self._ahead.clear()

    def close(self) -> None:
        self.discard()
        self._pool.shutdown()

    def _load_ahead(self, group: FileGroup) -> list[LoadedFile]:
        return self._load(group) if self._room else []

    def _load(self, group: FileGroup) -> list[LoadedFile]:
        files = []
        for eye, name in sorted(group.files.items()):
            file, path = LoadedFile(name, stamp_of(name)), Path(name)
            try:
                data = read_limited(path, IMAGE_FILE_BYTES)
                file.checksum = checksum_of(data)
                file.images = [
                    Image(frame, side or SIDES.get(eye)) for frame, side in self._decode(data, path)
                ]
            except IrisEdgeError as error:
                file.fault = str(error)
            files.append(file)
        pixels = sum(image.frame.size for file in files for image in file.images)
        self._room = min(READ_AHEAD, MAX_AHEAD_PIXELS // max(pixels, 1))
        return files
