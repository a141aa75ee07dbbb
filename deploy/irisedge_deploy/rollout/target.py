"""The group or the device that a command is aimed at."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from irisedge.updates.topics import FleetTopics
from irisedge_deploy.kiosks import Kiosk


@dataclass(frozen=True)
class Target:
    kind: Literal["group", "device"]
    name: str

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"

    def topic(self, topics: FleetTopics) -> str:
        return topics.group(self.name) if self.kind == "group" else topics.device(self.name)

    def members(self, kiosks: Iterable[Kiosk]) -> list[Kiosk]:
        if self.kind == "device":
            return [kiosk for kiosk in kiosks if kiosk.device == self.name]
        return [kiosk for kiosk in kiosks if kiosk.group == self.name]

    def is_pinned(self, kiosk: Kiosk) -> bool:
        return self.kind == "group" and bool(kiosk.model and kiosk.model.pinned)

    def sequence_at(self, kiosk: Kiosk) -> int:
        if not kiosk.model:
            return 0
        return kiosk.model.group_sequence if self.kind == "group" else kiosk.model.device_sequence
