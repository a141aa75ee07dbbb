import json
import os
import socket
import subprocess
import sys
import time

IRISEDGE = [sys.executable, "-m", "irisedge"]


def irisedge(*arguments, env=None, **options):
    """Run the command to its end."""
    command = [*IRISEDGE, *map(str, arguments)]
    environment = {**os.environ, **(env or {})}
    return subprocess.run(command, capture_output=True, text=True, env=environment, timeout=200, **options)


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def wait_for(condition, timeout=30, pause=0.02):
    """The first true value that `condition` gives."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still not true after {timeout} s"
        time.sleep(pause)
    return value


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
