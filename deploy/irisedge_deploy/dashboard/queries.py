"""Reading the totals. Every query looks rows up by their whole key, and scans none that it does not need."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from irisedge.model.card import AnswerRates
from irisedge_deploy.dashboard.totals import ALL_TIME_S, DAY_S, INTERVAL_S, Level, Totals, add_up, cover

SUMS = "sum(female), sum(male), sum(undetermined)"
ROWS = "FROM totals WHERE span = ? AND level = ? AND start IN (SELECT value FROM json_each(?))"
NAMED = "AND name IN (SELECT value FROM json_each(?))"

ByModel = dict[int, Totals]


def period_totals(
    database: sqlite3.Connection, level: Level, names: Sequence[str], start: int, end: int
) -> dict[str, ByModel]:
    """The totals of each name between two Unix times, by the number of the model that answered."""
    found: dict[str, ByModel] = {name: defaultdict(Totals) for name in names}
    query = f"SELECT name, model, {SUMS} {ROWS} {NAMED} GROUP BY name, model"
    for span, starts in cover(start, end).items():
        for name, model, *counts in database.execute(
            query, (span, level, json.dumps(starts), json.dumps(names))
        ):
            found[name][model] = add_up([found[name][model], Totals(*counts)])
    return found


def all_time_totals(database: sqlite3.Connection) -> dict[str, Totals]:
    """By kiosk."""
    rows = database.execute(f"SELECT name, {SUMS} {ROWS} GROUP BY name", (ALL_TIME_S, Level.KIOSK, "[0]"))
    return {device: Totals(*counts) for device, *counts in rows}


def intervals_by_day(
    database: sqlite3.Connection, devices: Sequence[str] | None, start: int, end: int
) -> Iterator[list[Any]]:
    """Rows of start, device and counts. A day at a time, so a slow download holds no transaction open."""
    named, names = ("", []) if devices is None else (NAMED, [json.dumps(devices)])
    query = f"SELECT start, name, {SUMS} {ROWS} {named} GROUP BY start, name ORDER BY start, name"
    for day in _days_with_visits(database):
        if starts := [*range(max(day, start), min(day + DAY_S, end), INTERVAL_S)]:
            yield database.execute(query, (INTERVAL_S, Level.KIOSK, json.dumps(starts), *names)).fetchall()


def kiosk_rows(database: sqlite3.Connection, device: str) -> list[Any]:
    """All of one kiosk's rows, as span, start, model and counts."""

    def rows(span: int, starts: list[int]) -> list[Any]:
        query = f"SELECT span, start, model, female, male, undetermined {ROWS} AND name = ?"
        return database.execute(query, (span, Level.KIOSK, json.dumps(starts), device)).fetchall()

    if not (all_time := rows(ALL_TIME_S, [0])):
        return []
    days = rows(DAY_S, _days_with_visits(database))
    intervals = [start for _, day, *_ in days for start in range(day, day + DAY_S, INTERVAL_S)]
    return all_time + days + rows(INTERVAL_S, intervals)


def group_members(database: sqlite3.Connection, group: str) -> list[str]:
    return [
        device for (device,) in database.execute("SELECT device FROM kiosks WHERE group_name = ?", (group,))
    ]


def stored_rates(database: sqlite3.Connection) -> dict[int, AnswerRates]:
    """By the model's number."""
    rows = database.execute("SELECT number, rates FROM models WHERE rates NOT NULL")
    return {number: AnswerRates.model_validate_json(rates) for number, rates in rows}


def _days_with_visits(database: sqlite3.Connection) -> list[int]:
    query = "SELECT DISTINCT start FROM totals WHERE span = ? AND level = ? ORDER BY start"
    return [day for (day,) in database.execute(query, (DAY_S, Level.FLEET))]
