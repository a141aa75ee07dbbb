"""One kiosk's reports in words: its state, what is wrong with it, and what it is in the middle of."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from irisedge.core.names import NAME
from irisedge.delivery.messages import Health
from irisedge.updates.status import ModelStatus
from irisedge_deploy.dashboard.rollout_summary import describe_comparison
from irisedge_deploy.kiosks import Kiosk
from irisedge_deploy.status import format_settings

SILENT_S = 3900  # over the longest health_interval_s. A broker that crashes sends no will.
MAX_ALERTS = 12
STATE_TEXTS = {
    "offline": ("It has lost its connection.", "Check its power and its network."),
    "stopped": ("Its agent was stopped.", "Start it, or remove it with `irisedge fleet forget`."),
    "never_connected": (
        "It is enrolled, but has never connected.",
        "Install it, then run `irisedge doctor`.",
    ),
    "silent": ("It has not reported for over an hour.", "Check its power and its network."),
}
UPDATE_STEPS = ("downloading", "checking", "ready")


class KioskProblem(NamedTuple):
    """One of the kiosk's own alerts, or a fault that its reports show."""

    kind: str
    message: str
    advice: str = ""


class KioskSummary(NamedTuple):
    """A row of the fleet's table."""

    device: str
    group: str | None
    state: str
    online: bool
    agent: str | None
    model: str | None  # its name, and the start of its id
    outbox_depth: int | None
    problems: list[KioskProblem]
    model_status: ModelStatus | None

    @property
    def tone(self) -> Literal["good", "warn", "bad"]:
        return "bad" if not self.online else "warn" if self.problems or self.state == "paused" else "good"

    @property
    def notes(self) -> list[str]:
        return list(_notes(self.model_status)) if self.model_status else []


def group_of(kiosk: Kiosk) -> str | None:
    """A health message's group is free text."""
    return kiosk.group if NAME.fullmatch(kiosk.group or "") else None


def summarize_kiosk(kiosk: Kiosk, silent_s: float) -> KioskSummary:
    health, status = kiosk.health, kiosk.model
    state = "silent" if kiosk.online and silent_s > SILENT_S else kiosk.state
    problems = [KioskProblem(state, *STATE_TEXTS[state])] if state in STATE_TEXTS else []
    if health and not problems:  # what an absent kiosk last said may no longer be true
        problems += _health_problems(health)
    if status:
        problems += _update_problems(status)
    online = state == "online"
    return KioskSummary(
        device=kiosk.device,
        group=group_of(kiosk),
        state="paused" if online and health and health.state == "paused" else state.replace("_", " "),
        online=online,
        agent=health.agent if health else None,
        model=f"{status.name or ''} {status.active:.8}".strip() if status and status.active else None,
        outbox_depth=min(max(health.outbox.depth, 0), 2**53) if health else None,
        problems=problems,
        model_status=status,
    )


def _health_problems(health: Health) -> Iterator[KioskProblem]:
    if health.camera not in ("ok", "opening", "closed"):
        yield KioskProblem("camera", f"Its camera is {health.camera}.", "Check the camera and its cable.")
    if health.state == "waiting_for_model":
        yield KioskProblem("no_model", "It has no model.", "Push one with `irisedge fleet push`.")
    if health.outbox.storage != "ok":
        message = f"Its disk is {health.outbox.storage}."
        yield KioskProblem("storage", message, "New visits wait in memory, and a restart would lose them.")
    for alert in health.alerts[:MAX_ALERTS]:
        yield KioskProblem(alert.kind, alert.message, alert.advice)


def _update_problems(status: ModelStatus) -> Iterator[KioskProblem]:
    if status.fault:
        verb = "rolled back" if status.state == "rolled_back" else "refused"
        yield KioskProblem("model_update", f"It {verb} a model.", str(status.fault))
    if status.settings and status.settings.fault:
        yield KioskProblem(
            "settings_update", "It did not keep its remote settings.", str(status.settings.fault)
        )
    for fault in status.ignored[:1]:
        yield KioskProblem("ignored_update", "It ignored an update.", str(fault))


def _notes(status: ModelStatus) -> Iterator[str]:
    if status.wanted and status.state in UPDATE_STEPS:
        yield f"Updating to {status.wanted:.8}: {_step(status.state, status.progress)}."
    if status.probation:
        yield f"On probation. {describe_comparison(status.comparison) if status.comparison else ''}"
    if shadow := status.shadow:
        step = f"{_step(shadow.state, shadow.progress)}{f' ({shadow.fault})' if shadow.fault else ''}"
        totals = describe_comparison(shadow.comparison) if shadow.comparison else ""
        yield f"Shadow model {shadow.name or shadow.model[:8]}: {step}. {totals}"
    if status.pinned:
        yield "Pinned to its own model."
    if status.settings and status.settings.values:
        trial = " (on trial)" if status.settings.state == "trying" else ""
        yield f"Remote settings{trial}: {format_settings(status.settings.values)}"


def _step(state: str, progress: float | None) -> str:
    return f"{state}, {progress:.0%}" if state == "downloading" and progress else state.replace("_", " ")
