"""Lets `preview` and `collect` see what the agent sees, with whatever the fleet has sent this kiosk."""

from collections.abc import Collection

from irisedge.cli.console import print_stderr
from irisedge.core.errors import describe
from irisedge.settings import KioskSettings
from irisedge.updates.remote_settings import settings_in_force
from irisedge.updates.store import Store


def as_deployed(local: KioskSettings, flagged: Collection[str]) -> KioskSettings:
    """`local` with the remote settings and the pushed model. A flag wins, so that a value can be tried."""
    try:
        store, in_force = Store(local.state_dir / "models"), settings_in_force(local)
    except OSError as error:
        print_stderr(f"{describe(error)}, so no remote setting or pushed model is used")
        return local
    changes = {key: value for key, value in in_force if value != getattr(local, key)}
    for key, value in changes.items():
        verdict = "is overridden by your flag" if key in flagged else "applies"
        print_stderr(f"The remote setting {key}={value} {verdict}.")
    if active := store.record.active:
        changes["model"] = str(store.path(active.id))
    return local.model_copy(update={key: value for key, value in changes.items() if key not in flagged})
