import contextlib
import subprocess

import numpy as np
import pytest

from irisedge.settings import SourceSettings
from irisedge.sources.video import Video
from support.films import eye


def film(path, frames, options, pixels="gray"):
    height, width = frames[0].shape
    command = f"ffmpeg -v error -f rawvideo -pix_fmt {pixels} -s {width}x{height} -r 30 -i - {options}"
    subprocess.run([*command.split(), path], input=np.array(frames).tobytes(), check=True)
    return path


def read(path, wanted_from=0):
    frames = []
    with contextlib.closing(Video(path, SourceSettings())) as video:
        video.wanted_from = wanted_from
        while not video.ended:
            frames.append(video.next(0))
    return [timed for timed in frames if timed]


@pytest.mark.parametrize("codec", ["ffv1", "png"])
@pytest.mark.parametrize("depth", [10, 16])
def test_a_deep_film_is_read_as_its_png_would_be(tmp_path, codec, depth):
    deep = eye().astype("<u2") << (depth - 8)
    frames = read(film(tmp_path / "a.mkv", [deep] * 3, f"-c:v {codec}", "gray16le"))
    assert [np.array_equal(frame, eye()) for frame, _ in frames] == [True] * 3
    assert [round(time * 30) for _, time in frames] == [0, 1, 2]


@pytest.mark.parametrize("shape", ["scale=224:240,setsar=10/7", "scale=320:168,setsar=7/10"])
def test_pixels_are_made_square(tmp_path, shape):
    [(frame, _)] = read(film(tmp_path / "a.mp4", [eye()], f"-vf {shape} -crf 5 -pix_fmt yuv420p"))
    assert frame.shape == eye().shape
    assert np.abs(frame.astype(int) - eye()).mean() < 4


@pytest.mark.parametrize("suffix", ["mkv", "mp4"])
def test_an_intact_film_of_variable_frame_rate_gets_no_warning(tmp_path, caplog, suffix):
    options = r"-vf select=lt(n\,10)+not(mod(n\,4)) -fps_mode vfr -preset ultrafast"
    assert len(read(film(tmp_path / f"a.{suffix}", [eye()] * 60, options))) == 22
    assert not caplog.records


def test_a_film_that_is_cut_short_gets_one(tmp_path, caplog):
    path = film(tmp_path / "a.mkv", [eye()] * 60, "-c:v mjpeg")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    read(path)
    assert "of 2.0 seconds could be read" in caplog.text


def test_frames_before_the_wanted_time_are_passed_over(tmp_path):
    assert len(read(film(tmp_path / "a.mkv", [eye()] * 30, "-c:v mjpeg"), wanted_from=0.49)) == 15
