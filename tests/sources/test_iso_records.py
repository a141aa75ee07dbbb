import contextlib
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from irisedge import IrisEdgeError, read_image
from irisedge.core.limits import RECORD_BYTES
from irisedge.sources.images import read_images
from irisedge.sources.iso_record import parse_record
from support.data import real_data
from support.films import png

frames = arrays(np.uint8, st.tuples(st.integers(1, 12), st.integers(1, 12)))
SQUARE = np.arange(64, dtype=np.uint8).reshape(8, 8)


def representation(frame, eye=1, encoding=2, depth=8, quality_blocks=0, properties=0):
    deep = (frame.astype(np.uint16) << (depth - 8)).astype(">u2" if depth > 8 else "u1")
    data = deep.tobytes() if encoding == 2 else png(frame)
    height, width = frame.shape
    body = bytes(14) + bytes([quality_blocks]) + bytes(5 * quality_blocks)
    body += struct.pack(">HBBBBHHB", 1, eye, 1, encoding, properties, width, height, depth) + bytes(18)
    body += struct.pack(">I", len(data)) + data
    return struct.pack(">I", len(body) + 4) + body


def record(*images, version=b"020"):
    body = b"".join(images)
    return b"IIR\0" + version + b"\0" + struct.pack(">IHBB", len(body) + 16, len(images), 0, 2) + body


@given(frames, frames, st.sampled_from([2, 14]), st.sampled_from([8, 10, 16]), st.integers(0, 3))
def test_both_eyes_come_back_as_written(right, left, encoding, depth, blocks):
    data = record(representation(right, 1, encoding, depth, blocks), representation(left, 2))
    [(first, first_side), (second, second_side)] = parse_record(data)
    assert (first_side, second_side) == ("right", "left")
    assert np.array_equal(first, right)
    assert np.array_equal(second, left)


@given(st.data(), st.sampled_from([2, 14]))
def test_a_record_cut_anywhere_is_refused(data, encoding):
    whole = record(representation(SQUARE, encoding=encoding), representation(SQUARE))
    with pytest.raises(IrisEdgeError):
        list(parse_record(whole[: data.draw(st.integers(4, len(whole) - 1))]))


@given(st.dictionaries(st.integers(4, 131), st.integers(0, 255), min_size=1, max_size=6))
def test_a_damaged_record_gives_frames_or_a_clear_error(changes):
    damaged = bytearray(record(representation(SQUARE)))
    for position, value in changes.items():
        damaged[position] = value
    with contextlib.suppress(IrisEdgeError):
        for frame, _ in parse_record(bytes(damaged)):
            assert frame.dtype == np.uint8
            assert 0 < frame.size <= SQUARE.size


@pytest.mark.parametrize("encoding", [2, 14])
@pytest.mark.parametrize(
    ("properties", "stored"),
    [(0b0101, SQUARE), (0b0110, SQUARE[:, ::-1]), (0b1001, SQUARE[::-1]), (0b1000_1010, SQUARE[::-1, ::-1])],
)
def test_a_flipped_image_is_flipped_back(encoding, properties, stored):
    [(frame, _)] = parse_record(record(representation(stored, encoding=encoding, properties=properties)))
    assert np.array_equal(frame, SQUARE)


def test_an_oversize_record_is_refused():
    with pytest.raises(IrisEdgeError, match="over the limit"):
        list(parse_record(record(representation(SQUARE)) + bytes(RECORD_BYTES)))


def test_a_real_record_equals_its_image():
    [image] = read_images(real_data("iris-cameras/iso-records/mosip_registration_left_iris.iso"))
    expected = read_image(real_data("iris-cameras/images/mosip_registration_left_iris.png"))
    assert image.side == "left"
    assert np.abs(image.frame.astype(int) - expected).max() <= 1


@pytest.mark.parametrize(
    ("name", "version"), [("mosip_images_sample_iris.iso", "010"), ("nist_IREX-Sample.raw", "015")]
)
def test_an_older_version_is_named(name, version):
    with pytest.raises(IrisEdgeError, match=f"{name}: .*{version}"):
        read_images(real_data(f"iris-cameras/iso-records/{name}"))
