"""What a kiosk remembers about updates from one start to the next. Pure."""

from collections.abc import Container
from typing import Self

from irisedge.delivery.messages import Payload, Versioned
from irisedge.updates.desired import Accepted
from irisedge.updates.messages import Digest, Fault, Release

MODELS_HELD = 3
REJECTIONS_KEPT = 16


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
    accepted: dict[str, Accepted] = {}  # noqa: RUF012  pydantic copies it

    @property
    def active(self) -> InstalledModel | None:
        return self.models[0] if self.models else None

    @property
    def on_probation(self) -> InstalledModel | None:
        return self.active if self.active and not self.active.proven else None

    def holding(self, model: str) -> InstalledModel | None:
        return next((held for held in self.models if held.id == model), None)

    def rejection(self, release: Release) -> Fault | None:
        faults = (
            past.fault for past in self.rejections if (past.id, past.push) == (release.id, release.push)
        )
        return next(faults, None)

    def activating(self, model: InstalledModel) -> Self:
        """However many pushes follow each other, the last model that passed probation stays."""
        models = (model, *self.without({model.id}).models)
        kept = models[:MODELS_HELD]
        proven = next((held for held in models if held.proven), None)
        if proven and proven not in kept:
            kept = (*kept[:-1], proven)
        return self.model_copy(update={"models": kept})

    def without(self, models: Container[str]) -> Self:
        return self.model_copy(
            update={"models": tuple(held for held in self.models if held.id not in models)}
        )

    def rejecting(self, model: InstalledModel | Release, fault: Fault) -> Self:
        rejections = (Rejection(id=model.id, push=model.push, fault=fault), *self.rejections)
        return self.without({model.id}).model_copy(update={"rejections": rejections[:REJECTIONS_KEPT]})
