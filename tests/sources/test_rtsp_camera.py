"""H.264 and MJPEG from a real RTSP server."""

import contextlib
import time

import numpy as np
import pytest

from irisedge.cli.live_view import read_only_source
from irisedge.settings import SourceSettings
from support.certificates import self_signed
from support.films import eye
from support.processes import wait_for
from support.rtsp import RtspCamera

FPS = 15
DARK = np.full_like(eye(), 10)


@contextlib.contextmanager
def streaming(folder, stall_s=30, **options):
    with (
        RtspCamera(folder, eye(), FPS, **options) as camera,
        read_only_source(SourceSettings(source=camera.url, stall_s=stall_s)) as source,
    ):
        assert np.abs(frame_from(source).frame.astype(int) - eye()).mean() < 5
        yield camera, source


def frame_from(source):
    return wait_for(lambda: source.next(0.1), timeout=60, pause=0)


@pytest.mark.parametrize("codec", ["h264", "mjpeg"])
def test_lost_packets_do_not_end_the_stream(tmp_path, codec):
    with streaming(tmp_path, codec=codec, noise=8) as (camera, source):
        camera.loss = 0.03
        wait_for(lambda: source.next(0.1) and camera.packets_dropped >= 5, pause=0)
        frame_from(source)
        assert (source.state, camera.connections) == ("ok", 1)


@pytest.mark.parametrize("stall_s", [0.5, 30], ids=["reopened", "waited out"])
def test_no_frame_from_before_a_stall_is_served_after_it(tmp_path, stall_s):
    with streaming(tmp_path, stall_s) as (camera, source):
        camera.stalled = True
        time.sleep(0.5)
        camera.play([eye(), DARK] + [DARK] * 2 * FPS)
        assert source.next(0) is None
        camera.stalled = False
        assert all(frame_from(source).frame.max() < 40 for _ in range(10))


def test_a_camera_that_restarts_is_read_again_and_time_goes_on(tmp_path):
    with streaming(tmp_path) as (camera, source):
        camera.stop()
        wait_for(lambda: (source.next(0.05), source.state)[1] == "missing")
        restarted = time.monotonic()
        camera.start()
        assert restarted - 1 < frame_from(source).time <= time.monotonic()


def test_a_still_scene_with_rare_keyframes_is_not_frozen(tmp_path, caplog):
    with streaming(tmp_path, stall_s=1.5, noise=0, keyframe_s=4) as (_, source):
        for _ in range(3 * FPS):
            frame_from(source)
    assert "frozen" not in caplog.text


def test_rtsps_is_read_only_if_the_camera_is_trusted(tmp_path):
    tls = self_signed(tmp_path)
    with RtspCamera(tmp_path, eye(), FPS, tls=tls) as camera:
        with read_only_source(SourceSettings(source=camera.secure_url)) as source:
            wait_for(lambda: source.next(0.05) or source.state == "missing")
            assert source.state == "missing"
        with read_only_source(SourceSettings(source=camera.secure_url, camera_ca=tls[0])) as source:
            frame_from(source)
