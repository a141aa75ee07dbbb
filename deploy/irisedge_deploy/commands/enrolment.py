"""Commands that say which kiosks belong to the fleet."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from irisedge.cli.console import AsJson, print_json, print_stderr
from irisedge.core.errors import IrisEdgeError
from irisedge_deploy.broker.reload import BROKER_DIR, RELOAD_COMMAND, usual_reload_command
from irisedge_deploy.commands.checks import checked

if TYPE_CHECKING:
    from irisedge.settings import BrokerSettings
    from irisedge_deploy.enrolment.actions import Registrar
    from irisedge_deploy.kiosks import Kiosk

OPERATORS_OWN = {"username", "password", "password_file", "tls_cert", "tls_key"}

AccountsDir = Annotated[
    Path | None, typer.Option(help=f"Holds Mosquitto's accounts.  [default: {BROKER_DIR}, if it is there]")
]
ReloadCommand = Annotated[
    str | None, typer.Option(metavar="COMMAND", help=f"Reloads the broker, in place of `{RELOAD_COMMAND}`.")
]


def enrol(
    table: Annotated[Path, typer.Argument(help="A CSV with the column device_id, and one for any setting.")],
    settings: BrokerSettings,
    trusted_key: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="A public key whose updates the kiosks take.")
    ] = None,
    common: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="A setting for every kiosk.")
    ] = None,
    out: Annotated[Path, typer.Option(help="The folder for the kiosks' files.")] = Path("kiosks"),
    new_passwords: Annotated[
        bool,
        typer.Option("--new-passwords", help="Also for kiosks that have an account. Their old ones end."),
    ] = False,
    broker_dir: AccountsDir = None,
    reload_command: ReloadCommand = None,
) -> None:
    """Add kiosks to the inventory, make their accounts, and write a file to install each with.

    Kiosks reach the broker as this command does, unless --set or a column says otherwise.
    """
    from irisedge.settings.broker_url import parse_broker_url
    from irisedge_deploy.enrolment.kiosk_list import read_kiosk_list

    keys = {"trusted_key": trusted_key} if trusted_key else {}
    listed = read_kiosk_list(table, _connection_of_kiosks(settings) | keys | _assignments(common or []))
    if listed.other_columns:
        print_stderr(f"these columns are not settings, and are left out: {', '.join(listed.other_columns)}")
    with _registrar(settings, broker_dir, reload_command) as registrar:
        new = registrar.enrol(listed.kiosks, out, new_passwords)
    if any(parse_broker_url(kiosk.settings["broker"]).is_loopback for kiosk in listed.kiosks):
        print_stderr("these kiosks look for the broker on their own host; for another, give --set broker=URL")
    if not all(kiosk.settings.get("trusted_key") for kiosk in listed.kiosks):
        print_stderr("without --trusted-key, a newly installed kiosk takes no model and no setting from here")
    print(f"enrolled {len(listed.kiosks)} kiosks, {new} of them new; keep their files in {out} secret")


def list_kiosks(
    settings: BrokerSettings,
    group: Annotated[str | None, typer.Option(metavar="NAME", help="The kiosks of this group.")] = None,
    as_json: AsJson = False,
) -> None:
    """List every kiosk that is enrolled or has reported, with its agent's version."""
    from irisedge_deploy.status import read_kiosks
    from irisedge_deploy.table import format_table

    rows = [_row(kiosk) for kiosk in read_kiosks(settings) if group in (None, kiosk.group)]
    if not rows:
        print_stderr(f"no kiosk{f' of group {group}' if group else ''} is enrolled or has reported")
    elif as_json:
        for row in rows:
            print_json(row)
    else:
        cells = ({**row, "enrolled": "yes" if row["enrolled"] else "no"}.values() for row in rows)
        print(format_table([key.replace("_", " ").upper() for key in rows[0]], cells))


def forget(
    devices: Annotated[list[str], typer.Argument(metavar="ID...", help="The kiosks' device ids.")],
    settings: BrokerSettings,
    broker_dir: AccountsDir = None,
    reload_command: ReloadCommand = None,
) -> None:
    """Remove kiosks wholly: their accounts, what the broker retains of them, and their inventory entries."""
    names = list(dict.fromkeys(checked("device id", device) for device in devices))
    with _registrar(settings, broker_dir, reload_command) as registrar:
        registrar.forget(names)
    print(f"forgot {', '.join(names)}")


def _row(kiosk: Kiosk) -> dict[str, Any]:
    return {
        "device": kiosk.device,
        "group": kiosk.group,
        "enrolled": kiosk.enrolled_group is not None,
        "state": kiosk.state,
        "agent": kiosk.health and kiosk.health.agent,
        "last_contact": kiosk.health and kiosk.health.time,
    }


def _connection_of_kiosks(settings: BrokerSettings) -> dict[str, Any]:
    """The operator's own settings, without the credentials, which a URL can hold too."""
    shared = settings.model_dump(exclude=OPERATORS_OWN, exclude_defaults=True)
    scheme, separator, rest = settings.broker.rpartition("://")
    return shared | {"broker": f"{scheme}{separator}{rest.rpartition('@')[2]}"}


def _assignments(texts: list[str]) -> dict[str, str]:
    values = {}
    for text in texts:
        key, _, value = (part.strip() for part in text.partition("="))
        if not value or key == "device_id":
            raise IrisEdgeError(f"--set {text!r}: expected a setting that kiosks share, such as rotate=180")
        values[key.lower().replace("-", "_")] = value
    return values


@contextmanager
def _registrar(
    settings: BrokerSettings, broker_dir: Path | None, reload_command: str | None
) -> Iterator[Registrar]:
    from irisedge.updates.topics import FleetTopics
    from irisedge_deploy.connection import connect
    from irisedge_deploy.enrolment.actions import Registrar

    folder = broker_dir or (BROKER_DIR if BROKER_DIR.exists() else None)
    with connect(settings) as client:
        command = reload_command or usual_reload_command(folder)
        yield Registrar(client, FleetTopics(settings.prefix), folder, command, print_stderr)
    if not folder:
        print_stderr(f"no account was changed, as {BROKER_DIR} is not on this host; do that at the broker")
