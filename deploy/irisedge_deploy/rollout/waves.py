"""Rolling any change out in waves, and reverting it when a wave fails."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from irisedge.core.errors import IrisEdgeError
from irisedge.updates.messages import Deployment, Wave
from irisedge.updates.status import SHORTFALL_TO_FAIL, ModelStatus
from irisedge_deploy.rollout import plans
from irisedge_deploy.rollout.monitor import POLL_S, RolloutMonitor
from irisedge_deploy.rollout.progress import RolloutProgress

RECONNECT_S = 10  # the longest that a kiosk waits before it tries a restarted broker again
REVERT_WAIT_S = 30
NAMES_SHOWN = 5


@dataclass(frozen=True)
class RolloutPolicy:
    """How fast a change spreads, and what halts it."""

    waves: Sequence[float]  # percentages, ending with 100
    canaries: Sequence[str]
    max_failures: float  # a percentage of the kiosks reached
    soak_s: float
    timeout_s: float
    allow_offline: bool = False
    skip_outdated: bool = False
    allow_fewer_answers: bool = False

    def shortfall(self, progress: RolloutProgress) -> int:
        """Pooled over the kiosks, so a wave shows a bad model sooner than any one of them can."""
        return progress.totals.shortfall if progress.totals and not self.allow_fewer_answers else 0

    def reason_to_halt(self, progress: RolloutProgress) -> str | None:
        if 100 * len(progress.failed) > self.max_failures * progress.size:
            return f"{len(progress.failed)} of {progress.size} kiosks failed"
        return progress.answers() if self.shortfall(progress) >= SHORTFALL_TO_FAIL else None


def check_canaries(monitor: RolloutMonitor, policy: RolloutPolicy, wait: bool = True) -> None:
    """Raises unless some kiosk is there to try the change first."""
    target = monitor.publisher.target
    deadline = time.monotonic() + (min(RECONNECT_S, policy.timeout_s) if wait else 0)
    while not (online := monitor.online()) and time.monotonic() < deadline:
        time.sleep(POLL_S)
    if absent := [device for device in policy.canaries if device not in online]:
        raise IrisEdgeError(f"--canary {absent[0]}: not online and following {target}")
    if not (online or policy.allow_offline):
        raise IrisEdgeError(
            f"no kiosk that follows {target} is online to be a canary, so nothing was published;"
            " --allow-offline publishes it untried"
        )


def skip_outdated(
    monitor: RolloutMonitor, policy: RolloutPolicy, obstacle: Callable[[ModelStatus], str | None]
) -> None:
    """Names the kiosks whose agent cannot take the change. Raises if one is online, unless told not to."""
    outdated = {
        kiosk.device: (why, kiosk.online)
        for kiosk in monitor.targets()
        if kiosk.model and (why := obstacle(kiosk.model))
    }
    if not outdated:
        return
    causes = "; ".join(sorted({why for why, _ in outdated.values()}))
    text = f"{list_names(list(outdated))} cannot take the {monitor.change.noun} until upgraded: {causes}"
    if any(is_online for _, is_online in outdated.values()) and not policy.skip_outdated:
        raise IrisEdgeError(f"{text}. Nothing was deployed; --skip-outdated goes on without them")
    monitor.publisher.report(text)
    monitor.skipped |= outdated.keys()
    check_canaries(monitor, policy, wait=False)


def roll_out(monitor: RolloutMonitor, deployment: Deployment, policy: RolloutPolicy) -> str:
    """Returns a line about its success, or raises `IrisEdgeError`."""
    if monitor.online() and (wave := monitor.change.wave(deployment)):
        _run_waves(monitor, deployment, wave, policy)
    return apply_at_once(monitor, monitor.change.finish(deployment), policy.timeout_s, policy.allow_offline)


def apply_at_once(
    monitor: RolloutMonitor, deployment: Deployment, timeout_s: float, allow_offline: bool = False
) -> str:
    """Publish to the whole target, and wait for it. Returns a line about its success, or raises."""
    publisher = monitor.publisher
    publisher.publish(deployment)
    progress = monitor.wait("all", timeout_s, lambda now: not now.pending)
    publisher.clear_unused()
    for line in progress.faults():
        publisher.report(line)
    if unreachable := monitor.unreachable():
        publisher.report(
            f"left out {list_names(unreachable)}: listed as online, with no sign of life."
            " If revoked or retired, run `fleet forget`"
        )
    online, members = set(monitor.online()), publisher.members()
    state = f"{publisher.target} is set to {monitor.change.describe(deployment)}"
    if not (online or progress.done or allow_offline):
        raise IrisEdgeError(
            f"{state}, but no kiosk that follows it is online; each takes that as it connects"
        )
    if behind := online & progress.failed.keys():
        raise IrisEdgeError(f"{state}, but {len(behind)} of {len(online)} online kiosks did not follow")
    pinned, outdated = sum(map(monitor.change.is_overridden, members)), len(monitor.skipped)
    away = len(members) - pinned - outdated - len(online)
    line = f"{state}: {len(progress.done)} done, {away} away, {pinned} pinned"
    return (
        line
        + (f", {outdated} outdated" if outdated else "")
        + (f"; {progress.answers()}" if progress.totals else "")
    )


def list_names(devices: Sequence[str]) -> str:
    rest = len(devices) - NAMES_SHOWN
    return ", ".join(devices[:NAMES_SHOWN]) + (f" and {rest} more" if rest > 0 else "")


def _run_waves(monitor: RolloutMonitor, deployment: Deployment, wave: Wave, policy: RolloutPolicy) -> None:
    """Returns if every wave has passed."""
    change, number = monitor.change.id(deployment), 0
    # A resumed rollout judges the kiosks that it had reached, before it reaches any more.
    resumed = [0.0] if any(wave.reaches(device, change) for device in monitor.online()) else []
    percents = [*resumed, *policy.waves]
    while percents:
        wider = plans.widen_wave(wave, change, monitor.online(), percents[0], policy.canaries)
        if not number or wider != wave:
            wave, number = wider, number + 1
            monitor.publisher.publish(monitor.change.with_wave(deployment, wave))
            progress = _await_wave(monitor, policy, number)
            if not progress.size and monitor.online() and not (policy.canaries or wave.ranks_below):
                wave, number = Wave(), 0  # every canary was unreachable, so choose others
                percents = list(policy.waves)
                continue
            _halt_if_failed(monitor, policy, number, progress)
            if policy.soak_s or policy.shortfall(progress) > 0:
                _soak(monitor, policy, number)
        del percents[0]


def _await_wave(monitor: RolloutMonitor, policy: RolloutPolicy, number: int) -> RolloutProgress:
    def is_over(progress: RolloutProgress) -> bool:
        has_settled = not progress.pending and bool(progress.size or monitor.unreachable())
        return has_settled or bool(policy.reason_to_halt(progress))

    return monitor.wait(f"wave {number}", policy.timeout_s, is_over)


def _soak(monitor: RolloutMonitor, policy: RolloutPolicy, number: int) -> None:
    """While the model is behind on answers, the soak goes on until further visits decide."""
    monitor.publisher.report(f"watching wave {number} for {policy.soak_s:g} s")
    monitor.watch(policy.soak_s, lambda now: bool(policy.reason_to_halt(now)))
    if policy.shortfall(progress := monitor.progress()) > 0 and not policy.reason_to_halt(progress):
        monitor.publisher.report(f"{progress.answers()}; watching for up to {policy.timeout_s:g} s more")
        monitor.watch(
            policy.timeout_s, lambda now: policy.shortfall(now) <= 0 or bool(policy.reason_to_halt(now))
        )
    _halt_if_failed(monitor, policy, number, _await_wave(monitor, policy, number))


def _halt_if_failed(
    monitor: RolloutMonitor, policy: RolloutPolicy, number: int, progress: RolloutProgress
) -> None:
    cause = policy.reason_to_halt(progress) or (
        None if progress.done else f"no kiosk took the {monitor.change.noun}"
    )
    if not cause:
        return
    publisher = monitor.publisher
    for line in progress.faults():
        publisher.report(line)
    assert publisher.published
    publisher.publish(monitor.change.undo(publisher.published))
    monitor.reset()
    monitor.wait("reverting", min(REVERT_WAIT_S, policy.timeout_s), lambda now: not now.pending)
    publisher.clear_unused()
    raise IrisEdgeError(f"halted in wave {number}, and reverted {publisher.target}: {cause}")
