"""Counts the crashes that happen inside a model, and no others.

An empty file exists only while the model loads or runs, so each file that is left is one crash or hang in
it. That needs no free block. Files are named for the host's boot, so that a power cut does not count.
"""

import contextlib
import secrets
from collections.abc import Iterable
from pathlib import Path

from irisedge.model.prediction import FrameScore
from irisedge.model.predictor import Predictor
from irisedge.vision.located import LocatedFrame

BOOT_ID = Path("/proc/sys/kernel/random/boot_id")


class CrashMarker:
    """A context manager around whatever runs the model."""

    def __init__(self, folder: Path, model: str, push: int) -> None:
        self.prefix = f"{model}.{push}.{_boot_id()}."
        self.crashes = len(list(folder.glob(f"{self.prefix}*.run")))
        self._path = folder / f"{self.prefix}{secrets.token_hex(4)}.run"

    def __enter__(self) -> None:
        with contextlib.suppress(OSError):
            self._path.touch()

    def __exit__(self, *_: object) -> None:
        with contextlib.suppress(OSError):
            self._path.unlink()


class GuardedPredictor(Predictor):
    """A pushed model. It scores inside its `marker`, for as long as it has one."""

    marker: CrashMarker | None = None

    def score(self, located: LocatedFrame) -> FrameScore:
        with self.marker or contextlib.nullcontext():
            return super().score(located)


def remove_stale_markers(folder: Path, current: Iterable[CrashMarker]) -> None:
    """Remove the markers of every other model, push and boot."""
    prefixes = tuple(marker.prefix for marker in current)
    with contextlib.suppress(OSError):
        for path in folder.glob("*.run"):
            if not path.name.startswith(prefixes):
                path.unlink()


def _boot_id() -> str:
    try:
        return BOOT_ID.read_text().strip()
    except OSError:
        return "unknown"
