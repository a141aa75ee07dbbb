"""Kiosks' retained reports. They are unsigned, so they never decide which model is deployed."""

import contextlib
import time
from dataclasses import dataclass, replace

from pydantic import ValidationError

from irisedge.core.limits import MESSAGE_BYTES
from irisedge.core.names import NAME
from irisedge.delivery.client import Message, MqttClient
from irisedge.delivery.messages import Health, Payload, Status
from irisedge.delivery.topics import ANY, Topics
from irisedge.updates.messages import ModelStatus

REPORTS: dict[str, type[Payload]] = {"status": Status, "model": ModelStatus, "health": Health}


@dataclass(frozen=True)
class Kiosk:
    """The latest report of each kind from one kiosk."""

    device: str
    status: Status | None = None
    model: ModelStatus | None = None
    health: Health | None = None

    @property
    def state(self) -> str:
        return self.status.state if self.status else "unknown"

    @property
    def online(self) -> bool:
        return self.state == "online"


class KioskReports:
    """Collects reports by device. Kiosks stay listed after a broker wipe."""

    def __init__(self, topics: Topics) -> None:
        self._topics = topics
        self._kiosks: dict[str, Kiosk] = {}
        self.last_new_report = time.monotonic()  # when a kiosk's report of some kind was first heard

    def listen(self, client: MqttClient, leaf: str, timeout_s: float) -> bool:
        return client.subscribe(self._topics.kiosk(ANY, leaf), self._receive).wait(timeout_s)

    def kiosks(self) -> list[Kiosk]:
        return [kiosk for _, kiosk in sorted(self._kiosks.copy().items())]

    def _receive(self, message: Message) -> None:
        device, leaf = self._topics.split_kiosk(message.topic)
        if not (NAME.fullmatch(device) and 0 < len(message.payload) <= MESSAGE_BYTES):
            return
        kiosk = self._kiosks.get(device, Kiosk(device))
        with contextlib.suppress(ValidationError):
            report = REPORTS[leaf].model_validate_json(message.payload)
            self._kiosks[device] = replace(kiosk, **{leaf: report})  # type: ignore[arg-type]
            if getattr(kiosk, leaf) is None:
                self.last_new_report = time.monotonic()
