"""One row for each kiosk, from the retained reports. It publishes nothing, so a subscriber may run it."""

import threading
from collections.abc import Sequence
from typing import Any

from irisedge.core.text import printable
from irisedge.delivery.client import MqttClient, Offline
from irisedge.delivery.topics import ANY, Topics
from irisedge.settings import BrokerSettings
from irisedge.updates.messages import Fault, SettingValues
from irisedge.updates.status import ModelStatus
from irisedge_deploy.connection import BROKER_TIMEOUT_S, connect
from irisedge_deploy.inventory import read_inventory
from irisedge_deploy.kiosks import REPORTS, Kiosk, KioskReports
from irisedge_deploy.table import format_table

HEADINGS = (
    *("DEVICE", "GROUP", "STATE", "MODEL", "CAMERA", "LAST CONTACT", "UNDETERMINED"),
    *("AGENT", "ALERTS", "SETTINGS", "UPDATE"),
)


def read_kiosks(settings: BrokerSettings) -> list[Kiosk]:
    with connect(settings) as client:
        return collect_reports(client, Topics(settings.prefix)).kiosks()


def collect_reports(client: MqttClient, topics: Topics) -> KioskReports:
    """Every retained report, on any broker that has the kiosks enrolled. It keeps following them."""
    reports = KioskReports(topics, read_inventory(client, topics))
    wildcards_work = threading.Event()  # the inventory's index is retained, and matches this filter
    client.subscribe(topics.fleet(f"{ANY}/index"), lambda _: wildcards_work.set())
    for leaf in REPORTS:
        if not reports.listen(client, leaf, BROKER_TIMEOUT_S):
            raise Offline(f"{client.address}: no answer in {BROKER_TIMEOUT_S} s")
        reports.wait_until_quiet(client)
    if not wildcards_work.is_set():
        reports.fetch(client, list(reports.inventory.kiosks))
    return reports


def row(kiosk: Kiosk) -> dict[str, Any]:
    model, health = kiosk.model, kiosk.health
    shadow, settings = (model.shadow, model.settings) if model else (None, None)
    faults = (
        (model.fault, settings and settings.fault, shadow and shadow.fault, *model.ignored) if model else ()
    )
    fault = next(filter(None, faults), None)
    return {
        "device": kiosk.device,
        "group": kiosk.group,
        "state": kiosk.state,
        "agent": health and health.agent,
        "model": model and model.active,
        "model_name": model and model.name,
        "update": model and model.state,
        "wanted": model and model.wanted,
        "pinned": model and model.pinned,
        "probation": model and model.probation,
        "shadow": shadow and shadow.model,
        "shadow_state": shadow and shadow.state,
        "settings": settings.values if settings else {},
        "settings_state": settings and settings.state,
        "reason": fault and fault.reason.value,
        "detail": fault and fault.detail,
        "camera": health and health.camera,
        "activity": health and health.state,
        "alerts": [alert.model_dump() for alert in health.alerts] if health else [],
        "last_contact": health and health.time,
        "visits": health and health.visits,
        "undetermined_share": _share(health.undetermined, health.visits) if health else None,
    }


def table(kiosks: Sequence[Kiosk]) -> str:
    """The table, and below it the advice for each kind of alert."""
    advice = {alert.kind: alert.advice for kiosk in kiosks if kiosk.health for alert in kiosk.health.alerts}
    notes = [printable(f"{kind}: {text}") for kind, text in sorted(advice.items())]
    return "\n".join([format_table(HEADINGS, map(_cells, kiosks)), *([""] if notes else []), *notes])


def format_settings(values: SettingValues) -> str:
    """As they are typed to `fleet set`."""
    texts = {key: str(value).lower() if isinstance(value, bool) else value for key, value in values.items()}
    return " ".join(f"{key}={value}" for key, value in sorted(texts.items()))


def describe_update(model: ModelStatus) -> str:
    """How far the kiosk's model, shadow model and settings have come, with the reason for any refusal."""
    notes = [_step(model.state, model.fault), *(f"ignored ({why.reason})" for why in model.ignored)]
    notes += [flag for flag in ("pinned", "probation") if getattr(model, flag)]
    if model.shadow:
        notes.append(f"shadow {model.shadow.model:.12} {_step(model.shadow.state, model.shadow.fault)}")
    if model.settings and model.settings.state != "active":
        notes.append(f"settings {_step(model.settings.state, model.settings.fault)}")
    return ", ".join(notes)


def _step(state: str, fault: Fault | None) -> str:
    return f"{state} ({fault.reason})" if fault else state


def _share(part: int, whole: int) -> float | None:
    return round(part / whole, 4) if whole > 0 and 0 <= part <= whole else None


def _cells(kiosk: Kiosk) -> tuple[str | None, ...]:
    fields = row(kiosk)
    share = fields["undetermined_share"]
    return (
        kiosk.device,
        kiosk.group,
        "paused" if kiosk.online and fields["activity"] == "paused" else kiosk.state,
        fields["model"] and f"{fields['model']:.12} {fields['model_name'] or ''}",
        fields["camera"],
        fields["last_contact"],
        None if share is None else f"{share:.1%} of {fields['visits']}",
        fields["agent"],
        ",".join(alert["kind"] for alert in fields["alerts"]),
        format_settings(fields["settings"]),
        describe_update(kiosk.model) if kiosk.model else None,
    )
