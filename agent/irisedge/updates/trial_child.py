"""The child process of a trial. It prints `passed`, or the fault as JSON."""

import contextlib
import os
import resource
import signal
import statistics
import sys
import time
from pathlib import Path

from irisedge.core.errors import IrisEdgeError
from irisedge.core.limits import MEGABYTE
from irisedge.updates.messages import Cause, UpdateError
from irisedge.updates.trial import PASSED

MEMORY_BYTES = 768 * MEGABYTE
TIMED_RUNS = 3


def check(model: bytes, latency_limit_ms: float) -> None:
    from irisedge.model.predictor import Predictor  # under the limits

    try:
        predictor = Predictor.from_bytes(model)
        inputs = predictor.sample_inputs()
        times_ms = []
        for _ in range(TIMED_RUNS):
            # CPU time, so that a host that is busy just now does not refuse a good model.
            start = time.process_time()
            predictor.run(inputs)
            times_ms.append(1000 * (time.process_time() - start))
    except IrisEdgeError as error:
        raise UpdateError(Cause.INVALID_MODEL, str(error)) from None
    if (latency_ms := statistics.median(times_ms)) > latency_limit_ms:
        raise UpdateError(Cause.TOO_SLOW, f"{latency_ms:.1f} ms is over the limit of {latency_limit_ms:g} ms")
    try:
        predictor.check_known_answers()
    except IrisEdgeError as error:
        raise UpdateError(Cause.WRONG_ANSWERS, str(error)) from None


def _limit_self(timeout_s: float) -> None:
    signal.setitimer(signal.ITIMER_REAL, timeout_s)  # ends it even if the agent has been killed
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with contextlib.suppress(ValueError):  # the limit is lower already
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    with contextlib.suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")  # a host short of memory kills this first


if __name__ == "__main__":
    path, latency_limit, timeout = sys.argv[1:]
    _limit_self(float(timeout))
    try:
        check(Path(path).read_bytes(), float(latency_limit))
        outcome = PASSED
    except UpdateError as failure:
        outcome = failure.fault.encode()
    os.write(sys.stdout.fileno(), outcome)
