"""The unit that speed targets are given in. Import this first: it pins the libraries to one thread."""

import sys
from pathlib import Path

SHARED = Path(__file__).resolve().parents[2] / "shared"
DATA = SHARED / "data"

sys.path.append(str(SHARED / "tools"))
from yardstick import graph, in_yardsticks, seconds, yardstick  # noqa: E402

__all__ = ["DATA", "graph", "in_yardsticks", "seconds", "yardstick"]
