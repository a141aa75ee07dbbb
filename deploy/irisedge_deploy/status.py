"""One row for each kiosk, from the retained reports. It publishes nothing, so a subscriber may run it."""

import time
from collections.abc import Sequence
from typing import Any

from irisedge.core.text import printable
from irisedge.delivery.client import Offline
from irisedge.delivery.topics import Topics
from irisedge.settings import BrokerSettings
from irisedge_deploy.connection import BROKER_TIMEOUT_S, connect
from irisedge_deploy.kiosks import REPORTS, Kiosk, KioskReports

QUIET_S = 0.4  # MQTT does not mark the last retained message
HEADINGS = ("DEVICE", "GROUP", "STATE", "MODEL", "CAMERA", "LAST CONTACT", "UNDETERMINED", "UPDATE")


def read_kiosks(settings: BrokerSettings) -> list[Kiosk]:
    reports = KioskReports(Topics(settings.prefix))
    with connect(settings) as client:
        for leaf in REPORTS:
            if not reports.listen(client, leaf, BROKER_TIMEOUT_S):
                raise Offline(f"{client.address}: no answer in {BROKER_TIMEOUT_S} s")
            confirmed = time.monotonic()
            while time.monotonic() - max(confirmed, reports.last_new_report) < QUIET_S:
                time.sleep(0.02)
    return reports.kiosks()


def row(kiosk: Kiosk) -> dict[str, Any]:
    model, health = kiosk.model, kiosk.health
    fault = model and next(filter(None, (model.fault, *model.ignored)), None)
    return {
        "device": kiosk.device,
        "group": model.group if model else health and health.group,
        "state": kiosk.state,
        "model": model and model.active,
        "model_name": model and model.name,
        "update": model and model.state,
        "wanted": model and model.wanted,
        "pinned": model and model.pinned,
        "probation": model and model.probation,
        "reason": fault and fault.reason.value,
        "detail": fault and fault.detail,
        "camera": health and health.camera,
        "last_contact": health and health.time,
        "visits": health and health.visits,
        "undetermined_share": _share(health.undetermined, health.visits) if health else None,
    }


def table(rows: Sequence[dict[str, Any]]) -> str:
    lines = [HEADINGS, *map(_cells, rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def _share(part: int, whole: int) -> float | None:
    return round(part / whole, 4) if whole > 0 and 0 <= part <= whole else None


def _cells(fields: dict[str, Any]) -> tuple[str, ...]:
    share = fields["undetermined_share"]
    notes = [fields["update"], fields["reason"], *(flag for flag in ("pinned", "probation") if fields[flag])]
    cells = (
        fields["device"],
        fields["group"],
        fields["state"],
        fields["model"] and f"{fields['model']:.12} {fields['model_name'] or ''}",
        fields["camera"],
        fields["last_contact"],
        share is not None and f"{share:.1%} of {fields['visits']}",
        ", ".join(filter(None, notes)),
    )
    return tuple(printable(cell or "-")[:64] for cell in cells)
