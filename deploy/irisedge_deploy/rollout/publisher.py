"""Numbers, signs and publishes one target's deployments, and keeps the latest on the broker."""

import threading
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from irisedge.core.errors import IrisEdgeError
from irisedge.core.limits import MESSAGE_BYTES
from irisedge.delivery.client import MqttClient, Offline, Refused
from irisedge.updates.keys import keyring, read_public_key
from irisedge.updates.messages import MAX_CHUNKS, MAX_SEQUENCE, PART_BYTES, Deployment, Release, digest
from irisedge.updates.topics import FleetTopics
from irisedge_deploy.connection import catch_up, publish, wildcards_get_retained
from irisedge_deploy.inventory import Inventory, read_inventory
from irisedge_deploy.kiosks import Kiosk, KioskReports
from irisedge_deploy.rollout.retained import RetainedState
from irisedge_deploy.rollout.target import Target
from irisedge_deploy.signer import Signer

# After a broker wipe or a key rotation only the kiosks know the sequence, and their reports are unsigned.
# Capping the jump keeps a false report from exhausting the sequence numbers.
MAX_SEQUENCE_JUMP = 1_000_000
MAX_OUTAGE_S = 120


class Publisher:
    """Publishes signed deployments for one target, and survives broker outages and wipes."""

    def __init__(
        self, client: MqttClient, topics: FleetTopics, target: Target, signer: Signer, trusted: Sequence[Path]
    ) -> None:
        self.target, self.report = target, signer.report
        self.published: Deployment | None = None
        self.message = b""
        self._client, self._signer, self._topic = client, signer, target.topic(topics)
        self._catch_up = partial(catch_up, client, topics)
        self._longest_topic = f"{topics.chunk(digest(b''), MAX_CHUNKS)}.0"
        self._model: str | None = None
        self._upload: Callable[[], None] = lambda: None
        self._reconnected = threading.Event()
        client.on_connect(self._reconnected.set)
        keys = keyring([signer.key.public_key(), *map(read_public_key, trusted)])
        if not (client.limits.retain_available and client.limits.wildcards_available):
            raise Refused(f"{client.address}: rollouts need retained messages and wildcard subscriptions")
        self._sees_all = self._retry_while_offline(partial(wildcards_get_retained, client, topics))
        inventory = self._retry_while_offline(partial(read_inventory, client, topics, self._catch_up))
        self._retained, self._reports = RetainedState(client, topics, keys), KioskReports(topics, inventory)
        for leaf in ("status", "model", "health"):  # one at a time, for brokers with a short queue
            self._reports.listen(client, leaf, timeout_s=0)
            self._retry_while_offline(self._catch_up)
        if not self._sees_all:
            self._read_exact_topics(inventory)
        self._reconnected.clear()
        self._highest_at_start = self._on_broker().sequence

    def members(self) -> list[Kiosk]:
        return self.target.members(self._reports.kiosks())

    def fits(self, size: int) -> bool:
        """Whether the broker's announced limit allows a message of this size, with a model's topic."""
        limit = self._client.limits.max_payload_bytes(self._longest_topic)
        return limit is None or size <= limit

    def current(self) -> Deployment:
        """The deployment to build on. A replayed or restored one is ignored, or it would be re-signed."""
        if fault := self._retained.unverified.get(self._topic):
            self.report(f"ignoring the state on {self._topic} ({fault}); if it is yours, give --trusted-key")
        found = self._on_broker()
        sequences = [self.target.sequence_at(kiosk) for kiosk in self.members() if kiosk.model]
        if found.sequence and 2 * sum(sequence > found.sequence for sequence in sequences) > len(sequences):
            self.report(f"ignoring the state on {self._topic}: most kiosks have seen a later one")
            return Deployment.empty(self._topic)
        return found

    def next_sequence(self) -> int:
        """All targets share one counter, so any deployment that survives a wipe gives a lower bound."""
        signed = [deployment.sequence for deployment in self._retained.deployments.copy().values()]
        known = max([self._signer.highest, *signed])
        claimed = (self.target.sequence_at(kiosk) for kiosk in self.members())
        highest = max([known, *(sequence for sequence in claimed if sequence <= known + MAX_SEQUENCE_JUMP)])
        if highest >= MAX_SEQUENCE:
            raise IrisEdgeError(
                "the sequence numbers are used up; stop trusting the key that signed the last"
            )
        return highest + 1

    def upload(self, release: Release, model: bytes, also_whole: bool) -> None:
        if not self.fits(min(len(model), PART_BYTES)):
            limit = self._client.limits.max_packet_bytes
            raise Refused(
                f"{self._client.address}: it takes {limit:,} bytes a packet, and a model travels in"
                f" messages of {PART_BYTES:,}; raise its limit to 64 KB"
            )
        self._model, self._upload = release.id, partial(self._retained.upload, release, model, also_whole)
        self._retry_while_offline(self._upload)

    def publish(self, deployment: Deployment) -> None:
        self._retry_while_offline(self._check_no_conflict)
        self.published = deployment.model_copy(update={"sequence": self.next_sequence()})
        self.message = self._signer.sign(self.published)
        if len(self.message) > MESSAGE_BYTES:
            raise IrisEdgeError(
                f"{self.target}: its current, earlier and shadow models are too large for one deployment;"
                " stop the shadow with `fleet rollback --shadow`"
            )
        self._retry_while_offline(self._publish)

    def maintain(self) -> bool:
        """Republish after a reconnect or a broker wipe. True if that was needed."""
        if self._client.connected and not (self._reconnected.is_set() or self._lacks_model()):
            self._check_sequence()
            return False
        self.report("the broker was away or lost the model; publishing again")
        self._retry_while_offline(self._restore)
        return True

    def clear_unused(self) -> None:
        if self._sees_all:  # else another target may need any model
            self._retry_while_offline(self._retained.clear_unused)

    def _read_exact_topics(self, inventory: Inventory) -> None:
        if self.target.kind == "group" and not inventory.kiosks:
            raise Refused(
                f"{self._client.address}: it sends no retained message to a wildcard filter, so the kiosks of"
                " a group cannot be found; list them with `fleet enrol`, or use --device"
            )
        self._retained.follow_exactly(self._topic)
        self._reports.fetch(
            self._client, list(inventory.kiosks) if self.target.kind == "group" else [self.target.name]
        )
        self._retry_while_offline(self._catch_up)

    def _restore(self) -> None:
        self._reconnected.clear()
        self._check_no_conflict()
        self._upload()
        self._publish()
        if self._lacks_model() and not self._reconnected.is_set():
            raise Refused(
                f"{self._client.address}: the model's chunks do not come back; check this account's ACL"
            )

    def _lacks_model(self) -> bool:
        return self._model is not None and self._model not in self._retained.chunk_counts

    def _publish(self) -> None:
        publish(self._client, self._topic, self.message)
        self._catch_up()

    def _check_no_conflict(self) -> None:
        self._catch_up()
        self._check_sequence()

    def _check_sequence(self) -> None:
        found = self._on_broker()
        ours = self.published.sequence if self.published else self._highest_at_start + 1
        if found.sequence >= ours and found != self.published:
            raise IrisEdgeError(f"someone else has just changed {self.target}; leaving it to them")

    def _on_broker(self) -> Deployment:
        return self._retained.deployments.get(self._topic) or Deployment.empty(self._topic)

    def _retry_while_offline[Outcome](self, action: Callable[[], Outcome]) -> Outcome:
        deadline = time.monotonic() + MAX_OUTAGE_S
        while True:
            try:
                return action()
            except Offline as error:
                if time.monotonic() > deadline:
                    raise Offline(f"{error}; run the command again when the broker is back") from None
                time.sleep(0.1)
