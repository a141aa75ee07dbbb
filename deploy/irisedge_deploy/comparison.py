"""Shadow models against the active ones, by kiosk and in all, from the totals that kiosks report."""

from collections.abc import Iterable, Sequence
from typing import Any

from irisedge.updates.status import VisitTotals
from irisedge_deploy.kiosks import Kiosk
from irisedge_deploy.table import format_table

HEADINGS = (
    *("DEVICE", "SHADOW", "ACTIVE", "STATE", "VISITS"),
    *("ACTIVE ANSWERS", "SHADOW ANSWERS", "AGREE", "ACTIVE MS", "SHADOW MS"),
)


def comparison_rows(kiosks: Iterable[Kiosk]) -> list[dict[str, Any]]:
    """A row for each kiosk that has a shadow model, then one with no device for each pair of models."""
    rows = []
    sums: dict[tuple[str, str | None], VisitTotals] = {}
    for kiosk in kiosks:
        if kiosk.model and (shadow := kiosk.model.shadow):
            pair, totals = (shadow.model, kiosk.model.active), shadow.comparison or VisitTotals()
            sums[pair] = sums.get(pair, VisitTotals()) + totals
            rows.append(_row(kiosk.device, *pair, shadow.state, totals))
    return rows + [_row(None, *pair, None, totals) for pair, totals in sums.items()]


def comparison_table(rows: Sequence[dict[str, Any]]) -> str:
    return format_table(HEADINGS, map(_cells, rows))


def _row(
    device: str | None, shadow: str, active: str | None, state: str | None, totals: VisitTotals
) -> dict[str, Any]:
    return {
        "device": device,
        "shadow": shadow,
        "active": active,
        "state": state,
        "visits": totals.visits,
        "active_answered": totals.baseline_answered,
        "shadow_answered": totals.candidate_answered,
        "both_answered": totals.both_answered,
        "agreed": totals.agreed,
        "active_ms": _mean(totals.baseline_ms, totals.baseline_scored),
        "shadow_ms": _mean(totals.candidate_ms, totals.candidate_scored),
    }


def _mean(total: float, count: int) -> float | None:
    return round(total / count, 2) if count else None


def _cells(row: dict[str, Any]) -> tuple[str | None, ...]:
    def share(part: str, whole: str) -> str | None:
        return f"{row[part] / row[whole]:.1%} of {row[whole]}" if row[whole] else None

    return (
        row["device"] or "(all)",
        row["shadow"][:12],
        row["active"] and row["active"][:12],
        row["state"],
        str(row["visits"]),
        share("active_answered", "visits"),
        share("shadow_answered", "visits"),
        share("agreed", "both_answered"),
        *(None if row[key] is None else f"{row[key]:.2f}" for key in ("active_ms", "shadow_ms")),
    )
