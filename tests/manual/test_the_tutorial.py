"""Follows docs/tutorial.md with the simulator. test_installing.py covers its first step."""

import contextlib
import csv
import os
import subprocess
import sys
from functools import partial
from pathlib import Path
from urllib.request import urlopen

from support.broker import needs_mosquitto
from support.processes import free_port, is_listening, wait_for
from support.secured import commands

CAMERA = "/dev/v4l/by-id/usb-camera-video-index0"


class Reader:
    """Types the tutorial's commands, with free ports in place of the documented ones."""

    def __init__(self, folder, broker):
        self.preview_port, self.dashboard_port = free_port(), free_port()
        self.changes = {CAMERA: "simulator", "1883": broker.port}
        self.changes |= {"8765": self.preview_port, "8780": self.dashboard_port}
        env = {**os.environ, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
        self.shell = {"shell": True, "cwd": folder, "env": env, "text": True}

    def step(self, heading):
        blocks = commands("tutorial.md", heading)
        for documented, here in self.changes.items():
            blocks = [block.replace(documented, str(here)) for block in blocks]
        return blocks

    def run(self, block):
        done = subprocess.run(f"set -e\n{block}", capture_output=True, **self.shell)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    @contextlib.contextmanager
    def terminal(self, line):
        with subprocess.Popen(f"exec {line}", **self.shell) as process:
            try:
                yield
            finally:
                process.terminate()


def page(port, path="/"):
    wait_for(lambda: is_listening(port))
    with urlopen(f"http://127.0.0.1:{port}{path}") as response:
        return response.read().decode()


@needs_mosquitto
def test_the_tutorial_leads_from_a_camera_to_counts(tmp_path, broker, subscriber):
    reader = Reader(tmp_path, broker)
    reader.run(*reader.step("2. Describe the kiosk"))

    preview, doctor = reader.step("3. Aim the camera")
    with reader.terminal(preview):
        assert "<html" in page(reader.preview_port)
    assert "FAIL" not in reader.run(doctor)

    dashboard, agent = reader.step("4. Start the dashboard and the agent")[0].splitlines()
    with reader.terminal(dashboard), reader.terminal(agent):
        subscriber.wait("model", state="waiting_for_model")
        wait_for(lambda: "lobby-1" in page(reader.dashboard_port), pause=0.3)

        [push_and_status] = reader.step("5. Give it a model")
        assert "starter" in reader.run(push_and_status).splitlines()[-1]

        counts = partial(page, reader.dashboard_port, "/counts.csv")
        [row, *_] = wait_for(lambda: [*csv.DictReader(counts().splitlines())], 60, pause=0.5)
        assert row["device"] == "lobby-1"
        assert sum(int(row[sex]) for sex in ("female", "male", "undetermined")) > 0

        reader.run(*reader.step("7. Change a setting from the desk"))
        assert "leave_s=0.6" in reader.run(push_and_status.splitlines()[-1])
        # With a `leave_s` as long as the simulator's gaps, its visitors would merge into one.
        subscriber.wait("prediction", len(subscriber.messages("prediction")) + 2)
