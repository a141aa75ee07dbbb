"""A copy of the outbox's counters in a file of its own, so that a loss shows even if the outbox is gone.

The file has a fixed size and is overwritten in place, which also works on a full disk. It holds no answer.
"""

import contextlib
import os
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, NonNegativeInt, ValidationError

from irisedge.delivery.database import SEXES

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


class SavedCounts(NamedTuple):
    """What the outbox's file holds, or was last known to."""

    depth: int
    answers: int
    totals: Counter[str]

    @classmethod
    def of(cls, depth: int, totals: Mapping[str, int]) -> Self:
        return cls(depth, depth + sum(totals.get(sex, 0) for sex in SEXES), Counter(totals))

    @classmethod
    def in_ledger(cls, ledger: Ledger) -> Self:
        totals = ledger.model_dump(include={"recorded", "dropped", "corruptions"})
        return cls(0, ledger.waiting, Counter(totals))


class Losses(NamedTuple):
    answers: int
    totals: Counter[str]  # what `dropped` and `corruptions` have forgotten
    is_log_cut_short: bool  # the file is then sound, but lacks its newest answers


def find_losses(known: SavedCounts, found: SavedCounts) -> Losses:
    """Compares a file that was just opened with what was last known of it."""
    behind = known.totals - found.totals
    if "depth" in found.totals:
        lost = max(0, found.totals["depth"] - found.depth) + min(behind["recorded"], known.answers)
    else:
        lost = known.answers - found.answers
    forgotten = Counter({name: behind[name] for name in ("dropped", "corruptions") if behind[name]})
    return Losses(lost, forgotten, behind["recorded"] > 0)


def read_ledger(path: Path) -> Ledger:
    try:
        with path.open("rb") as file:
            return Ledger.model_validate_json(file.read(FILE_BYTES))
    except OSError, ValidationError:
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
