"""Which models and settings a kiosk should run, given the messages that it has seen. Pure.

Only a higher sequence number replaces a deployment. Silence and a cleared topic change nothing, so a
pin lasts until a signed deployment lifts it, and a replay cannot bring it back.
"""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

from irisedge.delivery.messages import Payload
from irisedge.updates.keys import Keyring
from irisedge.updates.messages import (
    Cause,
    Deployment,
    Ignored,
    Release,
    SettingsRelease,
    SignedDeployment,
    UpdateError,
    digest,
)
from irisedge.updates.signing import VerifiedDeployment, verify


class AcceptedDeployment(Payload):
    """The latest deployment on one topic, as it is stored."""

    latest: SignedDeployment
    # By key, so that ceasing to trust a stolen key also forgets how high it drove the sequence.
    sequences: dict[str, int]


class Assignment(NamedTuple):
    """What the deployments of a kiosk and of its group assign to it."""

    model: Release | None  # None: keep what runs, unless it is withdrawn
    withdrawn: frozenset[str]
    pinned: bool
    shadow: Release | None
    shadow_pinned: bool
    device_settings: SettingsRelease | None  # None: keep them
    group_settings: SettingsRelease | None


@dataclass(frozen=True)
class DesiredState:
    """The deployments that a kiosk has accepted or ignored, by topic."""

    keys: Keyring
    accepted: Mapping[str, AcceptedDeployment] = field(default_factory=dict)
    verified: Mapping[str, VerifiedDeployment] = field(default_factory=dict)
    ignored: Mapping[str, Ignored] = field(default_factory=dict)

    @classmethod
    def restore(cls, keys: Keyring, accepted: Mapping[str, AcceptedDeployment]) -> Self:
        """Verifies again, since a key may have lost its trust."""
        verified = {}
        for topic, kept in accepted.items():
            with contextlib.suppress(UpdateError):
                verified[topic] = verify(kept.latest.encode(), topic, keys)
        return cls(keys, accepted, verified)

    def after(self, topic: str, payload: bytes) -> Self:
        others = {other: why for other, why in self.ignored.items() if other != topic}
        try:
            taken = self._accept(topic, verify(payload, topic, self.keys)) if payload else self
        except UpdateError as error:
            why = Ignored(reason=error.fault.reason, detail=error.fault.detail, message=digest(payload))
            return replace(self, ignored={**others, topic: why})
        return replace(taken, ignored=others)

    def sequence(self, topic: str) -> int:
        return max((number for key, number in self._sequences(topic).items() if key in self.keys), default=0)

    def assignment(self, device: str, device_topic: str, group_topic: str) -> Assignment:
        own, group = self._deployment(device_topic), self._deployment(group_topic)
        pin, own_shadow = own.model_for(device), own.shadow_for(device)
        model = pin or group.model_for(device)
        withdrawn = frozenset((*own.withdrawn, *(() if pin else group.withdrawn)))
        return Assignment(
            model=model,
            withdrawn=withdrawn - {model.id} if model else withdrawn,
            pinned=bool(pin),
            shadow=own_shadow if own_shadow or pin else group.shadow_for(device),
            shadow_pinned=bool(own_shadow),
            device_settings=own.settings_for(device),
            group_settings=group.settings_for(device),
        )

    def _deployment(self, topic: str) -> Deployment:
        return self.verified[topic].deployment if topic in self.verified else Deployment.empty(topic)

    def _accept(self, topic: str, offer: VerifiedDeployment) -> Self:
        if offer == self.verified.get(topic):  # a retained message comes again at each connect
            return self
        offered, highest = offer.deployment.sequence, self.sequence(topic)
        if offered <= highest:
            raise UpdateError(Cause.REPLAYED, f"sequence {offered} is not above {highest}")
        kept = AcceptedDeployment(
            latest=offer.signed, sequences={**self._sequences(topic), offer.signed.key: offered}
        )
        return replace(
            self, accepted={**self.accepted, topic: kept}, verified={**self.verified, topic: offer}
        )

    def _sequences(self, topic: str) -> Mapping[str, int]:
        return self.accepted[topic].sequences if topic in self.accepted else {}
