"""Which kiosks have applied a deployment, which are pending, and which have failed."""

from collections import Counter
from dataclasses import dataclass, field

from irisedge.updates.messages import Deployment
from irisedge_deploy.kiosks import Kiosk
from irisedge_deploy.rollout.target import Target

FAULTS_SHOWN = 10


@dataclass
class RolloutProgress:
    done: list[str] = field(default_factory=list)
    pending: dict[str, str] = field(default_factory=dict)  # the step that each is at
    failed: dict[str, str] = field(default_factory=dict)  # and why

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

    def count(self, kiosk: Kiosk, target: Target, deployment: Deployment, message: str, since: int) -> None:
        """A report counts only if it answers a deployment from `since` on, and so not an earlier push.

        A kiosk that is off and has not heard is left out. One that heard and then vanished stays pending,
        since the model may be what took it down.
        """
        report, device = kiosk.model, kiosk.device
        ignored = [why for why in report.ignored if why.message == message] if report else []
        if ignored:
            self.failed[device] = str(ignored[0])
        elif not (report and since <= target.sequence_at(kiosk) <= deployment.sequence):
            if kiosk.online:
                self.pending[device] = "silent"
        elif report.state in ("refused", "rolled_back"):
            self.failed[device] = f"{report.state} ({report.fault})"
        elif kiosk.state == "stopped":
            pass
        elif not kiosk.online:
            self.pending[device] = "offline"
        elif report.active == (deployment.model.id if deployment.model else report.active) and (
            report.state in ("active", "waiting_for_model")
        ):
            self.done.append(device)
        else:
            self.pending[device] = report.state
