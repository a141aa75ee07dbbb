"""A copy of the outbox's counters in a file of its own, so that a loss shows even if the outbox is gone.

The file has a fixed size and is overwritten in place, which also works on a full disk. It holds no answer.
"""

import contextlib
import os
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, NonNegativeInt, ValidationError

FILE_BYTES = 256


class Ledger(BaseModel):
    """An answer is a message or, in counts-only mode, one visit in a total."""

    model_config = ConfigDict(defer_build=True)

    format: Literal[1] = 1
    recorded: NonNegativeInt = 0  # answers ever saved in the outbox
    waiting: NonNegativeInt = 0  # those of them that are not yet delivered
    in_memory: NonNegativeInt = 0  # answers that the disk did not take, and that no file could give again
    dropped: NonNegativeInt = 0
    corruptions: NonNegativeInt = 0


def read_ledger(path: Path) -> Ledger:
    try:
        with path.open("rb") as file:
            return Ledger.model_validate_json(file.read(FILE_BYTES))
    except (OSError, ValidationError):
        return Ledger()


def write_ledger(path: Path, ledger: Ledger, sync: bool = False) -> None:
    """A failure is ignored: the outbox reports the disk, and a stale ledger loses no message."""
    with contextlib.suppress(OSError):
        handle = os.open(path, os.O_WRONLY | os.O_CREAT, 0o600)
        try:
            os.write(handle, ledger.model_dump_json().encode().ljust(FILE_BYTES))
            if sync:
                os.fdatasync(handle)
        finally:
            os.close(handle)
