"""Commands that read the kiosks' reports or send them a request, and need no key."""

from typing import TYPE_CHECKING

from irisedge.cli.console import AsJson, print_json, print_stderr
from irisedge.core.errors import IrisEdgeError
from irisedge_deploy.commands.options import Device, Group, Timeout, parse_target

if TYPE_CHECKING:
    from irisedge.settings import BrokerSettings
    from irisedge_deploy.kiosks import Kiosk

RESPONSE_S = 15


def status(
    settings: BrokerSettings, group: Group = None, device: Device = None, as_json: AsJson = False
) -> None:
    """Show each kiosk's state, model, camera, alerts and remote settings."""
    from irisedge_deploy.status import row, table

    if not (kiosks := _read_kiosks(settings, group, device)):
        which = f" of {parse_target(group, device)}" if group or device else ""
        print_stderr(f"no kiosk{which} is enrolled or has reported under {settings.prefix}/")
    elif as_json:
        for kiosk in kiosks:
            print_json(row(kiosk))
    else:
        print(table(kiosks))


def compare(
    settings: BrokerSettings, group: Group = None, device: Device = None, as_json: AsJson = False
) -> None:
    """Show how often shadow and active models answer and agree, and their time for a frame."""
    from irisedge_deploy.comparison import comparison_rows, comparison_table

    if not (rows := comparison_rows(_read_kiosks(settings, group, device))):
        print_stderr("no kiosk reports a shadow model; start one with `fleet push --shadow`")
    elif as_json:
        for fields in rows:
            print_json(fields)
    else:
        print(comparison_table(rows))


def pause(
    settings: BrokerSettings, group: Group = None, device: Device = None, timeout: Timeout = RESPONSE_S
) -> None:
    """Stop kiosks from reading their cameras until `resume`, also across restarts."""
    _request("pause", settings, group, device, timeout)


def resume(
    settings: BrokerSettings, group: Group = None, device: Device = None, timeout: Timeout = RESPONSE_S
) -> None:
    """Let paused kiosks answer visits again."""
    _request("resume", settings, group, device, timeout)


def restart(
    settings: BrokerSettings, group: Group = None, device: Device = None, timeout: Timeout = RESPONSE_S
) -> None:
    """Have kiosks reopen their camera, models and connection."""
    _request("restart", settings, group, device, timeout)


def _read_kiosks(settings: BrokerSettings, group: str | None, device: str | None) -> list[Kiosk]:
    from irisedge_deploy.status import read_kiosks

    target = parse_target(group, device) if group or device else None
    kiosks = read_kiosks(settings)
    return target.members(kiosks) if target else kiosks


def _request(
    name: str, settings: BrokerSettings, group: str | None, device: str | None, timeout_s: float
) -> None:
    from irisedge.delivery.topics import Topics
    from irisedge_deploy.connection import connect
    from irisedge_deploy.rollout.requests import send_request

    target = parse_target(group, device)
    with connect(settings) as client:
        errors = send_request(client, Topics(settings.prefix), target, name, timeout_s)
    failed = {kiosk: error for kiosk, error in errors.items() if error}
    for kiosk, error in failed.items():
        print_stderr(f"  {kiosk}: {error}")
    if failed:
        raise IrisEdgeError(f"{len(failed)} of {len(errors)} kiosks of {target} did not {name}")
    print(f"{name}: {len(errors)} of {len(errors)} done")
