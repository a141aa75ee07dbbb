"""The broker's retained messages under `fleet/`: deployments and model chunks."""

import re
from collections.abc import Iterable

from irisedge.core.limits import MODEL_CHUNK_BYTES
from irisedge.delivery.client import Message, MqttClient
from irisedge.delivery.topics import ANY
from irisedge.updates.keys import Keyring
from irisedge.updates.messages import (
    MAX_CHUNKS,
    PART_BYTES,
    ChunkIndex,
    Deployment,
    Fault,
    Release,
    UpdateError,
    split_chunks,
)
from irisedge.updates.signing import parse, verify
from irisedge.updates.topics import FleetTopics
from irisedge_deploy.connection import catch_up, publish, publish_all

MODEL_ID = re.compile(rb'id\\?": ?\\?"([0-9a-f]{64})')


class RetainedState:
    """Follows every target's deployment, and which models the broker holds."""

    def __init__(self, client: MqttClient, topics: FleetTopics, keys: Keyring) -> None:
        self.deployments: dict[str, Deployment] = {}  # the highest that verified, by topic
        self.unverified: dict[str, Fault] = {}
        self.chunk_counts: dict[str, int] = {}
        self._client, self._topics, self._keys = client, topics, keys
        self._mentioned: dict[str, set[str]] = {}
        client.on_connect(self.chunk_counts.clear)
        client.subscribe(topics.group(ANY), self._receive_state)
        client.subscribe(topics.device(ANY), self._receive_state)
        client.subscribe(topics.index(ANY), self._receive_index)

    def follow_exactly(self, topic: str) -> None:
        """Fetch one target's deployment from a broker that sends no retained message to a wildcard."""
        self._client.subscribe(topic, lambda _: None)  # the wildcard's handler gets it too

    def upload(self, release: Release, model: bytes, also_whole: bool) -> None:
        """The index goes up first and comes down last, so that no chunk is ever unlisted.

        Agents of protocol 1 need each chunk whole.
        """
        model_id, chunks, topics = release.id, release.chunks, self._topics
        publish(self._client, topics.index(model_id), ChunkIndex(chunks=len(chunks)).encode())
        for number, chunk in enumerate(split_chunks(model) if also_whole else ()):
            publish(self._client, topics.chunk(model_id, number), chunk)
        parts = [
            topic
            for number in range(len(chunks))
            for topic in topics.chunk_parts(model_id, number, len(model))
        ]
        publish_all(self._client, zip(parts, split_chunks(model, PART_BYTES), strict=True))

    def clear_unused(self) -> None:
        """State that does not verify may be a colleague's, so the chunks that it names are left alone."""
        catch_up(self._client, self._topics)
        needed = set().union(*self._mentioned.copy().values(), models_in(self.deployments.copy().values()))
        for model, count in self.chunk_counts.copy().items():
            if model not in needed:
                for number in range(count):
                    parts = self._topics.chunk_parts(model, number, count * MODEL_CHUNK_BYTES)
                    publish_all(
                        self._client, ((topic, b"") for topic in (self._topics.chunk(model, number), *parts))
                    )
                publish(self._client, self._topics.index(model), b"")

    def _receive_state(self, message: Message) -> None:
        self._mentioned.pop(message.topic, None)
        try:
            deployment = verify(message.payload, message.topic, self._keys).deployment
        except UpdateError as error:
            if message.payload:
                self.unverified[message.topic] = error.fault
                self._mentioned[message.topic] = {
                    found.decode() for found in MODEL_ID.findall(message.payload)
                }
            return
        known = self.deployments.get(message.topic)
        if not known or deployment.sequence >= known.sequence:
            self.deployments[message.topic] = deployment

    def _receive_index(self, message: Message) -> None:
        model = message.topic.split("/")[-2]
        if not message.payload:
            self.chunk_counts.pop(model, None)
            return
        try:
            self.chunk_counts[model] = parse(ChunkIndex, message.payload).chunks
        except UpdateError:
            self.chunk_counts[model] = MAX_CHUNKS


def models_in(deployments: Iterable[Deployment]) -> set[str]:
    return {release.id for one in deployments for release in (one.model, one.shadow, *one.earlier) if release}
