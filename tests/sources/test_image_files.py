import os
import struct
import zlib

import cv2
import numpy as np
import pytest

from irisedge import IrisEdgeError, read_image
from irisedge.core.grey import to_grey
from irisedge.core.limits import IMAGE_FILE_BYTES
from irisedge.sources.devices import RawFrames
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


@pytest.mark.parametrize(
    ("pixel_format", "raw"),
    [
        ("GREY", RAMP),
        ("YUYV", np.dstack([RAMP, np.full_like(RAMP, 128)])),
        ("MJPEG", cv2.imencode(".jpg", RAMP, [cv2.IMWRITE_JPEG_QUALITY, 100])[1].reshape(1, -1)),
        ("Y10", RAMP.astype(np.uint16) * 4 + 3),
        ("Y16", RAMP.astype(np.uint16) * 257),
        ("Y16", RAMP.astype(np.uint16) * 16),
    ],
)
def test_each_camera_format_gives_the_same_frame(pixel_format, raw):
    frame = RawFrames(pixel_format)(raw)
    assert frame.dtype == np.uint8
    assert np.abs(frame.astype(int) - RAMP).max() <= (pixel_format == "MJPEG")


@pytest.mark.parametrize(("pixel_format", "gain"), [("Y10", 4), ("Y16", 256)])
def test_a_cameras_dark_frame_stays_dark(pixel_format, gain):
    convert = RawFrames(pixel_format)
    convert(RAMP.astype(np.uint16) * gain)
    assert np.array_equal(convert((RAMP // 16).astype(np.uint16) * gain), RAMP // 16)


def test_a_folder_lists_images_in_order_without_hidden_or_other_files(tmp_path):
    for name in ("b.PNG", "a/c.jpg", "._b.png", ".sync/d.png", "notes.txt", "e.png.part"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert list(image_files(tmp_path)) == [tmp_path / "a/c.jpg", tmp_path / "b.PNG"]
