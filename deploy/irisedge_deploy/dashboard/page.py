"""The figures and rows of the page, for one selection."""

import math
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from irisedge_deploy.dashboard.kiosk_summary import KioskSummary
from irisedge_deploy.dashboard.queries import ByModel, period_totals, stored_rates
from irisedge_deploy.dashboard.rollout_summary import describe_rollouts
from irisedge_deploy.dashboard.selection import PageSelection
from irisedge_deploy.dashboard.share import CorrectedShare, corrected_share
from irisedge_deploy.dashboard.totals import Level, Totals, add_up

PAGE_ROWS = 50


class TotalsRow(NamedTuple):
    """The visits of a kiosk, a group or a bar of the chart."""

    name: str
    totals: Totals
    corrected: CorrectedShare


@dataclass(frozen=True)
class Listing[Row]:
    """One page of a long table."""

    rows: Sequence[Row]
    number: int
    last_number: int
    total: int

    @classmethod
    def of(cls, rows: Sequence[Row], wanted: int) -> Self:
        last = max(1, math.ceil(len(rows) / PAGE_ROWS))
        number = min(wanted, last)
        return cls(rows[(number - 1) * PAGE_ROWS : number * PAGE_ROWS], number, last, len(rows))


def page_content(
    database: sqlite3.Connection, fleet: Sequence[KioskSummary], selection: PageSelection
) -> dict[str, Any]:
    """The template's variables."""
    database.execute("BEGIN")  # so that the headline, the chart and the tables agree
    period, rates, (level, name) = selection.days, stored_rates(database), selection.scope

    def row(label: str, by_model: ByModel) -> TotalsRow:
        parts = [(totals, rates.get(model)) for model, totals in by_model.items()]
        return TotalsRow(label, add_up(by_model.values()), corrected_share(parts))

    def rows(level: Level, names: Sequence[str]) -> dict[str, TotalsRow]:
        found = period_totals(database, level, names, period.start, period.end)
        return {name: row(name, by_model) for name, by_model in found.items()}

    chosen = [kiosk for kiosk in fleet if name == ("", kiosk.group, kiosk.device)[level]]
    chosen.sort(key=lambda kiosk: (not kiosk.problems, kiosk.device))
    kiosks = Listing.of(chosen, selection.page)
    groups = Listing.of(sorted({kiosk.group for kiosk in chosen if kiosk.group}), selection.groups_page)
    return {
        "period": period,
        "total": rows(level, [name])[name],
        "bins": [
            row(label, period_totals(database, level, [name], start, end)[name])
            for label, start, end in period.bins()
        ],
        "in_trouble": sum(bool(kiosk.problems) for kiosk in chosen),
        "rollouts": describe_rollouts([kiosk.model_status for kiosk in chosen if kiosk.model_status]),
        "kiosks": kiosks,
        "kiosk_totals": rows(Level.KIOSK, [kiosk.device for kiosk in kiosks.rows]),
        "groups": groups,
        "group_totals": rows(Level.GROUP, groups.rows),
    }
