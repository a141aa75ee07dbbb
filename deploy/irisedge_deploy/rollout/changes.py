"""The three things that a deployment can change, behind the one interface that waves need."""

from abc import ABC, abstractmethod
from typing import Literal, NamedTuple

from irisedge.updates.messages import Deployment, Fault, Release, Wave
from irisedge.updates.status import ModelStatus, VisitTotals
from irisedge_deploy.kiosks import Kiosk
from irisedge_deploy.rollout import plans
from irisedge_deploy.rollout.target import Target
from irisedge_deploy.status import format_settings


class KioskOutcome(NamedTuple):
    """How one kiosk stands with a change, by its own report."""

    kind: Literal["done", "pending", "failed"]
    detail: str = ""


class Change(ABC):
    """One part of a target's deployment."""

    noun: str
    wave_field: str

    def __init__(self, target: Target) -> None:
        self.target = target

    def wave(self, deployment: Deployment) -> Wave | None:
        wave: Wave | None = getattr(deployment, self.wave_field)
        return wave

    def with_wave(self, deployment: Deployment, wave: Wave | None) -> Deployment:
        return deployment.model_copy(update={self.wave_field: wave})

    def reaches(self, deployment: Deployment, device: str) -> bool:
        wave = self.wave(deployment)
        return wave is None or wave.reaches(device, self.id(deployment))

    def is_overridden(self, kiosk: Kiosk) -> bool:
        """Whether the kiosk's own deployment shields it from its group's."""
        return self.target.is_pinned(kiosk)

    def totals(self, report: ModelStatus, deployment: Deployment) -> VisitTotals | None:
        """What the kiosk has seen of the answers, if a rollout is to be judged on them."""
        return None

    @abstractmethod
    def id(self, deployment: Deployment) -> str:
        """Orders the kiosks into waves."""

    @abstractmethod
    def describe(self, deployment: Deployment) -> str: ...

    @abstractmethod
    def finish(self, deployment: Deployment) -> Deployment: ...

    @abstractmethod
    def undo(self, deployment: Deployment) -> Deployment: ...

    @abstractmethod
    def outcome(self, report: ModelStatus, deployment: Deployment) -> KioskOutcome: ...


class ModelChange(Change):
    noun, wave_field = "model", "wave"

    def id(self, deployment: Deployment) -> str:
        return _id_of(deployment.model)

    def describe(self, deployment: Deployment) -> str:
        return f"model {deployment.model.id}" if deployment.model else "no pushed model of its own"

    def finish(self, deployment: Deployment) -> Deployment:
        return plans.finish_push(deployment)

    def undo(self, deployment: Deployment) -> Deployment:
        return plans.undo_push(deployment)

    def outcome(self, report: ModelStatus, deployment: Deployment) -> KioskOutcome:
        is_wanted = not deployment.model or report.active == deployment.model.id
        return _outcome(report.state, report.fault, is_wanted)

    def totals(self, report: ModelStatus, deployment: Deployment) -> VisitTotals | None:
        release, totals = deployment.model, report.comparison
        is_this_push = release and totals and (totals.candidate, totals.push) == (release.id, release.push)
        return totals if is_this_push else None


class ShadowChange(Change):
    noun, wave_field = "shadow model", "shadow_wave"

    def id(self, deployment: Deployment) -> str:
        return _id_of(deployment.shadow)

    def describe(self, deployment: Deployment) -> str:
        return f"shadow model {deployment.shadow.id}" if deployment.shadow else "no shadow model of its own"

    def finish(self, deployment: Deployment) -> Deployment:
        return self.with_wave(deployment, None)

    def undo(self, deployment: Deployment) -> Deployment:
        return plans.stop_shadow(deployment)

    def is_overridden(self, kiosk: Kiosk) -> bool:
        has_its_own = bool(kiosk.model and kiosk.model.shadow and kiosk.model.shadow.pinned)
        return super().is_overridden(kiosk) or (self.target.kind == "group" and has_its_own)

    def outcome(self, report: ModelStatus, deployment: Deployment) -> KioskOutcome:
        if not deployment.shadow:
            return KioskOutcome("done")
        if not (report.shadow and report.shadow.model == deployment.shadow.id):
            return KioskOutcome("failed", "it does not run shadow models")
        return _outcome(report.shadow.state, report.shadow.fault, True)


class SettingsChange(Change):
    noun, wave_field = "settings", "settings_wave"

    def id(self, deployment: Deployment) -> str:
        return deployment.settings.id if deployment.settings else ""

    def describe(self, deployment: Deployment) -> str:
        return format_settings(deployment.settings.values if deployment.settings else {}) or "no settings"

    def finish(self, deployment: Deployment) -> Deployment:
        return plans.finish_settings(deployment)

    def undo(self, deployment: Deployment) -> Deployment:
        return plans.undo_settings(deployment)

    def is_overridden(self, kiosk: Kiosk) -> bool:
        return False  # a device's settings override its group's key by key

    def outcome(self, report: ModelStatus, deployment: Deployment) -> KioskOutcome:
        status = report.settings
        if not status:
            return KioskOutcome("failed", "it takes no remote settings")
        if status.state == "trying":
            return KioskOutcome("pending", status.state)
        in_force = status.group_push if self.target.kind == "group" else status.device_push
        if not deployment.settings or in_force == deployment.settings.push:
            return KioskOutcome("done")
        return _outcome(status.state, status.fault, False)


def _id_of(release: Release | None) -> str:
    return release.id if release else ""


def _outcome(state: str, fault: Fault | None, is_wanted: bool) -> KioskOutcome:
    if state in ("refused", "rolled_back"):
        return KioskOutcome("failed", f"{state} ({fault})")
    return KioskOutcome(
        "done" if is_wanted and state in ("active", "waiting_for_model") else "pending", state
    )
