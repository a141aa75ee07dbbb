"""Which model a kiosk should run, given the messages that it has seen. Pure.

Only a higher sequence number replaces a deployment. Silence and a cleared topic change nothing, so a
pin lasts until a signed deployment lifts it, and a replay cannot bring it back.
"""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

from irisedge.delivery.messages import Payload
from irisedge.updates.keys import Keyring
from irisedge.updates.messages import Cause, Ignored, Release, SignedDeployment, UpdateError, digest
from irisedge.updates.signing import VerifiedDeployment, verify


class AcceptedDeployment(Payload):
    """The latest deployment on one topic, as it is stored."""

    latest: SignedDeployment
    # By key, so that ceasing to trust a stolen key also forgets how high it drove the sequence.
    sequences: dict[str, int]


class TargetModel(NamedTuple):
    """The model that the deployments assign to this kiosk."""

    model: Release | None  # None: keep what runs, unless it is withdrawn
    withdrawn: frozenset[str]
    pinned: bool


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

    def target_model(self, device: str, device_topic: str, group_topic: str) -> TargetModel:
        withdrawn: frozenset[str] = frozenset()
        for topic in filter(self.verified.__contains__, (device_topic, group_topic)):
            deployment = self.verified[topic].deployment
            withdrawn |= frozenset(deployment.withdrawn)
            if model := deployment.model_for(device):
                return TargetModel(model, withdrawn - {model.id}, pinned=topic == device_topic)
        return TargetModel(None, withdrawn, pinned=False)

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
