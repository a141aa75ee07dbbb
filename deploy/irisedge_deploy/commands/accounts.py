"""Commands that make and remove secrets."""

import os
from pathlib import Path
from typing import Annotated, Literal

import typer

from irisedge.cli.console import print_stderr
from irisedge.core.errors import IrisEdgeError
from irisedge_deploy.broker.reload import BROKER_DIR, reload_broker, usual_reload_command
from irisedge_deploy.commands.checks import checked
from irisedge_deploy.commands.enrolment import ReloadCommand, forget

Account = Annotated[str, typer.Argument(help="The account's name. A kiosk's is its device id.")]
BrokerDir = Annotated[Path, typer.Option(help="Holds the broker's `passwords` and `acl`.")]


def keygen(out: Annotated[Path, typer.Option(metavar="NAME", help="Writes NAME.key and NAME.pub.")]) -> None:
    """Make a key pair for signing models."""
    from irisedge_deploy.signer import generate_key

    private, public = generate_key(out)
    print_stderr(f"wrote {private} (keep it secret) and {public} (give it to kiosks as trusted_key)")


def credentials(
    name: Account,
    role: Annotated[
        Literal["kiosk", "subscriber", "controller", "operator"], typer.Option(help="What it may do.")
    ] = "kiosk",
    kiosk: Annotated[str | None, typer.Option(metavar="ID", help="The kiosk that a controller runs.")] = None,
    out: Annotated[Path | None, typer.Option(help="For the password.  [default: NAME.password]")] = None,
    broker_dir: BrokerDir = BROKER_DIR,
    prefix: Annotated[str, typer.Option(help="What every topic starts with.")] = "irisedge",
    reload_command: ReloadCommand = None,
) -> None:
    """Issue a Mosquitto account, or renew one's password and rules."""
    from irisedge.core.names import check_prefix
    from irisedge_deploy.broker import accounts

    if (role == "controller") != bool(kiosk):
        raise IrisEdgeError("--role controller and --kiosk go together")
    name, prefix = checked("name", name), checked("--prefix", prefix, check_prefix)
    out = out or Path(f"{name}.password")
    accounts.issue(
        broker_dir, name, accounts.rules(role, name, prefix, kiosk and checked("--kiosk", kiosk)), out
    )
    print_stderr(f"wrote the password of {role} {name} to {out}")
    reload_broker(reload_command or usual_reload_command(broker_dir), print_stderr)


def revoke(
    name: Account,
    broker_dir: BrokerDir = BROKER_DIR,
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The operator's settings, to forget a kiosk with.")
    ] = None,
    reload_command: ReloadCommand = None,
) -> None:
    """Remove a Mosquitto account. Given the operator's settings, a kiosk is forgotten as by `forget`."""
    from irisedge.settings import BrokerSettings, load_settings
    from irisedge.settings.loading import CONFIG_VARIABLE, variable_of
    from irisedge_deploy.broker import accounts

    name = checked("name", name)
    with accounts.editing(broker_dir) as editor:
        if not editor.has_password(name):
            raise IrisEdgeError(f"{broker_dir / 'passwords'}: has no account named {name}")
        is_kiosk = editor.role_of(name) == "kiosk"
    if is_kiosk and (config or os.environ.get(CONFIG_VARIABLE) or os.environ.get(variable_of("broker"))):
        try:
            return forget([name], load_settings(BrokerSettings, {}, config), broker_dir, reload_command)
        except IrisEdgeError as error:  # the account must go even when the broker is down
            print_stderr(str(error))
    with accounts.editing(broker_dir) as editor:
        editor.remove(name)
    print_stderr(f"removed the account {name}")
    reload_broker(reload_command or usual_reload_command(broker_dir), print_stderr)
    if is_kiosk:
        print_stderr(f"the broker still lists the kiosk; run: irisedge fleet forget {name}")
    return None
