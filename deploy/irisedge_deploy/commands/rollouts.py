"""Commands that talk to the fleet."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from irisedge.cli.console import AsJson, print_json, print_stderr
from irisedge.core.errors import IrisEdgeError
from irisedge_deploy.commands.checks import checked, percentages

if TYPE_CHECKING:
    from irisedge.settings import BrokerSettings
    from irisedge_deploy.rollout.publisher import Publisher

TIMEOUT_S = 180

Key = Annotated[Path, typer.Option(metavar="FILE", help="The private key to sign with.")]
Group = Annotated[str | None, typer.Option(metavar="NAME", help="The kiosks of this group.")]
Device = Annotated[str | None, typer.Option(metavar="ID", help="One kiosk, whatever its group's model.")]
Trusted = Annotated[
    list[Path] | None, typer.Option(metavar="FILE", help="Also build on what this public key has signed.")
]
Timeout = Annotated[float, typer.Option(min=0, metavar="SECONDS", help="How long kiosks have to follow.")]


def push(
    model: Annotated[str, typer.Argument(help="A model file, or `starter`.")],
    key: Key,
    settings: "BrokerSettings",
    group: Group = None,
    device: Device = None,
    waves: Annotated[str, typer.Option(help="Percent of online kiosks after each wave.")] = "1,10,50,100",
    canary: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="A kiosk for the first wave.")
    ] = None,
    max_failures: Annotated[
        float, typer.Option(min=0, max=100, metavar="PERCENT", help="Halt and revert above this share.")
    ] = 5,
    soak: Annotated[float, typer.Option(min=0, metavar="SECONDS", help="Watch a wave before the next.")] = 10,
    timeout: Timeout = TIMEOUT_S,
    trusted_key: Trusted = None,
) -> None:
    """Sign a model and roll it out in waves.

    Exits 0 only if some target is online, and all that are have the model active. Run it again to resume.
    """
    from irisedge.model.predictor import Predictor, model_bytes
    from irisedge.updates.messages import MAX_CANARIES
    from irisedge_deploy.rollout import actions

    canaries = list(dict.fromkeys(checked("--canary", name) for name in canary or ()))
    if len(canaries) > MAX_CANARIES:
        raise IrisEdgeError(f"--canary: at most {MAX_CANARIES} can be named")
    policy = actions.RolloutPolicy(percentages(waves), canaries, max_failures, soak, timeout)
    data = model_bytes(model)
    try:
        Predictor.from_bytes(data)  # running it is left to the kiosks, on their own CPUs
    except IrisEdgeError as error:
        raise IrisEdgeError(f"{model}: {error}") from None
    with _publisher(settings, key, group, device, trusted_key) as publisher:
        try:
            print(actions.push(publisher, data, policy))
        except KeyboardInterrupt:
            if publisher.published:
                print_stderr("interrupted; run it again to go on, or `irisedge fleet rollback` to undo it")
            raise


def rollback(
    key: Key,
    settings: "BrokerSettings",
    group: Group = None,
    device: Device = None,
    timeout: Timeout = TIMEOUT_S,
    trusted_key: Trusted = None,
) -> None:
    """Undo the last push, on all its kiosks at once."""
    from irisedge_deploy.rollout import actions

    with _publisher(settings, key, group, device, trusted_key) as publisher:
        print(actions.rollback(publisher, timeout))


def unpin(
    key: Key,
    device: Annotated[str, typer.Option(metavar="ID", help="A kiosk that `push --device` has pinned.")],
    settings: "BrokerSettings",
    timeout: Timeout = TIMEOUT_S,
    trusted_key: Trusted = None,
) -> None:
    """Let a pinned kiosk follow its group again."""
    from irisedge_deploy.rollout import actions

    with _publisher(settings, key, None, device, trusted_key) as publisher:
        print(actions.unpin(publisher, timeout))


def status(
    settings: "BrokerSettings",
    group: Group = None,
    as_json: AsJson = False,
) -> None:
    """Show each kiosk's state, model and camera."""
    from irisedge_deploy.status import read_kiosks, row, table

    rows = [fields for fields in map(row, read_kiosks(settings)) if group in (None, fields["group"])]
    if not rows:
        print_stderr(f"no kiosk{f' of group {group}' if group else ''} has reported under {settings.prefix}/")
    elif as_json:
        for fields in rows:
            print_json(fields)
    else:
        print(table(rows))


@contextmanager
def _publisher(
    settings: "BrokerSettings", key: Path, group: str | None, device: str | None, trusted: list[Path] | None
) -> Iterator["Publisher"]:
    from irisedge.updates.topics import FleetTopics
    from irisedge_deploy.connection import connect
    from irisedge_deploy.rollout.publisher import Publisher
    from irisedge_deploy.rollout.target import Target
    from irisedge_deploy.signer import Signer

    if group is not None and device is None:
        target = Target("group", checked("--group", group))
    elif device is not None and group is None:
        target = Target("device", checked("--device", device))
    else:
        raise IrisEdgeError("give either --group or --device; kiosks that name no group are in `default`")
    signer = Signer(key, print_stderr)
    with connect(settings) as client:
        yield Publisher(client, FleetTopics(settings.prefix), target, signer, trusted or [])
