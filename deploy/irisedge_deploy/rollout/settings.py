"""`fleet set`: change some of a target's remote settings, and keep the rest."""

from collections.abc import Collection

from irisedge.core.errors import IrisEdgeError
from irisedge.updates.messages import SettingsRelease, SettingValues
from irisedge.updates.status import PROTOCOL
from irisedge_deploy.rollout import plans, waves
from irisedge_deploy.rollout.changes import SettingsChange
from irisedge_deploy.rollout.monitor import RolloutMonitor
from irisedge_deploy.rollout.publisher import Publisher
from irisedge_deploy.status import format_settings


def set_settings(
    publisher: Publisher, values: SettingValues, unset: Collection[str], policy: waves.RolloutPolicy
) -> str:
    """Returns a line about its success, or raises `IrisEdgeError`."""
    target = publisher.target
    if target.kind == "group" and "group" in values:
        raise IrisEdgeError("group can only be set for one kiosk at a time; use --device")
    monitor = RolloutMonitor(publisher, SettingsChange(target))
    waves.check_canaries(monitor, policy)
    why = "its agent takes no remote settings"
    waves.skip_outdated(monitor, policy, lambda report: why if report.protocol < PROTOCOL else None)
    current, push = publisher.current(), publisher.next_sequence()
    earlier = current.earlier_settings if current.settings_wave else current.settings
    if not earlier:
        reported = _reported_settings(publisher)
        if lost := {key: value for key, value in reported.items() if key not in (*values, *unset)}:
            raise IrisEdgeError(
                f"kiosks of {target} report {format_settings(lost)}, which no deployment that can be verified"
                " holds; set each of those again too, or --unset it"
            )
        # Reports are unsigned, so they are never signed as the settings to go back to.
        earlier = None if reported else SettingsRelease(values={}, push=0)
    kept = {key: value for key, value in (earlier.values if earlier else {}).items() if key not in unset}
    deployment = plans.start_settings(current, SettingsRelease(values=kept | values, push=push), earlier)
    publisher.report(
        f"setting {target} to {monitor.change.describe(deployment)}: {len(monitor.online())} online"
    )
    return waves.roll_out(monitor, deployment, policy)


def _reported_settings(publisher: Publisher) -> SettingValues:
    """What kiosks still have from this target, such as after a broker wipe."""
    reports = [kiosk.model.settings for kiosk in publisher.members() if kiosk.model and kiosk.model.settings]
    is_device = publisher.target.kind == "device"
    return {
        key: value
        for report in reports
        for key, value in report.values.items()
        if (key in report.from_device) == is_device
    }
