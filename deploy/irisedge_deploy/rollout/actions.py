"""Push, roll back and unpin. Each returns a line about its success, or raises `IrisEdgeError`."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from irisedge.core.errors import IrisEdgeError
from irisedge.updates.messages import Deployment, Release
from irisedge_deploy.rollout import plans
from irisedge_deploy.rollout.monitor import POLL_S, RolloutMonitor
from irisedge_deploy.rollout.progress import RolloutProgress
from irisedge_deploy.rollout.publisher import Publisher

RECONNECT_S = 10  # the longest that a kiosk waits before it tries a restarted broker again
REVERT_WAIT_S = 30


@dataclass(frozen=True)
class RolloutPolicy:
    waves: Sequence[float]  # percentages, ending with 100
    canaries: Sequence[str]
    max_failures: float  # a percentage of the kiosks reached
    soak_s: float
    timeout_s: float

    def halts(self, progress: RolloutProgress) -> bool:
        return 100 * len(progress.failed) > self.max_failures * progress.size

    def ends_wave(self, progress: RolloutProgress) -> bool:
        return self.halts(progress) or (progress.size > 0 and not progress.pending)


def push(publisher: Publisher, model: bytes, policy: RolloutPolicy) -> str:
    online = _await_online(publisher, min(RECONNECT_S, policy.timeout_s))
    if absent := [device for device in policy.canaries if device not in online]:
        raise IrisEdgeError(f"--canary {absent[0]}: not online and following {publisher.target}")
    release = Release.of(model, push=publisher.next_sequence())
    deployment = plans.start_push(publisher.current(), release)
    publisher.report(
        f"pushing {release.id:.12} ({release.size:,} bytes) to {publisher.target}: {len(online)} online"
    )
    publisher.upload(model)
    monitor = RolloutMonitor(publisher)
    if online and deployment.wave:
        _run_waves(publisher, monitor, deployment, policy)
    return _finish(publisher, monitor, plans.finish_push(deployment), policy.timeout_s)


def rollback(publisher: Publisher, timeout_s: float) -> str:
    current = publisher.current()
    if not current.earlier:
        raise IrisEdgeError(f"{publisher.target}: no push to undo is known; push the model that you want")
    return _finish(publisher, RolloutMonitor(publisher), plans.undo_push(current), timeout_s)


def unpin(publisher: Publisher, timeout_s: float) -> str:
    """Signed even if the broker shows no pin: the kiosk remembers one that a wipe has removed."""
    return _finish(
        publisher, RolloutMonitor(publisher), plans.empty_deployment(publisher.current().topic), timeout_s
    )


def _run_waves(
    publisher: Publisher, monitor: RolloutMonitor, deployment: Deployment, policy: RolloutPolicy
) -> None:
    """Returns if every wave has passed."""
    assert deployment.model and deployment.wave
    wave, number = deployment.wave, 0
    model = deployment.model.id
    # A resumed push judges the kiosks that it had reached, before it reaches any more.
    resumed = [0.0] if any(wave.reaches(device, model) for device in _online(publisher)) else []
    for percent in (*resumed, *policy.waves):
        wider = plans.widen_wave(wave, model, _online(publisher), percent, policy.canaries)
        if number and wider == wave:
            continue
        if number and policy.soak_s:
            monitor.soak(policy.soak_s, policy.halts)
            _check_wave(publisher, monitor, policy, number)
        wave, number = wider, number + 1
        publisher.publish(deployment.model_copy(update={"wave": wave}))
        _check_wave(publisher, monitor, policy, number)


def _check_wave(publisher: Publisher, monitor: RolloutMonitor, policy: RolloutPolicy, number: int) -> None:
    progress = monitor.wait(f"wave {number}", policy.timeout_s, policy.ends_wave)
    if progress.done and not policy.halts(progress):
        return
    for line in progress.faults():
        publisher.report(line)
    assert publisher.published
    publisher.publish(plans.undo_push(publisher.published))
    monitor.reset()
    monitor.wait("reverting", min(REVERT_WAIT_S, policy.timeout_s), lambda now: not now.pending)
    publisher.clear_unused()
    cause = (
        f"{len(progress.failed)} of {progress.size} kiosks failed"
        if progress.failed
        else "no kiosk took the model"
    )
    raise IrisEdgeError(f"halted in wave {number}, and reverted {publisher.target}: {cause}")


def _finish(publisher: Publisher, monitor: RolloutMonitor, deployment: Deployment, timeout_s: float) -> str:
    publisher.publish(deployment)
    progress = monitor.wait("all", timeout_s, lambda now: not now.pending)
    publisher.clear_unused()
    for line in progress.faults():
        publisher.report(line)
    online, members = set(_online(publisher)), publisher.members()
    aim = f"model {deployment.model.id}" if deployment.model else "no pushed model of its own"
    state = f"{publisher.target} is set to {aim}"
    if not online:
        raise IrisEdgeError(
            f"{state}, but no kiosk that follows it is online; each takes that as it connects"
        )
    if behind := online & progress.failed.keys():
        raise IrisEdgeError(f"{state}, but {len(behind)} of {len(online)} online kiosks did not follow")
    pinned = sum(map(publisher.target.is_pinned, members))
    return f"{state}: {len(progress.done)} done, {len(members) - pinned - len(online)} away, {pinned} pinned"


def _online(publisher: Publisher) -> list[str]:
    return [kiosk.device for kiosk in publisher.targets() if kiosk.online]


def _await_online(publisher: Publisher, wait_s: float) -> list[str]:
    deadline = time.monotonic() + wait_s
    while not (online := _online(publisher)) and time.monotonic() < deadline:
        time.sleep(POLL_S)
    return online
