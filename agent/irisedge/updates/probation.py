"""Probation: a new model is rolled back if it raises errors or crashes the agent.

Each run on probation leaves an empty file, which a clean exit removes; so the files count the crashes, and
need no free block. They are named for the host's boot, so that a power cut is not held against a model.
"""

import contextlib
import secrets
from pathlib import Path

from irisedge.updates.messages import Cause, Fault
from irisedge.updates.record import InstalledModel

VISITS_TO_PASS = 20
ERRORS_TO_FAIL = 3
CRASHES_TO_FAIL = 3
BOOT_ID = Path("/proc/sys/kernel/random/boot_id")


class Probation:
    def __init__(self, folder: Path, model: InstalledModel) -> None:
        self.model = model.id
        self._good_visits = self._errors = 0
        self.prefix = f"{model.id}.{_boot_id()}."
        self._marker = folder / f"{self.prefix}{secrets.token_hex(4)}.run"
        self._crashes = len(list(folder.glob(f"{self.prefix}*.run")))
        with contextlib.suppress(OSError):
            self._marker.touch()

    def count_visit(self, failed: bool) -> None:
        self._errors += failed
        self._good_visits += not failed

    @property
    def passed(self) -> bool:
        return self._good_visits >= VISITS_TO_PASS

    @property
    def fault(self) -> Fault | None:
        if self._crashes >= CRASHES_TO_FAIL:
            return Fault(
                reason=Cause.AGENT_CRASHES, detail=f"the agent crashed {self._crashes} times with it"
            )
        if self._errors >= ERRORS_TO_FAIL:
            return Fault(reason=Cause.VISIT_ERRORS, detail=f"the model raised in {self._errors} visits")
        return None

    def exit_cleanly(self) -> None:
        with contextlib.suppress(OSError):
            self._marker.unlink()


def remove_stale_markers(folder: Path, current: Probation | None) -> None:
    """Remove the crash markers of every other model and boot."""
    with contextlib.suppress(OSError):
        for marker in folder.glob("*.run"):
            if not (current and marker.name.startswith(current.prefix)):
                marker.unlink()


def _boot_id() -> str:
    try:
        return BOOT_ID.read_text().strip()
    except OSError:
        return "unknown"
