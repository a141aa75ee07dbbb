import os
import struct
import zlib

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from irisedge import IrisEdgeError, read_image
from irisedge.core.grey import GreyConverter, to_grey
from irisedge.core.limits import IMAGE_FILE_BYTES
from irisedge.sources.images import image_files
from support.films import eye, png
from support.processes import irisedge

RAMP = np.tile(np.arange(256, dtype=np.uint8), (64, 1))


def written(path, image):
    path.write_bytes(cv2.imencode(path.suffix, image)[1].tobytes())
    return path


@pytest.mark.parametrize("suffix", [".png", ".tif", ".bmp", ".pgm", ".jp2"])
def test_each_format_gives_the_same_frame(tmp_path, suffix):
    difference = read_image(written(tmp_path / f"a{suffix}", RAMP)).astype(int) - RAMP
    assert np.abs(difference).max() <= (2 if suffix == ".jp2" else 0)


@pytest.mark.parametrize("suffix", [".png", ".tif", ".pgm"])
@pytest.mark.parametrize("depth", [8, 10, 12, 14, 16])
def test_sixteen_bit_files_keep_their_brightness(tmp_path, suffix, depth):
    deep = RAMP.astype(np.uint16) << (depth - 8)
    assert np.array_equal(read_image(written(tmp_path / f"a{suffix}", deep)), RAMP)


def test_colour_gives_its_red_channel(tmp_path):
    colour = np.dstack([RAMP // 4, RAMP // 2, RAMP])
    assert np.array_equal(read_image(written(tmp_path / "a.png", colour)), RAMP)
    assert np.array_equal(to_grey(np.dstack([colour, RAMP * 0])), RAMP)


def test_exif_rotation_is_applied(tmp_path):
    jpeg = cv2.imencode(".jpg", RAMP)[1].tobytes()
    exif = b"Exif\0\0MM\0*" + struct.pack(">IHHHIHHI", 8, 1, 0x112, 3, 1, 6, 0, 0)
    (tmp_path / "a.jpg").write_bytes(
        jpeg[:2] + b"\xff\xe1" + struct.pack(">H", len(exif) + 2) + exif + jpeg[2:]
    )
    assert read_image(tmp_path / "a.jpg").shape == (256, 64)


def test_a_name_that_is_not_utf8_is_read(tmp_path):
    path = tmp_path / os.fsdecode(b"caf\xe9.png")
    path.write_bytes(png(RAMP))
    assert np.array_equal(read_image(path), RAMP)


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif", ".bmp", ".pgm", ".jp2"])
def test_half_a_file_is_refused(tmp_path, suffix):
    path = written(tmp_path / f"a{suffix}", eye())
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(IrisEdgeError, match=f"a{suffix}: .*cut short"):
        read_image(path)


def test_an_oversize_file_is_refused_unread(tmp_path):
    with (tmp_path / "a.png").open("wb") as file:
        file.truncate(IMAGE_FILE_BYTES + 1)
    with pytest.raises(IrisEdgeError, match="over the limit"):
        read_image(tmp_path / "a.png")


def test_too_many_pixels_are_refused_from_the_header(tmp_path):
    small = png(RAMP)
    header = b"IHDR" + struct.pack(">II", 30_000, 30_000) + small[24:29]
    (tmp_path / "a.png").write_bytes(small[:12] + header + struct.pack(">I", zlib.crc32(header)) + small[33:])
    result = irisedge("locate", tmp_path / "a.png")
    assert result.returncode == 1
    assert "over the limit of 40,000,000 pixels" in result.stderr


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (None, "NumPy array"),
        (np.zeros((0, 5), np.uint8), "rows x columns"),
        (np.zeros((5, 5, 7), np.uint8), "rows x columns"),
        (np.zeros((5, 5), np.float32), "uint8 or uint16"),
        (np.broadcast_to(np.uint8(0), (7000, 7000)), "over the limit"),
        (np.zeros((20, 40_000), np.uint8), "32,000 a side"),
    ],
)
def test_a_bad_array_is_named(image, cause):
    with pytest.raises(IrisEdgeError, match=cause):
        to_grey(image)


@given(st.sampled_from([8, 10, 12, 14]), st.integers(0, 63), st.integers(0, 255), st.integers(0, 65535))
def test_a_stray_pixel_or_a_row_of_metadata_changes_no_other_pixel(depth, row, column, value):
    deep = RAMP.astype(np.uint16) << (depth - 8)
    deep[row, column] = deep[0, :] = value
    changed = to_grey(deep) != RAMP
    changed[row, column] = changed[0, :] = False
    assert not changed.any()


