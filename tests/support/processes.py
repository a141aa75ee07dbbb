import inspect
import json
import os
import pprint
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
    states = {name: getattr(value, "__dict__", None) or value for name, value in used.items()}
    return "".join(f"\n{name} = {pprint.pformat(state, depth=4)[-3000:]}" for name, state in states.items())


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
