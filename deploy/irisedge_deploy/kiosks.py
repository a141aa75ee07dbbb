"""Kiosks' retained reports. They are unsigned, so they never decide which model is deployed."""

import contextlib
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import batched

from pydantic import ValidationError

from irisedge.core.limits import MESSAGE_BYTES
from irisedge.core.names import NAME
from irisedge.delivery.client import Message, MqttClient, Offline
from irisedge.delivery.messages import Health, Payload, Status
from irisedge.delivery.topics import ANY, Topics
from irisedge.updates.status import ModelStatus
from irisedge_deploy.connection import BROKER_TIMEOUT_S, round_trip
from irisedge_deploy.inventory import Inventory

REPORTS: dict[str, type[Payload]] = {"status": Status, "model": ModelStatus, "health": Health}
QUIET_S = 0.4  # MQTT does not mark the last retained message
KIOSKS_A_BATCH = 12  # three topics each; cloud brokers allow 50 subscriptions a connection


@dataclass(frozen=True)
class Kiosk:
    """The latest report of each kind from one kiosk."""

    device: str
    status: Status | None = None
    model: ModelStatus | None = None
    health: Health | None = None
    enrolled_group: str | None = None
    changed_at: float = 0  # by time.monotonic: when it last replaced a report, which shows that it is alive

    @property
    def has_reported(self) -> bool:
        return bool(self.status or self.model or self.health)

    @property
    def state(self) -> str:
        return self.status.state if self.status else "unknown" if self.has_reported else "never_connected"

    @property
    def online(self) -> bool:
        return self.state == "online"

    @property
    def group(self) -> str | None:
        report = self.model or self.health
        return report.group if report else self.enrolled_group


class KioskReports:
    """Collects reports by device. A kiosk stays listed after a broker wipe, but not once it is forgotten."""

    def __init__(self, topics: Topics, inventory: Inventory | None = None) -> None:
        self.inventory = inventory or Inventory()
        self._topics = topics
        self._kiosks: dict[str, Kiosk] = {}
        self._last_new_report = time.monotonic()

    def listen(self, client: MqttClient, leaf: str, timeout_s: float) -> bool:
        return client.subscribe(self._topics.kiosk(ANY, leaf), self._receive).wait(timeout_s)

    def wait_until_quiet(self, client: MqttClient, wanted: Sequence[tuple[str, str]] = ()) -> None:
        """For a reader that may not publish, and so cannot use `catch_up`. Having all `wanted` ends it."""
        self._last_new_report = time.monotonic()
        while not (wanted and all(self._has(*report) for report in wanted)):
            if time.monotonic() - (latest := self._last_new_report) >= QUIET_S:
                round_trip(client)
                if self._last_new_report == latest:
                    return
            time.sleep(0.002)

    def fetch(self, client: MqttClient, devices: Sequence[str]) -> None:
        """Read retained reports by their exact topics. Call `listen` first, whose handler gets them."""
        for batch in batched(devices, KIOSKS_A_BATCH, strict=False):
            wanted = [(one, leaf) for one in batch for leaf in REPORTS]
            answers = [client.subscribe(self._topics.kiosk(*report), lambda _: None) for report in wanted]
            if not answers[-1].wait(BROKER_TIMEOUT_S):
                raise Offline(f"{client.address}: no answer in {BROKER_TIMEOUT_S} s")
            self.wait_until_quiet(client, wanted)
            for report in wanted:
                client.unsubscribe(self._topics.kiosk(*report))

    def kiosks(self) -> list[Kiosk]:
        """Those that have reported or are enrolled, by device id."""
        reported, inventory = self._kiosks.copy(), self.inventory
        devices = sorted((reported.keys() | inventory.kiosks.keys()) - inventory.forgotten)
        return [reported.get(one) or Kiosk(one, enrolled_group=inventory.kiosks[one]) for one in devices]

    def _has(self, device: str, leaf: str) -> bool:
        return getattr(self._kiosks.get(device), leaf, None) is not None

    def _receive(self, message: Message) -> None:
        device, leaf = self._topics.split_kiosk(message.topic)
        if not NAME.fullmatch(device) or len(message.payload) > MESSAGE_BYTES:
            return
        kiosk = self._kiosks.get(device) or Kiosk(device, enrolled_group=self.inventory.kiosks.get(device))
        with contextlib.suppress(ValidationError):
            report = REPORTS[leaf].model_validate_json(message.payload) if message.payload else None
            before, now = getattr(kiosk, leaf), time.monotonic()
            if before is None:
                self._last_new_report = now
            changed_at = now if before and before != report else kiosk.changed_at
            kiosk = replace(kiosk, changed_at=changed_at, **{leaf: report})  # type: ignore[arg-type]
            if kiosk.has_reported:
                self._kiosks[device] = kiosk
            else:
                self._kiosks.pop(device, None)
