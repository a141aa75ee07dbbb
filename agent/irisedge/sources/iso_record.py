"""ISO/IEC 19794-6:2011 iris image records. Every length in a record is checked against the bytes present."""

import struct
from collections.abc import Iterator

import numpy as np

from irisedge.core.errors import IrisEdgeError
from irisedge.core.geometry import Frame, Side
from irisedge.core.grey import to_grey
from irisedge.core.limits import MEGABYTE, RECORD_BYTES
from irisedge.sources.decode import decode

MAGIC = b"IIR\0"
MAX_IMAGES = 16

RECORD_HEADER = struct.Struct(">8xIH2x")  # length, image count
IMAGE_START = struct.Struct(">I14xB")  # length, quality block count
QUALITY_BLOCK_BYTES = 5
IMAGE_HEADER = struct.Struct(">2xBxBBHHB18xI")  # eye, format, properties, width, height, depth, data length

SIDES: dict[int, Side] = {1: "right", 2: "left"}
FLIPPED = 2  # in the two lowest bits of the properties: left to right; in the next two: top to bottom
RAW, JPEG_2000, PNG = 2, 10, 14


def parse_record(data: bytes) -> Iterator[tuple[Frame, Side | None]]:
    version = data[4:7].decode("ascii", "replace")
    if version == "010":
        raise IrisEdgeError(
            "an ISO/IEC 19794-6:2005 record (version 010); only the 2011 layout (version 020) is read"
        )
    if version != "020":
        raise IrisEdgeError(f"an iris record of unknown version {version!r}; only version 020 is read")
    if len(data) > RECORD_BYTES:
        raise IrisEdgeError(f"the record is over the limit of {RECORD_BYTES // MEGABYTE} MB")

    _, count = RECORD_HEADER.unpack(_take(data, 0, RECORD_HEADER.size))
    if not 1 <= count <= MAX_IMAGES:
        raise IrisEdgeError(f"the record holds {count} images; 1 to {MAX_IMAGES} are accepted")
    offset = RECORD_HEADER.size
    for _ in range(count):
        _, quality_blocks = IMAGE_START.unpack(_take(data, offset, IMAGE_START.size))
        offset += IMAGE_START.size + quality_blocks * QUALITY_BLOCK_BYTES
        eye, encoding, properties, width, height, depth, length = IMAGE_HEADER.unpack(
            _take(data, offset, IMAGE_HEADER.size)
        )
        pixels = _take(data, offset + IMAGE_HEADER.size, length)
        offset += IMAGE_HEADER.size + length
        if encoding == RAW:
            frame = _raw_frame(pixels, width, height, depth)
        elif encoding in (JPEG_2000, PNG):
            frame = decode(pixels)
        else:
            raise IrisEdgeError(f"the record's image format {encoding} is not raw, JPEG 2000 or PNG")
        across, down = (-1 if properties >> shift & 3 == FLIPPED else 1 for shift in (0, 2))
        yield np.ascontiguousarray(frame[::down, ::across]), SIDES.get(eye)


def _take(data: bytes, offset: int, length: int) -> bytes:
    if offset + length > len(data):
        raise IrisEdgeError(f"the record is cut short: it has {len(data)} bytes, and needs {offset + length}")
    return data[offset : offset + length]


def _raw_frame(pixels: bytes, width: int, height: int, depth: int) -> Frame:
    sample = np.dtype(">u2" if depth > 8 else "u1")
    if not 8 <= depth <= 16 or len(pixels) != width * height * sample.itemsize:
        raise IrisEdgeError(f"{len(pixels)} bytes are not a raw {width}x{height} image of {depth} bits")
    return to_grey(
        np.frombuffer(pixels, sample).astype(sample.newbyteorder("=")).reshape(height, width), depth
    )
