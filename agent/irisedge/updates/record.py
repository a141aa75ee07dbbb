"""What a kiosk remembers about updates from one start to the next. Pure."""

from collections.abc import Container
from typing import Self

from irisedge.delivery.messages import Payload, Versioned
from irisedge.updates.desired import AcceptedDeployment
from irisedge.updates.messages import Digest, Fault, Release

MAX_INSTALLED = 3
MAX_REJECTIONS = 16


class InstalledModel(Payload):
    """A model that has passed its trial on this kiosk."""

    id: Digest
    push: int
    proven: bool = False  # it has also passed probation


class Rejection(Payload):
    id: Digest
    push: int
    fault: Fault


class UpdateRecord(Versioned):
    models: tuple[InstalledModel, ...] = ()  # the active one, then those to fall back on
    rejections: tuple[Rejection, ...] = ()
    accepted: dict[str, AcceptedDeployment] = {}  # noqa: RUF012  pydantic copies it

    @property
    def active(self) -> InstalledModel | None:
        return self.models[0] if self.models else None

    @property
    def on_probation(self) -> InstalledModel | None:
        return self.active if self.active and not self.active.proven else None

    def installed(self, model: str) -> InstalledModel | None:
        return next((entry for entry in self.models if entry.id == model), None)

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
        return self.without({model.id}).model_copy(update={"rejections": rejections[:MAX_REJECTIONS]})
