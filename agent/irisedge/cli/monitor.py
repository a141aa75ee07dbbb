"""What `watch` knows of the kiosks, and its terminal view. Whatever the broker sends is only ever text."""

import json
from collections import deque
from typing import Any

from rich import box
from rich.console import Group
from rich.table import Table
from rich.text import Text

from irisedge.core.limits import MESSAGE_BYTES
from irisedge.core.text import printable

KINDS = ("status", "health", "model", "prediction", "counts")
KIOSK_COLUMNS = {
    "status": ("status", "state"),
    "activity": ("health", "state"),
    "camera": ("health", "camera"),
    "fps": ("health", "processed_fps"),
    "model": ("model", "name"),
    "visits": ("health", "visits"),
    "outbox": ("health", "outbox", "depth"),
}
PREDICTION_COLUMNS = ("time", "sex", "probability_female", "reason", "request")
WELL = {"online", "ok", "running", "waiting_for_request", "closed"}
RECENT = 10
REMEMBERED_IDS = 10_000
MAX_KIOSKS = 100_000
CELL_LENGTH = 40

Fields = dict[str, Any]


def parse(payload: bytes) -> Fields | None:
    """Any JSON object, so that a kiosk of a later version still shows."""
    try:
        fields = json.loads(payload, parse_constant=str) if len(payload) <= MESSAGE_BYTES else None
    except ValueError, RecursionError:
        return None
    return fields if isinstance(fields, dict) else None


class Monitor:
    def __init__(self) -> None:
        self._kiosks: dict[str, Fields] = {}
        self._recent: deque[tuple[str, Fields]] = deque(maxlen=RECENT)
        self._ids: dict[str, None] = {}

    def note(self, device: str, kind: str, fields: Fields) -> bool:
        """False for a repeat."""
        if kind in ("prediction", "counts") and "id" in fields:
            if (message_id := str(fields["id"])) in self._ids:
                return False
            self._ids[message_id] = None
            if len(self._ids) > REMEMBERED_IDS:
                del self._ids[next(iter(self._ids))]
        if kind == "prediction":
            self._recent.appendleft((device, fields))
        if device in self._kiosks or len(self._kiosks) < MAX_KIOSKS:
            self._kiosks.setdefault(device, {})[kind] = fields
        return True

    def render(self, title: str, height: int) -> Group:
        """Kiosks in trouble come first, since a fleet does not fit a screen."""
        ranked = sorted(self._kiosks.items(), key=lambda item: (_is_well(item[1]), item[0]))
        kiosks = Table("kiosk", *KIOSK_COLUMNS, "alerts", box=box.SIMPLE_HEAD)
        for device, known in ranked[: max(height - len(self._recent) - 10, 3)]:
            cells = (_cell(_pick(known, path)) for path in KIOSK_COLUMNS.values())
            alerts = Text(printable(", ".join(_alert_kinds(known))[:200]))
            kiosks.add_row(_cell(device), *cells, alerts, style=None if _is_well(known) else "yellow")
        predictions = Table("kiosk", "time", "sex", "p(female)", "reason", "request", box=box.SIMPLE_HEAD)
        for device, fields in self._recent:
            predictions.add_row(_cell(device), *(_cell(fields.get(name)) for name in PREDICTION_COLUMNS))
        heading = (
            f"{title}: {len(ranked)} kiosks, {sum(not _is_well(known) for _, known in ranked)} in trouble"
        )
        return Group(Text(printable(heading), style="bold"), kiosks, predictions)


def _pick(value: Any, path: tuple[str, ...]) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _alert_kinds(known: Fields) -> list[str]:
    alerts = _pick(known, ("health", "alerts"))
    return [str(_pick(alert, ("kind",))) for alert in alerts] if isinstance(alerts, list) else []


def _is_well(known: Fields) -> bool:
    states = (_pick(known, KIOSK_COLUMNS[column]) for column in ("status", "activity", "camera"))
    return not _alert_kinds(known) and all(state is None or str(state) in WELL for state in states)


def _cell(value: object) -> Text:
    return Text("" if value is None else printable(str(value)[:CELL_LENGTH]), no_wrap=True)
