"""The first release, from git's history. It runs on this environment's libraries."""

import io
import subprocess
import sys
import tarfile

import pytest

from support.data import ROOT

COMMIT = "927c4cd"
PACKAGES = ("agent", "training", "deploy")


class ReleasedCheckout:
    """`python -m irisedge` runs the released code wherever `env` is set."""

    def __init__(self, folder):
        archive = subprocess.run(["git", "archive", COMMIT], cwd=ROOT, capture_output=True)
        if archive.returncode:
            pytest.skip(f"this checkout's history lacks the release {COMMIT}")
        with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
            files.extractall(folder, filter="data")
        self.folder = folder
        self.starter = folder / "agent/irisedge/model/starter.onnx"
        # The installed entry points name today's modules, so the release gets its own beside it.
        metadata = folder / "agent/irisedge-0.1.0.dist-info"
        metadata.mkdir()
        (metadata / "METADATA").write_text("Name: irisedge\nVersion: 0.1.0\n")
        (metadata / "entry_points.txt").write_text(
            "[irisedge.commands]\nfleet = irisedge_deploy.commands:fleet\n"
        )
        self.env = {"PYTHONPATH": ":".join(str(folder / package) for package in PACKAGES)}
        where = [sys.executable, "-c", "import irisedge; print(irisedge.__file__)"]
        assert str(folder) in subprocess.check_output(where, env=self.env, text=True)
