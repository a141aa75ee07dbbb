"""A real HTTP camera on loopback, read through FFmpeg."""

import contextlib
import math
import time

import numpy as np
import pytest

from irisedge import IrisEdgeError
from irisedge.cli.live_view import read_only_source
from irisedge.settings import SourceSettings
from irisedge.sources import ffmpeg
from irisedge.sources.live import LiveCamera
from support.certificates import self_signed
from support.films import StreamCamera, eye
from support.processes import wait_for


@contextlib.contextmanager
def streaming(camera=None, **settings):
    with (
        camera or StreamCamera(eye()) as camera,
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
        assert wait_for(lambda: source.next(1)).frame.min() > 240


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


def frames_from(source, count):
    return [wait_for(lambda: source.next(0.1), pause=0) for _ in range(count)]


@pytest.mark.parametrize("snapshots", [False, True])
def test_a_bad_frame_is_skipped(snapshots, caplog):
    camera = StreamCamera(eye(), snapshots=snapshots)
    with streaming(camera, stall_s=30) as (_, source):
        camera.bad_every = 3
        frames = frames_from(source, 10)
        assert source.state == "ok"
    assert all(np.abs(frame.astype(int) - eye()).mean() < 5 for frame, _ in frames)
    assert [time for _, time in frames] == sorted({time for _, time in frames})
    assert snapshots or camera.connections == 1
    assert not caplog.records


def test_a_camera_that_sends_only_bad_frames_is_failing():
    with streaming(stall_s=0.5) as (camera, source):
        camera.bad_every = 1
        wait_for(lambda: (source.next(0.05), "no frame can be read" in (source.fault or ""))[1])


def test_a_snapshot_url_that_goes_away_shows_and_heals():
    with streaming(StreamCamera(eye(), snapshots=True), stall_s=0.5) as (camera, source):
        camera.mode = "unplugged"
        reaches(source, "missing")
        camera.mode = "live"
        reaches(source, "ok")


def test_frames_that_are_not_wanted_are_counted_but_not_decoded(monkeypatch):
    with streaming(stall_s=30) as (_, source):
        source.wanted_from, counted = math.inf, source.frames_read
        wait_for(lambda: source.frames_read > counted + 2)
        source.next(0)
        monkeypatch.setattr(ffmpeg, "decode_image", lambda _: pytest.fail("decoded"))
        wait_for(lambda: source.frames_read > counted + 12)
        assert (source.next(0), source.state) == (None, "ok")
        monkeypatch.undo()
        source.wanted_from = now = time.monotonic()
        assert frames_from(source, 1)[0].time >= now


@pytest.mark.parametrize("trust", ["camera_ca", "system", "none"])
def test_an_https_camera_is_read_only_if_it_is_trusted(tmp_path, monkeypatch, trust):
    tls = self_signed(tmp_path)
    if trust == "system":
        monkeypatch.setenv("SSL_CERT_FILE", str(tls[0]))
    settings = {"camera_ca": tls[0]} if trust == "camera_ca" else {}
    with (
        StreamCamera(eye(), tls=tls) as camera,
        read_only_source(SourceSettings(source=camera.url, **settings)) as source,
    ):
        reaches(source, "missing" if trust == "none" else "ok")
        assert trust != "none" or "camera_ca" in source.fault


def test_a_wrong_camera_ca_is_named(tmp_path):
    (tmp_path / "ca.pem").write_text("no certificate")
    settings = SourceSettings(source="https://127.0.0.1:1/", camera_ca=tmp_path / "ca.pem")
    with pytest.raises(IrisEdgeError, match=r"camera_ca: .*not a PEM file"), read_only_source(settings):
        pass
