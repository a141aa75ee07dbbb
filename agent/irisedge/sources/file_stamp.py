"""What the file system says of a file, which tells it from another without reading it."""

import ctypes
import os
import stat
import struct
from typing import NamedTuple

AT_FDCWD, STATX_BTIME = -100, 0x800
STATX = struct.Struct("=I76xqI164x")  # mask; birth time in seconds and nanoseconds

_statx = getattr(ctypes.CDLL(None), "statx", None)  # os.stat has no birth time on Linux


class FileStamp(NamedTuple):
    path: str
    size: int
    mtime_ns: int
    inode: int  # with the birth time in its high bits, since a deleted file's number is used again at once
    ctime_ns: int
    has_one_name: bool  # each link to a file is a capture of its own, so its inode does not identify it


def stamp_of(path: str) -> FileStamp | None:
    """None if the file is gone."""
    try:
        status = os.lstat(path)
        is_link = stat.S_ISLNK(status.st_mode)
        status = os.stat(path) if is_link else status  # noqa: PTH116  Asked of every file in a folder.
    except OSError:
        return None
    inode, has_one_name = _birth_ns(path) << 64 | status.st_ino, status.st_nlink == 1 and not is_link
    return FileStamp(path, status.st_size, status.st_mtime_ns, inode, status.st_ctime_ns, has_one_name)


def _birth_ns(path: str) -> int:
    """0 where it is not kept."""
    answer = ctypes.create_string_buffer(STATX.size)
    if _statx is None or _statx(AT_FDCWD, os.fsencode(path), 0, STATX_BTIME, answer):
        return 0
    mask, seconds, nanoseconds = STATX.unpack(answer)
    return int(seconds * 10**9 + nanoseconds) if mask & STATX_BTIME else 0
