"""Each example as its own process, with a stand-in for the hardware's module."""

import os
import subprocess
import sys

import pytest

from support.data import ROOT

SDK = """
import contextlib, types
from support.films import eye

scans = [types.SimpleNamespace(left=eye(n), right=eye(n)[:, ::-1], ticket=f"t{n}") for n in range(3)]

def Scanner():
    return contextlib.nullcontext(types.SimpleNamespace(wait_for_scan=lambda: scans and scans.pop(0)))
"""

PICAMERA2 = """
import contextlib, itertools, cv2, numpy
from support.films import empty, people

class Picamera2(contextlib.AbstractContextManager):
    def create_video_configuration(self, main, queue):
        assert main["format"] == "YUV420"
        return main["size"]

    def configure(self, size):
        self.size = size

    def start(self):
        self.film = itertools.chain(people(2), itertools.repeat(empty()))

    def capture_array(self):
        width, height = self.size
        planes = numpy.full((height * 3 // 2, width + 64), 128, numpy.uint8)
        planes[:height, :width] = cv2.resize(next(self.film), self.size)
        return planes

    def __exit__(self, *_):
        pass
"""


@pytest.fixture
def start(broker, tmp_path):
    def start(example, module, code):
        (tmp_path / f"{module}.py").write_text(code)
        variables = {f"IRISEDGE_{key.upper()}": value for key, value in broker.settings.items()}
        env = os.environ | variables | {"IRISEDGE_MODEL": "starter"}
        env["PYTHONPATH"] = f"{tmp_path}:{ROOT / 'tests'}"
        command = [sys.executable, ROOT / "examples" / example]
        return subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True)

    return start


def test_each_capture_of_an_sdk_is_one_visit_that_the_program_hears(start, subscriber):
    with start("vendor_sdk.py", "iris_sdk", SDK) as example:
        heard = example.stdout.read().splitlines()
    messages = subscriber.wait("prediction", 3)
    assert example.returncode == 0
    assert heard == [f"t{number} {message['sex']}" for number, message in enumerate(messages)]
    assert [message["frames"] for message in messages] == [2, 2, 2]


def test_a_raspberry_pi_camera_counts_its_visitors_and_stops_on_a_signal(start, subscriber):
    with start("raspberry_pi.py", "picamera2", PICAMERA2) as example:
        try:
            messages = subscriber.wait("prediction", 2)
        finally:
            example.terminate()
    assert example.returncode == 0
    assert all(message["probability_female"] is not None for message in messages)
