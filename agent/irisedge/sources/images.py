"""Image files and iris records on disk."""

import logging
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from irisedge.core.errors import IrisEdgeError, describe
from irisedge.core.files import read_limited
from irisedge.core.geometry import Frame, Side
from irisedge.core.limits import IMAGE_FILE_BYTES
from irisedge.sources import iso_record
from irisedge.sources.compact import sorted_compactly
from irisedge.sources.decode import decode

log = logging.getLogger(__name__)

SUFFIXES = {
    *("png", "bmp", "dib", "pgm", "ppm", "pnm", "pam", "tif", "tiff", "webp", "avif"),
    *("jpg", "jpeg", "jpe", "jfif", "jif", "jp2", "jpf", "jpx", "j2k", "j2c", "jpc"),
    *("iso", "iso2011", "iir", "raw"),
    *("heic", "heif", "jxl", "dng"),  # not decoded, but plainly images, so they are named as unreadable
}


class Image(NamedTuple):
    """A frame, and which eye its file says it shows."""

    frame: Frame
    side: Side | None


def read_images(path: Path) -> list[Image]:
    """Every image in a file: one, unless it is a record of both eyes."""
    return decode_images(read_limited(path, IMAGE_FILE_BYTES), path)


def decode_images(data: bytes, path: Path, depth: int | None = None) -> list[Image]:
    """`read_images` for bytes that were read already. `path` is only named in errors."""
    try:
        if data.startswith(iso_record.MAGIC):
            return [Image(*image) for image in iso_record.parse_record(data)]
        return [Image(decode(data, depth), None)]
    except IrisEdgeError as error:
        raise IrisEdgeError(f"{path}: {error}") from error


def read_image(path: str | os.PathLike[str]) -> Frame:
    """The file's first image, as training and the agent see it."""
    return read_images(Path(path))[0].frame


def is_image_name(name: str) -> bool:
    stem, _, suffix = name.rpartition(".")
    return bool(stem) and not stem.startswith(".") and suffix.lower() in SUFFIXES


def is_searched_name(name: str) -> bool:
    """Hidden folders, and what `fsck` has salvaged, are passed over."""
    return not name.startswith(".") and name != "lost+found"


def is_searched_folder(entry: os.DirEntry[str]) -> bool:
    return entry.is_dir(follow_symlinks=False) and is_searched_name(entry.name)


def image_files(folder: Path) -> Iterator[Path]:
    """The images in a folder and below it, in order of name. A subfolder that is not read gets a warning."""
    subfolders = set()

    def names(entries: Iterable[os.DirEntry[str]]) -> Iterator[str]:
        for entry in entries:
            if is_searched_folder(entry):
                subfolders.add(entry.name)
                yield entry.name
            elif is_image_name(entry.name):
                yield entry.name
            elif entry.is_symlink() and Path(entry.path).is_dir():
                log.warning("passing over %s: a link to a folder is not followed", entry.path)

    with os.scandir(folder) as entries:
        listed = sorted_compactly(names(entries))
    for name in listed:
        try:
            yield from image_files(folder / name) if name in subfolders else [folder / name]
        except OSError as error:
            log.warning("passing over %s", describe(error))
