"""Waits for kiosks to apply a deployment, and reports their progress."""

import time
from collections.abc import Callable

from irisedge.updates.messages import digest
from irisedge_deploy.kiosks import Kiosk
from irisedge_deploy.rollout.changes import Change
from irisedge_deploy.rollout.progress import SILENT, RolloutProgress
from irisedge_deploy.rollout.publisher import Publisher

POLL_S = 0.05
SHOW_EVERY_S = 1
# The broker cannot publish a revoked kiosk's will, so it stays `online`. A live kiosk acknowledges a
# deployment at once, and by default sends its health every 30 s.
SIGN_OF_LIFE_S = 35
ACKNOWLEDGE_S = 5


class RolloutMonitor:
    """Follows one change. `skipped` kiosks cannot take it, and are not counted."""

    def __init__(self, publisher: Publisher, change: Change) -> None:
        self.publisher, self.change = publisher, change
        self.skipped: set[str] = set()
        self._started = self._poll_at = time.monotonic()
        self._reached_at: dict[str, int] = {}
        self._overdue: set[str] = set()  # not waited for a second time
        self._given_up: set[str] = set()  # silent for long; unreachable unless they show a sign of life
        self._shown = ""

    def targets(self) -> list[Kiosk]:
        return [
            kiosk
            for kiosk in self.publisher.members()
            if not (
                kiosk.device in self.skipped
                or self.change.is_overridden(kiosk)
                or self._is_unreachable(kiosk)
            )
        ]

    def online(self) -> list[str]:
        return [kiosk.device for kiosk in self.targets() if kiosk.online]

    def unreachable(self) -> list[str]:
        return [kiosk.device for kiosk in self.publisher.members() if self._is_unreachable(kiosk)]

    def reset(self) -> None:
        self._reached_at.clear()

    def wait(
        self, label: str, timeout_s: float, is_over: Callable[[RolloutProgress], bool]
    ) -> RolloutProgress:
        """Wait until `is_over`. A kiosk that misses the timeout counts as failed."""
        shown_at = acknowledged_at = time.monotonic()
        deadline = shown_at + timeout_s
        silent: list[str] = []
        while not is_over(progress := self._poll()):
            if self.publisher.maintain():
                self._started = time.monotonic()  # kiosks need time to come back
                deadline = self._started + timeout_s
            now = time.monotonic()
            if silent != (silent := [device for device, step in progress.pending.items() if step == SILENT]):
                acknowledged_at = now
            if now > min(deadline, max(self._started + SIGN_OF_LIFE_S, acknowledged_at + ACKNOWLEDGE_S)):
                self._given_up.update(silent)
            if now > deadline:
                self._overdue.update(progress.pending)
                progress = self.progress()
                break
            if now - shown_at >= SHOW_EVERY_S:
                shown_at = now
                self._show(f"{label}: {progress}")
        self._show(f"{label}: {progress}")
        return progress

    def watch(self, seconds: float, is_over: Callable[[RolloutProgress], bool]) -> None:
        """Wait for `seconds`, or until `is_over`. Nobody is late."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline and not is_over(self._poll()):
            self.publisher.maintain()

    def progress(self) -> RolloutProgress:
        progress = RolloutProgress()
        deployment, message = self.publisher.published, digest(self.publisher.message)
        assert deployment
        for kiosk in self.targets():
            if kiosk.device in self._reached_at or self.change.reaches(deployment, kiosk.device):
                since = self._reached_at.setdefault(kiosk.device, deployment.sequence)
                progress.count(kiosk, self.change, deployment, message, since)
        for device in sorted(self._overdue & progress.pending.keys()):
            progress.failed[device] = f"still {progress.pending.pop(device)} at the time limit"
        return progress

    def _poll(self) -> RolloutProgress:
        """Counting a large fleet must leave the network thread most of the time."""
        time.sleep(max(0, self._poll_at - time.monotonic()))
        before = time.thread_time()
        progress = self.progress()
        self._poll_at = time.monotonic() + max(POLL_S, 4 * (time.thread_time() - before))
        return progress

    def _is_unreachable(self, kiosk: Kiosk) -> bool:
        return kiosk.device in self._given_up and not kiosk.changed_at

    def _show(self, line: str) -> None:
        if line != self._shown:
            self._shown = line
            self.publisher.report(line)