def test_a_cameras_dark_frame_stays_dark_and_a_garbled_one_is_soon_forgotten():
    convert, deep = GreyConverter(), RAMP.astype(np.uint16) * 16
    for _ in range(10):
        convert(deep)
    assert all(np.array_equal(convert(deep // 16), RAMP // 16) for _ in range(100))
    convert(np.full_like(deep, 65535))
    assert np.array_equal([convert(deep) for _ in range(3)][-1], RAMP)


def test_a_stated_depth_keeps_a_dark_picture_dark():
    assert np.array_equal(GreyConverter(12)(RAMP.astype(np.uint16)), RAMP // 16)


def tiff(planes, photometric, order):
    """Uncompressed, with each plane in a strip of its own."""
    count, height, width = planes.shape
    size, kind = planes[0].nbytes, {"u": 1, "i": 2, "f": 3}[planes.dtype.kind]
    lists = struct.pack(f"{order}{2 * count}I", *range(8, 8 + count * size, size), *[size] * count)
    end = 8 + planes.nbytes
    shorts = {256: width, 257: height, 258: 8 * planes.itemsize, 262: photometric, 277: count, 339: kind}
    entries = {tag: struct.pack(f"{order}HIH2x", 3, 1, value) for tag, value in shorts.items()}
    entries[284] = struct.pack(f"{order}HIH2x", 3, 1, 1 + (count > 1))
    for tag, value in {273: end, 279: end + 4 * count}.items() if count > 1 else {273: 8, 279: size}.items():
        entries[tag] = struct.pack(f"{order}HII", 4, count, value)
    directory = b"".join(struct.pack(f"{order}H", tag) + entries[tag] for tag in sorted(entries))
    header = (b"II*\0" if order == "<" else b"MM\0*") + struct.pack(f"{order}I", end + len(lists))
    pixels = planes.astype(planes.dtype.newbyteorder(order)).tobytes()
    return header + pixels + lists + struct.pack(f"{order}H", len(entries)) + directory + bytes(4)


WIDE = RAMP.astype(np.int64)
TIFFS = {
    "white is zero, 8 bits": ([255 - WIDE], "u1", 0),
    "white is zero, 16 bits": ([65535 - WIDE * 257], "u2", 0),
    "white is zero, float": ([1 - WIDE / 255], "f4", 0),
    "planar, 8 bits": ([WIDE, WIDE // 2, WIDE // 4], "u1", 2),
    "planar, 16 bits": ([WIDE * 257, WIDE * 100, WIDE], "u2", 2),
    "int16, 12 bits": ([WIDE * 16], "i2", 1),
    "int16, 15 bits": ([WIDE * 128], "i2", 1),
    "int16 about zero": ([WIDE * 257 - 32768], "i2", 1),
    "int32": ([WIDE], "i4", 1),
    "float to 1": ([WIDE / 255], "f4", 1),
    "float to 255": ([WIDE], "f8", 1),
}


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("kind", TIFFS)
def test_each_kind_of_tiff_gives_the_same_frame(tmp_path, kind, order):
    planes, dtype, photometric = TIFFS[kind]
    (tmp_path / "a.tif").write_bytes(tiff(np.array(planes).astype(dtype), photometric, order))
    assert np.array_equal(read_image(tmp_path / "a.tif"), RAMP)


@pytest.mark.parametrize(
    ("suffix", "kind"), [("jfif", "jpg"), ("jpe", "jpg"), ("pnm", "pgm"), ("jpf", "jp2"), ("dib", "bmp")]
)
def test_a_rarer_suffix_is_found_and_read(tmp_path, suffix, kind):
    written(tmp_path / f"a.{kind}", RAMP).rename(tmp_path / f"a.{suffix}")
    [path] = image_files(tmp_path)
    assert read_image(path).shape == RAMP.shape


def test_a_folder_lists_images_in_order_without_hidden_or_other_files(tmp_path):
    for name in ("b.PNG", "a/c.jpg", "._b.png", ".sync/d.png", "lost+found/f.png", "notes.txt", "e.png.part"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert list(image_files(tmp_path)) == [tmp_path / "a/c.jpg", tmp_path / "b.PNG"]


@pytest.mark.parametrize("depth", range(8, 17))
def test_every_16_bit_value_keeps_exactly_its_top_8_bits(depth):
    values = np.arange(2**16, dtype=np.uint16).reshape(256, 256)
    for plane in (values, values.T[::-1, 3:]):
        assert np.array_equal(to_grey(plane, depth), np.minimum(plane >> depth - 8, 255))
