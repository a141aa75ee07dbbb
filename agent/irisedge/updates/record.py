"""What a kiosk remembers about updates from one start to the next. Pure."""

from collections.abc import Container
from typing import Self

from pydantic import Field

from irisedge.delivery.messages import Payload, Versioned
from irisedge.updates.desired import AcceptedDeployment
from irisedge.updates.messages import Digest, Fault, Release, SettingsRelease, SettingValues
from irisedge.updates.status import Comparison

MAX_INSTALLED = 3
MAX_REJECTIONS = 16


class InstalledModel(Payload):
    """A model that has passed its trial on this kiosk."""

    id: Digest
    push: int
    proven: bool = False  # it has also passed probation
    has_answered: bool = False  # so it can be the baseline for the next model
    allow_fewer_answers: bool = False

    def as_pushed(self, release: Release) -> Self:
        return self.model_copy(
            update={"push": release.push, "allow_fewer_answers": release.allow_fewer_answers}
        )


class Rejection(Payload):
    id: Digest
    push: int
    fault: Fault


class SettingsLayers(Payload):
    """The remote settings of a kiosk's group, and its own, which override them."""

    device: SettingsRelease | None = None
    group: SettingsRelease | None = None
    group_name: str | None = None  # whose `group` is

    @property
    def pushes(self) -> tuple[int, int]:
        return self.device.push if self.device else 0, self.group.push if self.group else 0

    def merged(self, local_group: str) -> SettingValues:
        own = self.device.values if self.device else {}
        is_member = own.get("group", local_group) == self.group_name
        return {**(self.group.values if self.group and is_member else {}), **own}


class SettingsTrial(Payload):
    """Kept until a kiosk has come up healthy with new settings."""

    previous: SettingsLayers
    in_progress: bool  # if a start finds this set, the last run died with the new settings


class EarlierPicture(Payload):
    """Kept until visits have shown that the kiosk can see with new camera settings."""

    settings: SettingsLayers
    scored_by: Digest | None  # the model that was scoring most visits with them, if one was


class SettingsRejection(Payload):
    pushes: tuple[int, int]
    fault: Fault


class UpdateRecord(Versioned):
    models: tuple[InstalledModel, ...] = ()  # the active one, then those to fall back on
    rejections: tuple[Rejection, ...] = ()
    accepted: dict[str, AcceptedDeployment] = {}  # noqa: RUF012  pydantic copies it
    shadow: InstalledModel | None = None
    comparisons: tuple[Comparison, ...] = ()  # as they were last published
    settings: SettingsLayers = Field(default_factory=SettingsLayers)
    settings_trial: SettingsTrial | None = None
    earlier_picture: EarlierPicture | None = None
    settings_rejections: tuple[SettingsRejection, ...] = ()

    @property
    def on_disk(self) -> tuple[InstalledModel, ...]:
        return (*self.models, self.shadow) if self.shadow else self.models

    @property
    def active(self) -> InstalledModel | None:
        return self.models[0] if self.models else None

    def installed(self, model: str) -> InstalledModel | None:
        return next((entry for entry in self.on_disk if entry.id == model), None)

    def rejection(self, release: Release) -> Fault | None:
        faults = (
            past.fault for past in self.rejections if (past.id, past.push) == (release.id, release.push)
        )
        return next(faults, None)

    def activating(self, model: InstalledModel) -> Self:
        """However many pushes follow each other, the last model that passed probation stays."""
        models = (model, *self.without({model.id}).models)
        kept = models[:MAX_INSTALLED]
        proven = next((entry for entry in models if entry.proven), None)
        if proven and proven not in kept:
            kept = (*kept[:-1], proven)
        return self.model_copy(update={"models": kept})

    def without(self, models: Container[str]) -> Self:
        return self.model_copy(
            update={"models": tuple(entry for entry in self.models if entry.id not in models)}
        )

    def rejecting(self, model: InstalledModel | Release, fault: Fault) -> Self:
        rejections = (Rejection(id=model.id, push=model.push, fault=fault), *self.rejections)
        return self.model_copy(update={"rejections": rejections[:MAX_REJECTIONS]})
