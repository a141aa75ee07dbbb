"""Requests from the kiosk's controller: checked on the network thread, acted on by the working loop."""

import contextlib
import queue
import time
from collections.abc import Callable
from dataclasses import dataclass

from pydantic import ValidationError

from irisedge.core.errors import describe_invalid
from irisedge.core.limits import MESSAGE_BYTES
from irisedge.core.names import NAME
from irisedge.delivery.client import Message, MqttClient
from irisedge.delivery.messages import Payload, Request, RequestId, Response
from irisedge.delivery.topics import ANY

NAMES = ("capture", "pause", "resume", "restart")
MAX_WAITING = 32


@dataclass(frozen=True)
class PendingRequest:
    """A valid request that has not had its response."""

    name: str
    id: str
    arrived: float  # by time.monotonic, as is the deadline
    deadline: float


class _Identified(Payload):
    id: RequestId


class Requests:
    """Answers a bad request at once, and queues a good one."""

    def __init__(self, client: MqttClient, topic_of: Callable[[str], str]) -> None:
        self._client, self._topic_of = client, topic_of
        self._pending: queue.Queue[PendingRequest] = queue.Queue(MAX_WAITING)
        client.subscribe(topic_of(f"request/{ANY}"), self._receive)

    def take(self, wait_s: float) -> PendingRequest | None:
        try:
            return self._pending.get(timeout=wait_s)
        except queue.Empty:
            return None

    def respond(self, pending: PendingRequest, error: str | None = None) -> None:
        self._respond(pending.name, pending.id, error)

    def _respond(self, name: str, request_id: str | None, error: str | None) -> None:
        response = Response(id=request_id, ok=error is None, error=error)
        self._client.publish(self._topic_of(f"response/{name}"), response.encode())

    def _receive(self, message: Message) -> None:
        name = message.topic.rpartition("/")[2]
        if not message.payload or not NAME.fullmatch(name):  # an empty payload clears a retained request
            return
        if len(message.payload) > MESSAGE_BYTES:
            self._respond(name, None, f"invalid: over the limit of {MESSAGE_BYTES} bytes")
            return
        try:
            request = Request.model_validate_json(message.payload)
        except ValidationError as error:
            self._respond(name, _id_in(message.payload), f"invalid: {describe_invalid(error)}")
            return
        if refusal := self._queue(name, request, message):
            self._respond(name, request.id, refusal)

    def _queue(self, name: str, request: Request, message: Message) -> str | None:
        if message.retained:
            return "retained"
        if name not in NAMES:
            return "unknown_request"
        now = time.monotonic()
        lasts_s = (
            request.timeout_s
            if message.expires_in_s is None
            else min(request.timeout_s, message.expires_in_s)
        )
        try:
            self._pending.put_nowait(PendingRequest(name, request.id, now, now + lasts_s))
        except queue.Full:
            return "busy"
        return None


def _id_in(payload: bytes) -> str | None:
    with contextlib.suppress(ValidationError):
        return _Identified.model_validate_json(payload).id
    return None
