import inspect
import json
import os
import pprint
import socket
import subprocess
import sys
import time

from paho.mqtt.client import MQTTMessage

IRISEDGE = [sys.executable, "-m", "irisedge"]


def irisedge(*arguments, env=None, **options):
    """Run the command to its end."""
    command = [*IRISEDGE, *map(str, arguments)]
    environment = {**os.environ, **(env or {})}
    return subprocess.run(command, capture_output=True, text=True, env=environment, timeout=200, **options)


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def wait_for(condition, timeout=30, pause=0.02):
    """The first true value that `condition` gives. A timeout shows the state that it was looking at."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still {value!r} after {timeout} s{_state_of(condition)}"
        time.sleep(pause)
    return value


def _state_of(condition):
    """Each variable that a closure uses, or the object whose method it is."""
    if inspect.isfunction(condition):
        used = inspect.getclosurevars(condition).nonlocals
    else:
        used = {"self": getattr(condition, "__self__", condition)}
    return "".join(f"\n{name} = {pprint.pformat(_latest(value))[-3000:]}" for name, value in used.items())


def _latest(value, depth=2):
    """An object as its attributes, a list as its last few items, and an MQTT message as its text."""
    if isinstance(value, MQTTMessage):
        return value.topic, value.payload[:500]
    if isinstance(value, list):
        return [_latest(item, depth) for item in value[-3:]]
    if depth and hasattr(value, "__dict__") and not callable(value):
        return {name: _latest(part, depth - 1) for name, part in vars(value).items() if name[0] != "_"}
    return value


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
