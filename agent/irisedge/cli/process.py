"""How a long-running command stops."""

import os
import signal
import threading
from typing import NoReturn


def stop_on_signals() -> threading.Event:
    """An event that Ctrl-C and SIGTERM set."""
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())
    return stop


def exit_now(status: int = 0) -> NoReturn:
    """A camera's thread may be stuck inside OpenCV, where the interpreter's own exit would abort."""
    os._exit(status)
