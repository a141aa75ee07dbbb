"""Push, promote, roll back and unpin. Each returns a line about its success, or raises `IrisEdgeError`."""

from irisedge.core.errors import IrisEdgeError
from irisedge.core.limits import MODEL_CHUNK_BYTES
from irisedge.delivery.client import Refused
from irisedge.updates.messages import Release
from irisedge.updates.status import PROTOCOL, ModelStatus
from irisedge_deploy.rollout import plans, waves
from irisedge_deploy.rollout.changes import ModelChange, ShadowChange
from irisedge_deploy.rollout.monitor import RolloutMonitor
from irisedge_deploy.rollout.publisher import Publisher
from irisedge_deploy.rollout.waves import RolloutPolicy

TOO_LARGE = f"its agent needs messages of {MODEL_CHUNK_BYTES:,} bytes, which this broker does not take"


def push(publisher: Publisher, model: bytes, card_format: int, policy: RolloutPolicy) -> str:
    def obstacle(report: ModelStatus) -> str | None:
        if report.model_format < card_format:
            return f"its agent reads model format {report.model_format}, and this is format {card_format}"
        return TOO_LARGE if report.protocol < PROTOCOL and not takes_whole_chunks else None

    monitor = RolloutMonitor(publisher, ModelChange(publisher.target))
    waves.check_canaries(monitor, policy)
    takes_whole_chunks = publisher.fits(min(len(model), MODEL_CHUNK_BYTES))
    waves.skip_outdated(monitor, policy, obstacle)
    needs_whole = any(kiosk.model and kiosk.model.protocol < PROTOCOL for kiosk in monitor.targets())
    release = Release.of(model, publisher.next_sequence())
    try:
        publisher.upload(release, model, also_whole=needs_whole)
    except Refused:
        if not needs_whole:
            raise
        takes_whole_chunks = False  # an MQTT 3.1.1 broker announces no limit
        publisher.clear_unused()
        waves.skip_outdated(monitor, policy, obstacle)
        publisher.upload(release, model, also_whole=False)
    return _roll_out_model(monitor, release, policy)


def push_shadow(publisher: Publisher, model: bytes, card_format: int, policy: RolloutPolicy) -> str:
    def obstacle(report: ModelStatus) -> str | None:
        if report.protocol < PROTOCOL:
            return "its agent runs no shadow model"
        return (
            f"its agent does not read model format {card_format}"
            if report.model_format < card_format
            else None
        )

    monitor = RolloutMonitor(publisher, ShadowChange(publisher.target))
    waves.check_canaries(monitor, policy)
    waves.skip_outdated(monitor, policy, obstacle)
    release = Release.of(model, publisher.next_sequence())
    deployment = plans.start_shadow(publisher.current(), release)
    _announce(monitor, release)
    publisher.upload(release, model, also_whole=False)
    return waves.roll_out(monitor, deployment, policy)


def promote(publisher: Publisher, policy: RolloutPolicy) -> str:
    """Rolls the shadow model out as the active one. Kiosks that run it have the file already."""
    if not (shadow := publisher.current().shadow):
        raise IrisEdgeError(f"{publisher.target} has no shadow model; start one with `fleet push --shadow`")
    monitor = RolloutMonitor(publisher, ModelChange(publisher.target))
    waves.check_canaries(monitor, policy)
    why = "its agent runs no shadow model, though `fleet push` of the file may reach it"
    waves.skip_outdated(monitor, policy, lambda report: why if report.protocol < PROTOCOL else None)
    return _roll_out_model(monitor, shadow.model_copy(update={"push": publisher.next_sequence()}), policy)


def rollback(publisher: Publisher, timeout_s: float) -> str:
    current = publisher.current()
    if not current.earlier:
        raise IrisEdgeError(f"{publisher.target}: no push to undo is known; push the model that you want")
    monitor = RolloutMonitor(publisher, ModelChange(publisher.target))
    return waves.apply_at_once(monitor, plans.undo_push(current), timeout_s)


def stop_shadow(publisher: Publisher, timeout_s: float) -> str:
    monitor = RolloutMonitor(publisher, ShadowChange(publisher.target))
    return waves.apply_at_once(monitor, plans.stop_shadow(publisher.current()), timeout_s)


def unpin(publisher: Publisher, timeout_s: float) -> str:
    """Signed even if the broker shows no pin: the kiosk remembers one that a wipe has removed."""
    monitor = RolloutMonitor(publisher, ModelChange(publisher.target))
    return waves.apply_at_once(monitor, plans.lift_pin(publisher.current()), timeout_s)


def _roll_out_model(monitor: RolloutMonitor, release: Release, policy: RolloutPolicy) -> str:
    release = release.model_copy(update={"allow_fewer_answers": policy.allow_fewer_answers})
    deployment = plans.start_push(monitor.publisher.current(), release)
    _announce(monitor, release)
    return waves.roll_out(monitor, deployment, policy)


def _announce(monitor: RolloutMonitor, release: Release) -> None:
    publisher = monitor.publisher
    publisher.report(
        f"pushing {monitor.change.noun} {release.id:.12} ({release.size:,} bytes) to {publisher.target}:"
        f" {len(monitor.online())} online"
    )
