"""Waits for kiosks to answer a deployment, and shows how they get on."""

import time
from collections.abc import Callable

from irisedge.cli.console import print_stderr
from irisedge.updates.messages import Deployment, digest
from irisedge_deploy.rollout.publisher import Publisher
from irisedge_deploy.rollout.tally import RolloutProgress

POLL_S = 0.05
SHOW_EVERY_S = 1


class RolloutMonitor:
    def __init__(self, publisher: Publisher) -> None:
        self._publisher = publisher
        self._reached_at: dict[str, int] = {}
        self._overdue: set[str] = set()  # not waited for a second time
        self._shown = ""

    def start_afresh(self) -> None:
        self._reached_at.clear()

    def follow(
        self, label: str, timeout_s: float, is_over: Callable[[RolloutProgress], bool]
    ) -> RolloutProgress:
        """Until `is_over`. At the time limit, whoever is still pending has failed."""
        deadline, shown_at = time.monotonic() + timeout_s, time.monotonic()
        while not is_over(tally := self.tally()):
            if self._publisher.maintain():
                deadline = time.monotonic() + timeout_s
            now = time.monotonic()
            if now > deadline:
                self._overdue.update(tally.pending)
                tally = self.tally()
                break
            if now - shown_at >= SHOW_EVERY_S:
                shown_at = now
                self._show(f"{label}: {tally}")
            time.sleep(POLL_S)
        self._show(f"{label}: {tally}")
        return tally

    def soak(self, seconds: float, halts: Callable[[RolloutProgress], bool]) -> None:
        print_stderr(f"watching for {seconds:g} s before the next wave")
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline and not halts(self.tally()):
            self._publisher.maintain()
            time.sleep(POLL_S)

    def tally(self) -> RolloutProgress:
        publisher, tally = self._publisher, RolloutProgress()
        deployment, message = publisher.issued, digest(publisher.message)
        assert deployment
        for kiosk in publisher.followers():
            if kiosk.device in self._reached_at or _reaches(deployment, kiosk.device):
                since = self._reached_at.setdefault(kiosk.device, deployment.sequence)
                tally.count(kiosk, publisher.target, deployment, message, since)
        for device in sorted(self._overdue & tally.pending.keys()):
            tally.failed[device] = f"still {tally.pending.pop(device)} at the time limit"
        return tally

    def _show(self, line: str) -> None:
        if line != self._shown:
            self._shown = line
            print_stderr(line)


def _reaches(deployment: Deployment, device: str) -> bool:
    return deployment.model_for(device) == deployment.model
