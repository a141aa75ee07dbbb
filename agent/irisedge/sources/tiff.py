"""The two kinds of TIFF that OpenCV decodes wrongly at more than 8 bits: planar, and white-is-zero."""

import struct
from typing import NamedTuple

MAGICS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
PHOTOMETRIC, SAMPLES, PLANAR = 262, 277, 284
WHITE_IS_ZERO, BLACK_IS_ZERO, RGB = 0, 1, 2
SEPARATE_PLANES = 2
FIELD_FORMATS = {3: "H", 4: "I"}


class _Field(NamedTuple):
    layout: str
    offset: int
    value: int


def is_white_zero(data: bytes) -> bool:
    photometric = _fields(data).get(PHOTOMETRIC)
    return photometric is not None and photometric.value == WHITE_IS_ZERO


def first_plane_only(data: bytes) -> bytes:
    """Relabels a planar RGB TIFF as a grey one of its first plane, the red. Any other file is unchanged."""
    fields = _fields(data)
    values = {tag: field.value for tag, field in fields.items()}
    if values.get(PLANAR) != SEPARATE_PLANES or values.get(PHOTOMETRIC) != RGB or SAMPLES not in fields:
        return data
    relabelled = bytearray(data)
    for tag, value in {SAMPLES: 1, PHOTOMETRIC: BLACK_IS_ZERO}.items():
        struct.pack_into(fields[tag].layout, relabelled, fields[tag].offset, value)
    return bytes(relabelled)


def _fields(data: bytes) -> dict[int, _Field]:
    """The first image's fields that hold one whole number. None, if it is no TIFF or a damaged one."""
    if not data.startswith(MAGICS):
        return {}
    order = "<" if data.startswith(b"II") else ">"
    word, count_format, first_at = ("Q", "Q", 8) if b"+" in data[:4] else ("I", "H", 4)  # BigTIFF, or not
    entry, fields = struct.Struct(f"{order}HH{word}{word}"), {}
    try:
        (directory,) = struct.unpack_from(order + word, data, first_at)
        (count,) = struct.unpack_from(order + count_format, data, directory)
        for index in range(min(count, 0xFFFF)):
            start = directory + struct.calcsize(count_format) + index * entry.size
            tag, kind, length, _ = entry.unpack_from(data, start)
            if length == 1 and kind in FIELD_FORMATS:
                layout, offset = order + FIELD_FORMATS[kind], start + entry.size - struct.calcsize(word)
                fields[tag] = _Field(layout, offset, *struct.unpack_from(layout, data, offset))
    except struct.error, OverflowError:
        return {}
    return fields
