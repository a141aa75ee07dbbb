"""Which kiosks have applied a deployment, which are pending, and which have failed."""

from collections import Counter
from dataclasses import dataclass, field

from irisedge.updates.messages import Deployment
from irisedge.updates.status import VisitTotals
from irisedge_deploy.kiosks import Kiosk
from irisedge_deploy.rollout.changes import Change

FAULTS_SHOWN = 10
SILENT = "silent"


@dataclass
class RolloutProgress:
    """Over the kiosks that a deployment has reached."""

    done: list[str] = field(default_factory=list)
    pending: dict[str, str] = field(default_factory=dict)  # the step that each is at
    failed: dict[str, str] = field(default_factory=dict)  # and why
    totals: VisitTotals | None = None  # summed over the kiosks that have the model on probation

    def __str__(self) -> str:
        steps = [f"{count} {step}" for step, count in sorted(Counter(self.pending.values()).items())]
        failures = [f"{len(self.failed)} failed"] if self.failed else []
        return ", ".join([f"{len(self.done)} of {self.size} done", *steps, *failures])

    @property
    def size(self) -> int:
        return len(self.done) + len(self.pending) + len(self.failed)

    def faults(self) -> list[str]:
        lines = [f"  {device}: {why}" for device, why in self.failed.items()]
        rest = len(lines) - FAULTS_SHOWN
        return lines if rest <= 0 else [*lines[:FAULTS_SHOWN], f"  and {rest} more; see `fleet status`"]

    def answers(self) -> str:
        """What visitors have shown about the model, as a sentence."""
        totals = self.totals
        if not (totals and totals.visits):
            return "the model has yet to meet a visitor, as far as the kiosks have reported"
        before = f", and the one before it {totals.baseline_answered}" if totals.baseline_scored else ""
        return f"the model answered {totals.candidate_answered} of {totals.visits} visits{before}"

    def count(self, kiosk: Kiosk, change: Change, deployment: Deployment, message: str, since: int) -> None:
        """A report counts only if it answers a deployment from `since` on, and so not an earlier push.

        A kiosk that is off and has not heard is left out. One that heard and then vanished stays pending,
        since the change may be what took it down.
        """
        report, device = kiosk.model, kiosk.device
        if ignored := [why for why in report.ignored if why.message == message] if report else []:
            self.failed[device] = str(ignored[0])
            return
        if not (report and since <= change.target.sequence_at(kiosk) <= deployment.sequence):
            if kiosk.online:
                self.pending[device] = SILENT
            return
        outcome = change.outcome(report, deployment)
        if totals := change.totals(report, deployment):
            so_far = self.totals or VisitTotals()
            self.totals = so_far + totals if totals.visits else so_far
        if outcome.kind == "failed":
            self.failed[device] = outcome.detail
        elif kiosk.state == "stopped":
            pass
        elif not kiosk.online:
            self.pending[device] = "offline"
        elif outcome.kind == "done":
            self.done.append(device)
        else:
            self.pending[device] = outcome.detail
