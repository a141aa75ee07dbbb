"""A short form of benchmarks/visits.py."""

import shutil

import pytest

from support import visitors
from support.data import real_data


@pytest.mark.skipif(not shutil.which("mediamtx"), reason="mediamtx is not installed")
def test_each_real_visitor_over_rtsp_is_counted_once(tmp_path, monkeypatch):
    monkeypatch.setattr(visitors, "STREAM_FAULTS", ("blink", "reconnect", "hides poster", "none"))
    counts, poster = visitors.over_rtsp(tmp_path, real_data("canada/manifest.csv"), 4, pace=1.6)
    assert counts == [1] * 4
    assert poster <= 1


def test_each_real_capture_in_a_folder_is_counted_once(tmp_path, monkeypatch):
    monkeypatch.setattr(visitors, "FOLDER_FAULTS", ("blink", "slow write", "kill", "none"))
    assert visitors.through_folder(tmp_path, real_data("canada/manifest.csv"), 8) == ([1] * 8, 0)
