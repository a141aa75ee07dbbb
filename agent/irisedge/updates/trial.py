"""Trying a model in a child process, where a hang, a crash or a grab for memory costs the agent nothing."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

from pydantic import ValidationError

from irisedge.updates.messages import Cause, Fault, UpdateError

PASSED = b"passed"


class Trial:
    def __init__(self, model: Path, latency_limit_ms: float, timeout_s: float) -> None:
        self._timeout_s = timeout_s
        self._deadline = time.monotonic() + timeout_s
        limits = (str(latency_limit_ms), str(timeout_s))
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-m", "irisedge.updates.trial_child", model, *limits],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},  # each thread's buffer counts as its memory
            start_new_session=True,  # Ctrl-C is for the agent, and says nothing about the model
        )

    def passed(self) -> bool:
        """False while it runs. Raises `UpdateError` if the model has failed."""
        status = self._child.poll()
        if status is None and time.monotonic() < self._deadline:
            return False
        if status in (None, -signal.SIGALRM):
            raise UpdateError(Cause.TIMED_OUT, f"its check did not end in {self._timeout_s:g} s")
        outcome = self._child.communicate()[0]
        if status == 0 and outcome == PASSED:
            return True
        try:
            fault = Fault.model_validate_json(outcome)
        except ValidationError:
            ending = signal.strsignal(-status) if status and status < 0 else f"exit status {status}"
            raise UpdateError(Cause.CRASHED, f"its check crashed: {ending}") from None
        raise UpdateError(fault.reason, fault.detail)

    def close(self) -> None:
        with self._child:
            self._child.kill()
