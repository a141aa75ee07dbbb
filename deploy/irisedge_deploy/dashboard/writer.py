"""Every change to the database. Each method is one transaction, and one thread calls them all."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from irisedge.model.card import AnswerRates
from irisedge_deploy.dashboard.queries import kiosk_rows
from irisedge_deploy.dashboard.records import VisitRecord
from irisedge_deploy.dashboard.totals import DAY_S, SPANS_S, Level, Totals, add_up

REMEMBERED_DAYS = 90  # three times as long as a kiosk keeps an undelivered message by default
KEY_SLICES = 1024
ADD = """
INSERT INTO totals VALUES (?, ?, ?, ?, ?, ?, ?, ?)
ON CONFLICT DO UPDATE SET female = female + excluded.female,
male = male + excluded.male, undetermined = undetermined + excluded.undetermined
"""


class KioskFacts(NamedTuple):
    """What a kiosk last reported, of what its visits are filed under."""

    group: str
    model: str | None


class TotalsWriter:
    """Adds visits to the totals, once each."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self.kiosks = {
            device: KioskFacts(*rest) for device, *rest in database.execute("SELECT * FROM kiosks")
        }
        self.rates: dict[str, AnswerRates] = {}  # those written since the start

    def add(self, records: Iterable[VisitRecord], now: float) -> list[VisitRecord]:
        """Returns those that were not repeats, once they are on the disk."""
        with self._database as database:
            remember, today = "INSERT OR IGNORE INTO seen VALUES (?, ?)", int(now // DAY_S)
            new = [record for record in records if database.execute(remember, (record.key, today)).rowcount]
            numbers: dict[str | None, int] = {None: 0}
            parts: defaultdict[tuple[int, int, int, str, int], list[Totals]] = defaultdict(list)
            for record in filter(lambda record: record.totals.visits, new):
                owners = [(Level.FLEET.value, ""), (Level.KIOSK.value, record.device)]
                model = record.model
                if facts := self.kiosks.get(record.device):
                    owners.append((Level.GROUP.value, facts.group))
                    model = model or facts.model
                if model and model not in numbers:
                    numbers[model] = self._model_number(model)
                for span in SPANS_S:
                    for level, name in owners:
                        parts[span, level, record.time // span * span, name, numbers[model]].append(
                            record.totals
                        )
            database.executemany(ADD, (row + add_up(totals) for row, totals in parts.items()))
        return new

    def update_kiosks(self, changed: Mapping[str, KioskFacts]) -> None:
        """A group's totals are those of the kiosks now in it, so one that moves takes its past along."""
        with self._database as database:
            for device, facts in changed.items():
                before = self.kiosks[device].group if device in self.kiosks else None
                if facts.group != before:
                    self._move(device, before, facts.group)
                database.execute("REPLACE INTO kiosks VALUES (?, ?, ?)", (device, *facts))
        self.kiosks |= changed

    def update_rates(self, by_model: Mapping[str, AnswerRates]) -> None:
        """They are kept so that a model's visits can still be corrected after it has been replaced."""
        with self._database as database:
            for model, rates in by_model.items():
                row = (rates.model_dump_json(), self._model_number(model))
                database.execute("UPDATE models SET rates = ? WHERE number = ?", row)
        self.rates |= by_model

    def forget_old_ids(self, turn: int, now: float) -> None:
        """Each turn covers one slice of the keys, which spares both an index and a long pause."""
        width = 2**64 // KEY_SLICES
        first = turn % KEY_SLICES * width - 2**63
        with self._database as database:
            database.execute(
                "DELETE FROM seen WHERE key BETWEEN ? AND ? AND day < ?",
                (first, first + width - 1, now // DAY_S - REMEMBERED_DAYS),
            )

    def _model_number(self, model: str) -> int:
        self._database.execute("INSERT OR IGNORE INTO models (id) VALUES (?)", (model,))
        return int(self._database.execute("SELECT number FROM models WHERE id = ?", (model,)).fetchone()[0])

    def _move(self, device: str, old: str | None, new: str) -> None:
        rows = kiosk_rows(self._database, device)
        for group, sign in [(new, 1), (old, -1)] if old else [(new, 1)]:
            self._database.executemany(
                ADD,
                (
                    (span, Level.GROUP, start, group, model, *(sign * count for count in counts))
                    for span, start, model, *counts in rows
                ),
            )
