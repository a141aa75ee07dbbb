"""Waits for kiosks to apply a deployment, and reports their progress."""

import time
from collections.abc import Callable

from irisedge.updates.messages import Deployment, digest
from irisedge_deploy.rollout.progress import RolloutProgress
from irisedge_deploy.rollout.publisher import Publisher

POLL_S = 0.05
SHOW_EVERY_S = 1


class RolloutMonitor:
    def __init__(self, publisher: Publisher) -> None:
        self._publisher = publisher
        self._reached_at: dict[str, int] = {}
        self._overdue: set[str] = set()  # not waited for a second time
        self._shown = ""

    def reset(self) -> None:
        self._reached_at.clear()

    def wait(
        self, label: str, timeout_s: float, is_over: Callable[[RolloutProgress], bool]
    ) -> RolloutProgress:
        """Wait until `is_over`. A kiosk that misses the timeout counts as failed."""
        deadline, shown_at = time.monotonic() + timeout_s, time.monotonic()
        while not is_over(progress := self.progress()):
            if self._publisher.maintain():
                deadline = time.monotonic() + timeout_s
            now = time.monotonic()
            if now > deadline:
                self._overdue.update(progress.pending)
                progress = self.progress()
                break
            if now - shown_at >= SHOW_EVERY_S:
                shown_at = now
                self._show(f"{label}: {progress}")
            time.sleep(POLL_S)
        self._show(f"{label}: {progress}")
        return progress

    def soak(self, seconds: float, halts: Callable[[RolloutProgress], bool]) -> None:
        self._publisher.report(f"watching for {seconds:g} s before the next wave")
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline and not halts(self.progress()):
            self._publisher.maintain()
            time.sleep(POLL_S)

    def progress(self) -> RolloutProgress:
        publisher, progress = self._publisher, RolloutProgress()
        deployment, message = publisher.published, digest(publisher.message)
        assert deployment
        for kiosk in publisher.targets():
            if kiosk.device in self._reached_at or _reaches(deployment, kiosk.device):
                since = self._reached_at.setdefault(kiosk.device, deployment.sequence)
                progress.count(kiosk, publisher.target, deployment, message, since)
        for device in sorted(self._overdue & progress.pending.keys()):
            progress.failed[device] = f"still {progress.pending.pop(device)} at the time limit"
        return progress

    def _show(self, line: str) -> None:
        if line != self._shown:
            self._shown = line
            self._publisher.report(line)


def _reaches(deployment: Deployment, device: str) -> bool:
    return deployment.model_for(device) == deployment.model
