"""A real MJPEG stream on loopback, read through FFmpeg. No V4L2 device can be had in a test."""

import contextlib
import time

import numpy as np
import pytest

from irisedge.cli.live_view import read_only_source
from irisedge.settings import SourceSettings
from irisedge.sources.devices import CameraMissingError, V4L2Device
from irisedge.sources.live import LiveCamera
from support.films import StreamCamera, eye
from support.processes import wait_for


@contextlib.contextmanager
def streaming(**settings):
    with (
        StreamCamera(eye()) as camera,
        read_only_source(SourceSettings(source=camera.url, **settings)) as source,
    ):
        wait_for(lambda: source.next(0.1))
        yield camera, source


def reaches(source, state):
    wait_for(lambda: (source.next(0.05), source.state)[1] == state)


def test_a_slow_consumer_gets_the_newest_frame():
    with streaming() as (camera, source):
        before = source.frames_read
        wait_for(lambda: source.frames_read > before + 10)
        camera.frame = np.full_like(eye(), 250)
        changed = source.frames_read
        wait_for(lambda: source.frames_read > changed + 20)
        assert source.next(1).frame.min() > 240


@pytest.mark.parametrize(
    ("mode", "state"), [("unplugged", "missing"), ("stalled", "stalled"), ("frozen", "frozen")]
)
def test_a_fault_shows_and_heals(mode, state):
    with streaming(stall_s=0.5) as (camera, source):
        camera.mode = mode
        reaches(source, state)
        source.next(0)
        assert source.next(0.2) is None
        camera.mode = "live"
        reaches(source, "ok")


def test_a_frozen_picture_is_not_served_again_after_reopening():
    with streaming(stall_s=0.3) as (camera, source):
        camera.mode = "frozen"
        reaches(source, "frozen")
        frames, connections = source.frames_read, camera.connections
        wait_for(lambda: camera.connections >= connections + 2)
        assert source.frames_read == frames


def test_a_covered_lens_is_not_a_frozen_camera():
    with streaming(stall_s=1) as (camera, source):
        camera.frame, camera.mode = np.zeros_like(eye()), "frozen"
        frames = source.frames_read
        wait_for(lambda: source.frames_read > frames + 50)


def test_instant_read_failures_are_retried_at_leisure():
    opened = []

    def opener(_):
        opened.append(time.monotonic())
        yield from ()

    with contextlib.closing(LiveCamera("test", opener, SourceSettings())) as source:
        reaches(source, "failing")
        wait_for(lambda: len(opened) >= 4)
    assert opened[3] - opened[0] > 1


def test_resting_lets_go_of_the_camera():
    with streaming() as (camera, source):
        source.rest()
        wait_for(lambda: camera.viewers == 0)
        reaches(source, "ok")


def test_rotation_comes_before_mirroring():
    with streaming(rotate=90, mirror=True) as (_, source):
        frame = wait_for(lambda: source.next(0.1)).frame
    assert np.abs(frame.astype(int) - eye().T).mean() < 5


def test_a_renumbered_camera_is_followed_and_its_old_number_is_not(tmp_path):
    by_id = tmp_path / "by-id"
    by_id.mkdir()
    for name in ("video0", "video2"):
        (tmp_path / name).touch()
    (by_id / "usb-iris").symlink_to("../video0")
    device = V4L2Device(tmp_path / "video0", SourceSettings(), (by_id,))
    assert device.node() == tmp_path / "video0"

    (by_id / "usb-iris").unlink()  # and some other camera is now video0
    with pytest.raises(CameraMissingError):
        device.node()
    (by_id / "usb-iris").symlink_to("../video2")
    assert device.node() == tmp_path / "video2"


def test_an_absent_device_is_missing_and_not_an_error():
    with read_only_source(SourceSettings(source="/dev/v4l/by-id/absent")) as source:
        reaches(source, "missing")
