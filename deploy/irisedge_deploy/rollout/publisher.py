"""Numbers, signs and publishes one target's deployments, and keeps the latest on the broker."""

import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from irisedge.cli.console import print_stderr
from irisedge.core.errors import IrisEdgeError
from irisedge.delivery.client import MqttClient, Offline, Refused
from irisedge.updates.keys import keyring, read_public_key
from irisedge.updates.messages import LAST_SEQUENCE, Deployment, digest
from irisedge.updates.topics import FleetTopics
from irisedge_deploy.connection import ANSWER_S
from irisedge_deploy.kiosks import Kiosk, Roster
from irisedge_deploy.rollout.plans import blank
from irisedge_deploy.rollout.retained import Retained
from irisedge_deploy.rollout.target import Target
from irisedge_deploy.signer import Signer

# Kiosks know the sequence after a wipe or a change of key, but nothing proves what they say. Believing them
# this far, a lie costs a gap in the numbers, and billions of lies would not use the numbers up.
MAX_JUMP = 1_000_000
OUTAGE_S = 120


class Publisher:
    def __init__(
        self, link: MqttClient, topics: FleetTopics, target: Target, signer: Signer, trusted: Sequence[Path]
    ) -> None:
        self.target = target
        self.issued: Deployment | None = None
        self.message = b""
        self._link, self._signer, self._topic = link, signer, target.topic(topics)
        self._model: tuple[str, bytes] | None = None
        self._reconnected = threading.Event()
        link.on_connect(self._reconnected.set)
        keys = keyring([signer.key.public_key(), *map(read_public_key, trusted)])
        self._retained, self._roster = Retained(link, topics, keys), Roster(topics)
        for leaf in ("status", "model"):  # one at a time, for brokers with a short queue
            self._roster.listen(link, leaf, ANSWER_S)
            self._persist(self._retained.catch_up)
        self._reconnected.clear()
        self._highest_at_start = self._on_broker().sequence

    def members(self) -> list[Kiosk]:
        return self.target.members(self._roster.kiosks())

    def followers(self) -> list[Kiosk]:
        return [kiosk for kiosk in self.members() if not self.target.is_overridden(kiosk)]

    def current(self) -> Deployment:
        """Building on a replayed or restored deployment would sign its old model afresh."""
        if fault := self._retained.unverified.get(self._topic):
            print_stderr(f"ignoring the state on {self._topic} ({fault}); if it is yours, give --trusted-key")
        found = self._on_broker()
        sequences = [self.target.sequence_at(kiosk) for kiosk in self.members()]
        if found.sequence and 2 * sum(sequence > found.sequence for sequence in sequences) > len(sequences):
            print_stderr(f"ignoring the state on {self._topic}: most kiosks have seen a later one")
            return blank(self._topic)
        return found

    def next_sequence(self) -> int:
        """One count for all targets, so that any state that survives a wipe is a floor for the rest."""
        signed = [deployment.sequence for deployment in self._retained.deployments.copy().values()]
        known = max([self._signer.highest, *signed])
        claimed = (self.target.sequence_at(kiosk) for kiosk in self.members())
        highest = max([known, *(sequence for sequence in claimed if sequence <= known + MAX_JUMP)])
        if highest >= LAST_SEQUENCE:
            raise IrisEdgeError(
                "the sequence numbers are used up; stop trusting the key that signed the last"
            )
        return highest + 1

    def upload(self, model: bytes) -> None:
        self._model = digest(model), model
        self._persist(lambda: self._retained.upload(model))

    def issue(self, deployment: Deployment) -> None:
        self._persist(self._check_unopposed)
        self.issued = deployment.model_copy(update={"sequence": self.next_sequence()})
        self.message = self._signer.sign(self.issued)
        self._persist(self._publish)

    def maintain(self) -> bool:
        """True if the broker went away or lost something, and has been given it again."""
        if self._link.connected and not (self._reconnected.is_set() or self._lacks_model()):
            self._check_sequence()
            return False
        print_stderr("the broker was away or lost the model; publishing again")
        self._persist(self._restore)
        return True

    def clear_unused(self) -> None:
        self._persist(self._retained.clear_unused)

    def _restore(self) -> None:
        self._reconnected.clear()
        self._check_unopposed()
        if self._model:
            self._retained.upload(self._model[1])
        self._publish()
        if self._lacks_model() and not self._reconnected.is_set():
            raise Refused(
                f"{self._link.address}: the model's chunks do not come back; check this account's ACL"
            )

    def _lacks_model(self) -> bool:
        return self._model is not None and self._model[0] not in self._retained.chunk_counts

    def _publish(self) -> None:
        self._retained.publish(self._topic, self.message)
        self._retained.catch_up()

    def _check_unopposed(self) -> None:
        self._retained.catch_up()
        self._check_sequence()

    def _check_sequence(self) -> None:
        found = self._on_broker()
        ours = self.issued.sequence if self.issued else self._highest_at_start + 1
        if found.sequence >= ours and found != self.issued:
            raise IrisEdgeError(f"someone else has just changed {self.target}; leaving it to them")

    def _on_broker(self) -> Deployment:
        return self._retained.deployments.get(self._topic) or blank(self._topic)

    def _persist(self, action: Callable[[], None]) -> None:
        deadline = time.monotonic() + OUTAGE_S
        while True:
            try:
                return action()
            except Offline as error:
                if time.monotonic() > deadline:
                    raise Offline(f"{error}; run the command again when the broker is back") from None
                time.sleep(0.1)
