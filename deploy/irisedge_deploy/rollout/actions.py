"""Push, roll back and unpin. Each returns a line about its success, or raises `IrisEdgeError`."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from irisedge.cli.console import print_stderr
from irisedge.core.errors import IrisEdgeError
from irisedge.updates.messages import Deployment, Release
from irisedge_deploy.rollout import plans
from irisedge_deploy.rollout.follower import POLL_S, RolloutMonitor
from irisedge_deploy.rollout.publisher import Publisher
from irisedge_deploy.rollout.tally import RolloutProgress

RECONNECT_S = 10  # the longest that a kiosk waits before it tries a restarted broker again
REVERT_WAIT_S = 30


@dataclass(frozen=True)
class Policy:
    waves: Sequence[float]  # percentages, ending with 100
    canaries: Sequence[str]
    max_failures: float  # a percentage of the kiosks reached
    soak_s: float
    timeout_s: float

    def halts(self, tally: RolloutProgress) -> bool:
        return 100 * len(tally.failed) > self.max_failures * tally.size

    def ends_wave(self, tally: RolloutProgress) -> bool:
        return self.halts(tally) or (tally.size > 0 and not tally.pending)


def push(publisher: Publisher, model: bytes, policy: Policy) -> str:
    online = _await_online(publisher, min(RECONNECT_S, policy.timeout_s))
    if absent := [device for device in policy.canaries if device not in online]:
        raise IrisEdgeError(f"--canary {absent[0]}: not online and following {publisher.target}")
    release = Release.of(model, push=publisher.next_sequence())
    deployment = plans.begun(publisher.current(), release)
    print_stderr(
        f"pushing {release.id:.12} ({release.size:,} bytes) to {publisher.target}: {len(online)} online"
    )
    publisher.upload(model)
    follower = RolloutMonitor(publisher)
    if online and deployment.wave:
        _go_in_waves(publisher, follower, deployment, policy)
    return _conclude(publisher, follower, plans.finished(deployment), policy.timeout_s)


def rollback(publisher: Publisher, timeout_s: float) -> str:
    current = publisher.current()
    if not current.earlier:
        raise IrisEdgeError(f"{publisher.target}: no push to undo is known; push the model that you want")
    return _conclude(publisher, RolloutMonitor(publisher), plans.undone(current), timeout_s)


def unpin(publisher: Publisher, timeout_s: float) -> str:
    """Signed even if the broker shows no pin: the kiosk remembers one that a wipe has removed."""
    return _conclude(publisher, RolloutMonitor(publisher), plans.blank(publisher.current().topic), timeout_s)


def _go_in_waves(
    publisher: Publisher, follower: RolloutMonitor, deployment: Deployment, policy: Policy
) -> None:
    """Returns if every wave has passed."""
    assert deployment.model and deployment.wave
    wave, number = deployment.wave, 0
    model = deployment.model.id
    # A resumed push judges the kiosks that it had reached, before it reaches any more.
    resumed = [0.0] if any(wave.reaches(device, model) for device in _online(publisher)) else []
    for percent in (*resumed, *policy.waves):
        wider = plans.widened(wave, model, _online(publisher), percent, policy.canaries)
        if number and wider == wave:
            continue
        if number and policy.soak_s:
            follower.soak(policy.soak_s, policy.halts)
            _judge(publisher, follower, policy, number)
        wave, number = wider, number + 1
        publisher.issue(deployment.model_copy(update={"wave": wave}))
        _judge(publisher, follower, policy, number)


def _judge(publisher: Publisher, follower: RolloutMonitor, policy: Policy, number: int) -> None:
    tally = follower.follow(f"wave {number}", policy.timeout_s, policy.ends_wave)
    if tally.done and not policy.halts(tally):
        return
    for line in tally.faults():
        print_stderr(line)
    assert publisher.issued
    publisher.issue(plans.undone(publisher.issued))
    follower.start_afresh()
    follower.follow("reverting", min(REVERT_WAIT_S, policy.timeout_s), lambda now: not now.pending)
    publisher.clear_unused()
    cause = (
        f"{len(tally.failed)} of {tally.size} kiosks failed" if tally.failed else "no kiosk took the model"
    )
    raise IrisEdgeError(f"halted in wave {number}, and reverted {publisher.target}: {cause}")


def _conclude(
    publisher: Publisher, follower: RolloutMonitor, deployment: Deployment, timeout_s: float
) -> str:
    publisher.issue(deployment)
    tally = follower.follow("all", timeout_s, lambda now: not now.pending)
    publisher.clear_unused()
    for line in tally.faults():
        print_stderr(line)
    online, members = set(_online(publisher)), publisher.members()
    aim = f"model {deployment.model.id}" if deployment.model else "no pushed model of its own"
    state = f"{publisher.target} is set to {aim}"
    if not online:
        raise IrisEdgeError(
            f"{state}, but no kiosk that follows it is online; each takes that as it connects"
        )
    if behind := online & tally.failed.keys():
        raise IrisEdgeError(f"{state}, but {len(behind)} of {len(online)} online kiosks did not follow")
    pinned = sum(map(publisher.target.is_overridden, members))
    return f"{state}: {len(tally.done)} done, {len(members) - pinned - len(online)} away, {pinned} pinned"


def _online(publisher: Publisher) -> list[str]:
    return [kiosk.device for kiosk in publisher.followers() if kiosk.online]


def _await_online(publisher: Publisher, wait_s: float) -> list[str]:
    deadline = time.monotonic() + wait_s
    while not (online := _online(publisher)) and time.monotonic() < deadline:
        time.sleep(POLL_S)
    return online
