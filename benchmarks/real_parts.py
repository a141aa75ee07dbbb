"""Lets benchmarks use the tests' brokers, kiosks and footage. Import this before `support`."""

import contextlib
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))


@contextlib.contextmanager
def scratch():
    with tempfile.TemporaryDirectory(prefix="irisedge-bench-") as folder:
        yield Path(folder)
