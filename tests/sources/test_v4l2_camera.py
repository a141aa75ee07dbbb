"""The V4L2 back end over the stand-in driver in v4l2_driver.c."""

import contextlib
import ctypes
import errno
import fcntl
import mmap
import os
import shutil
import subprocess
import time
from pathlib import Path

import cv2
import numpy as np
import pytest

from irisedge.cli.live_view import read_only_source
from irisedge.settings import SourceSettings
from irisedge.sources.live import CameraMissingError, LiveCamera
from irisedge.sources.v4l2_camera import V4L2Camera
from support.processes import wait_for

WIDTH, HEIGHT = 752, 48
PICTURE = cv2.GaussianBlur(np.random.default_rng(0).integers(0, 256, (HEIGHT, WIDTH), np.uint8), (0, 0), 1)
CHROMA = np.full_like(PICTURE, 128)


def deep(bits):
    return (PICTURE.astype("<u2") << (bits - 8) | 1).view(np.uint8)


ROWS = {
    "GREY": PICTURE,
    "YUYV": np.dstack([PICTURE, CHROMA]),
    "UYVY": np.dstack([CHROMA, PICTURE]),
    "Y10 ": deep(10),
    "Y12 ": deep(12),
    "Y14 ": deep(14),
    "Y16 ": deep(12),
    "Y10P": np.dstack([PICTURE.reshape(HEIGHT, -1, 4), CHROMA[:, : WIDTH // 4]]),
    "NV12": np.vstack([PICTURE, CHROMA[: HEIGHT // 2]]),
    "NM12": PICTURE,
    "MJPG": cv2.imencode(".jpg", PICTURE, [cv2.IMWRITE_JPEG_QUALITY, 100])[1].reshape(1, -1),
}


class Driver:
    """Reads and sets the driver's variables."""

    def __init__(self, library, node):
        self._library, self.node = library, node

    def __getitem__(self, name):
        return ctypes.c_uint.in_dll(self._library, name).value

    def set(self, **values):
        for name, value in values.items():
            ctypes.c_uint.in_dll(self._library, name).value = value

    def ioctl(self, _, request, argument):
        if error := self._library.driver_ioctl(ctypes.c_uint(request), ctypes.byref(argument)):
            raise OSError(error, os.strerror(error))

    def show(self, fourcc, padding=0, data_offset=0):
        """Each buffer differs in its first byte, as a sensor's noise would make it."""
        rows = ROWS[fourcc].reshape(len(ROWS[fourcc]), -1)
        data = bytes(data_offset) + np.pad(rows, [(0, 0), (0, padding)], constant_values=255).tobytes()
        size = -(-len(data) // mmap.PAGESIZE) * mmap.PAGESIZE
        buffers = [bytearray(data.ljust(size, b"\0")) for _ in range(4)]
        buffers[1][0] ^= fourcc == "GREY"
        self.node.write_bytes(b"".join(buffers))
        self.set(fourcc=int.from_bytes(fourcc.encode(), "little"), width=WIDTH, height=HEIGHT)
        self.set(
            stride=rows.shape[1] + padding, bytes_used=len(data), buffer_bytes=size, data_offset=data_offset
        )

    def open(self, **settings):
        return contextlib.closing(
            LiveCamera("test", V4L2Camera(self.node).frames, SourceSettings(**settings))
        )


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    library = tmp_path_factory.mktemp("driver") / "driver.so"
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-o", library, Path(__file__).with_name("v4l2_driver.c")], check=True
    )
    return library


@pytest.fixture
def driver(built, tmp_path, monkeypatch):
    driver = Driver(ctypes.CDLL(shutil.copy(built, tmp_path)), tmp_path / "video0")
    driver.show("GREY")
    monkeypatch.setattr(fcntl, "ioctl", driver.ioctl)
    return driver


def frame_from(source):
    return wait_for(lambda: source.next(0.1), pause=0)


def reaches(source, state):
    wait_for(lambda: (source.next(0.05), source.state)[1] == state)


@pytest.mark.parametrize("layout", ["tight", "padded", "multi-planar"])
@pytest.mark.parametrize("fourcc", ROWS)
def test_each_format_and_layout_gives_the_same_frame(driver, fourcc, layout):
    driver.set(is_multi_planar=layout == "multi-planar")
    driver.show(fourcc, padding=16 * (layout != "tight"), data_offset=64 * (layout == "multi-planar"))
    with driver.open() as source:
        assert np.abs(frame_from(source).frame.astype(int) - PICTURE).max() <= 1


def test_bit_depth_overrides_what_the_picture_suggests(driver):
    driver.show("Y16 ")
    with driver.open(bit_depth=14) as source:
        assert np.array_equal(frame_from(source).frame, PICTURE >> 2)


def test_exposure_and_gain_are_set_and_a_value_out_of_range_is_named(driver, caplog):
    with driver.open(exposure=80, gain=500) as source:
        frame_from(source)
        assert (driver["exposure"], driver["gain"]) == (80, 100)
        source.reconfigure(SourceSettings(exposure=40))
        frame_from(source)
        assert driver["exposure"] == 40
    assert "gain is set to 500, but the camera uses 100" in caplog.text


def test_a_damaged_frame_is_skipped(driver):
    driver.set(damaged_every=2)
    with driver.open(stall_s=30) as source:
        assert all(frame_from(source).frame[0, 0] == PICTURE[0, 0] for _ in range(10))
    assert driver["starts"] == 1


def test_a_frame_that_waited_in_the_driver_is_not_served(driver):
    with driver.open(stall_s=30) as source:
        frame_from(source)
        time.sleep(1.3)
        driver.set(age_ms=1200)
        time.sleep(0.1)
        source.next(0)
        assert source.next(0.2) is None
        driver.set(age_ms=200)
        assert frame_from(source).time <= time.monotonic() - 0.2


def test_a_driver_whose_stamps_are_wrong_is_still_read(driver):
    driver.set(is_stamp_wrong=1)
    started = time.monotonic()
    with driver.open() as source:
        assert frame_from(source).time > started


@pytest.mark.parametrize(
    ("fault", "state", "cause"),
    [
        (errno.EAGAIN, "stalled", "no frame arrives"),
        (errno.ENODEV, "missing", "unplugged"),
        (errno.EBUSY, "failing", "another program"),
    ],
)
def test_a_fault_shows_and_heals(driver, fault, state, cause):
    with driver.open(stall_s=0.2) as source:
        frame_from(source)
        driver.set(fault=fault)
        wait_for(lambda: (source.next(0.05), source.state == state and cause in (source.fault or ""))[1])
        driver.set(fault=0)
        wait_for(lambda: source.next(0.05) and driver["starts"] > 1)


def test_a_size_that_the_camera_lacks_is_named(driver):
    with driver.open(width=640, height=480, pixel_format="grey") as source:
        reaches(source, "failing")
        assert "does not offer GREY at 640x480" in source.fault


def test_a_device_that_is_no_camera_is_named():
    with read_only_source(SourceSettings(source="/dev/null")) as source:
        reaches(source, "failing")
        assert "not a video capture device" in source.fault


def test_an_absent_device_is_missing_and_not_an_error():
    with read_only_source(SourceSettings(source="/dev/v4l/by-id/absent")) as source:
        reaches(source, "missing")


def test_a_renumbered_camera_is_followed_and_its_old_number_is_not(tmp_path):
    by_id = tmp_path / "by-id"
    by_id.mkdir()
    for name in ("video0", "video2"):
        (tmp_path / name).touch()
    (by_id / "usb-iris").symlink_to("../video0")
    camera = V4L2Camera(tmp_path / "video0", (by_id,))
    assert camera.node() == tmp_path / "video0"

    (by_id / "usb-iris").unlink()  # and some other camera is now video0
    with pytest.raises(CameraMissingError):
        camera.node()
    (by_id / "usb-iris").symlink_to("../video2")
    assert camera.node() == tmp_path / "video2"
