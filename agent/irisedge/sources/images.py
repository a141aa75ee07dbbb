"""Image files and iris records on disk."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from irisedge.core.errors import IrisEdgeError
from irisedge.core.files import read_limited
from irisedge.core.geometry import Frame, Side
from irisedge.core.limits import IMAGE_FILE_BYTES
from irisedge.sources import iso_record
from irisedge.sources.decode import decode

PICTURE_SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".pgm", ".ppm", ".tif", ".tiff", ".jp2", ".j2k", ".webp"}
RECORD_SUFFIXES = {".iso", ".iso2011", ".iir", ".raw"}


class Image(NamedTuple):
    frame: Frame
    side: Side | None


def read_images(path: Path) -> list[Image]:
    """Every image in a file: one, unless it is a record of both eyes."""
    data = read_limited(path, IMAGE_FILE_BYTES)
    try:
        if data.startswith(iso_record.MAGIC):
            return [Image(*image) for image in iso_record.parse_record(data)]
        return [Image(decode(data), None)]
    except IrisEdgeError as error:
        raise IrisEdgeError(f"{path}: {error}") from error


def read_image(path: str | os.PathLike[str]) -> Frame:
    """The file's first image, as training and the agent see it."""
    return read_images(Path(path))[0].frame


def is_image_name(name: str) -> bool:
    suffix = os.path.splitext(name)[1].lower()  # noqa: PTH122  A watched folder asks this of every file.
    return not name.startswith(".") and (suffix in PICTURE_SUFFIXES or suffix in RECORD_SUFFIXES)


def image_files(folder: Path) -> Iterator[Path]:
    """The images in a folder and below it, in order of name. Hidden files and folders are passed over."""
    with os.scandir(folder) as scan:
        entries = sorted(scan, key=lambda entry: entry.name)
    for entry in entries:
        if entry.is_dir(follow_symlinks=False):
            if not entry.name.startswith("."):
                yield from image_files(folder / entry.name)
        elif is_image_name(entry.name):
            yield folder / entry.name
