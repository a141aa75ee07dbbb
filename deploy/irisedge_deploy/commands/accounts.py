"""Commands that make and remove secrets."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from irisedge.cli.console import print_stderr
from irisedge.core.errors import IrisEdgeError
from irisedge_deploy.commands.checks import checked

BROKER_DIR = Path("/etc/mosquitto/irisedge")
RELOAD = "for the broker to notice, run: systemctl reload mosquitto"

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
) -> None:
    """Issue a Mosquitto account, or a new password for one."""
    from irisedge.core.names import check_prefix
    from irisedge_deploy.broker import accounts

    if (role == "controller") != bool(kiosk):
        raise IrisEdgeError("--role controller and --kiosk go together")
    name, prefix = checked("name", name), checked("--prefix", prefix, check_prefix)
    out = out or Path(f"{name}.password")
    accounts.issue(
        broker_dir, name, accounts.rules(role, name, prefix, kiosk and checked("--kiosk", kiosk)), out
    )
    print_stderr(f"wrote the password of {role} {name} to {out}; {RELOAD}")


def revoke(name: Account, broker_dir: BrokerDir = BROKER_DIR) -> None:
    """Remove a Mosquitto account."""
    from irisedge_deploy.broker import accounts

    accounts.revoke(broker_dir, checked("name", name))
    print_stderr(f"removed {name}; {RELOAD}")
