"""Fetching a model's retained chunks.

Only one chunk's parts are subscribed to at a time. That bounds what the broker holds for each kiosk, and
leaves room for predictions on a slow line. A missing or altered part needs no retry: the subscription stays,
and the right one arrives whenever it is published.
"""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path

from irisedge.core.limits import MODEL_CHUNK_BYTES
from irisedge.delivery.client import Message, MqttClient
from irisedge.updates.messages import Cause, Fault, Release, UpdateError, digest
from irisedge.updates.topics import FleetTopics


class Download:
    """Resumes after the last whole chunk that an earlier run wrote."""

    def __init__(
        self, release: Release, path: Path, client: MqttClient, topics: FleetTopics, wake: Callable[[], None]
    ) -> None:
        self.fault: Fault | None = None  # about the chunk that it waits for
        self._release, self._path, self._part = release, path, path.with_suffix(".part")
        self._client, self._topics, self._wake = client, topics, wake
        self._parts: dict[str, bytes] = {}  # by subscribed topic; empty until it arrives
        self._hash = hashlib.sha256()
        self._done = self._resume()

    @property
    def progress(self) -> float:
        return self._done / len(self._release.chunks)

    def advance(self) -> bool:
        """True once the whole file is at its path."""
        if self._parts and all(parts := list(self._parts.values())):
            self._append(b"".join(parts))
        if self._done == len(self._release.chunks):
            self.close()
            self._finish()
            return True
        if (topics := self._next_topics()) != list(self._parts):
            self._subscribe(topics)
        return False

    def close(self) -> None:
        self._subscribe([])

    def _next_topics(self) -> list[str]:
        release = self._release
        if release.in_parts:
            return self._topics.chunk_parts(release.id, self._done, release.size)
        return [self._topics.chunk(release.id, self._done)]

    def _subscribe(self, topics: list[str]) -> None:
        before, self._parts = self._parts, dict.fromkeys(topics, b"")
        for topic in topics:
            self._client.subscribe(topic, self._receive)
        for topic in before:
            self._client.unsubscribe(topic)

    def _receive(self, message: Message) -> None:
        if message.topic in (parts := self._parts) and message.payload:
            parts[message.topic] = message.payload
            if all(parts.values()):
                self._wake()

    def _resume(self) -> int:
        self._part.parent.mkdir(parents=True, exist_ok=True)
        if self._path.exists():
            self._path.replace(self._part)
        done = 0
        with self._part.open("a+b") as part:
            part.seek(0)
            for expected in self._release.chunks:
                if digest(chunk := part.read(MODEL_CHUNK_BYTES)) != expected:
                    break
                self._hash.update(chunk)
                done += 1
            part.truncate(min(done * MODEL_CHUNK_BYTES, part.tell()))
        return done

    def _append(self, chunk: bytes) -> None:
        if len(chunk) > MODEL_CHUNK_BYTES or digest(chunk) != self._release.chunks[self._done]:
            self.fault = Fault(reason=Cause.WRONG_HASH, detail=f"chunk {self._done} is not the signed one")
            return
        with self._part.open("ab") as part:
            part.write(chunk)
        self._hash.update(chunk)
        self._done += 1
        self.fault = None

    def _finish(self) -> None:
        """Saving the record, which comes next, syncs the folder."""
        with self._part.open("rb") as part:
            os.fsync(part.fileno())
        if (self._hash.hexdigest(), self._part.stat().st_size) != (self._release.id, self._release.size):
            raise UpdateError(Cause.WRONG_HASH, "the chunks do not make up the signed model")
        self._part.replace(self._path)
