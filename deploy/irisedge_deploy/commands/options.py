"""The options that several fleet commands share, and what they turn into."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from irisedge.cli.console import print_stderr
from irisedge.cli.flags import Command, parameters_of, with_flags
from irisedge.core.errors import IrisEdgeError
from irisedge_deploy.commands.checks import checked, percentages

if TYPE_CHECKING:
    from irisedge.settings import BrokerSettings
    from irisedge_deploy.rollout.publisher import Publisher
    from irisedge_deploy.rollout.target import Target
    from irisedge_deploy.rollout.waves import RolloutPolicy

TIMEOUT_S = 180

Key = Annotated[Path, typer.Option(metavar="FILE", help="The private key to sign with.")]
Group = Annotated[str | None, typer.Option(metavar="NAME", help="The kiosks of this group.")]
Device = Annotated[str | None, typer.Option(metavar="ID", help="One kiosk, whatever its group.")]
Trusted = Annotated[
    list[Path] | None, typer.Option(metavar="FILE", help="Also build on what this public key has signed.")
]
Timeout = Annotated[float, typer.Option(min=0, metavar="SECONDS", help="How long kiosks have to follow.")]
AllowFewerAnswers = Annotated[
    bool, typer.Option("--allow-fewer-answers", help="Keep it even if it answers far fewer visits.")
]


def parse_target(group: str | None, device: str | None) -> Target:
    from irisedge_deploy.rollout.target import Target

    if group is not None and device is None:
        return Target("group", checked("--group", group))
    if device is not None and group is None:
        return Target("device", checked("--device", device))
    raise IrisEdgeError("give either --group or --device; kiosks that name no group are in `default`")


def with_wave_flags(command: Command) -> Command:
    """Gives a command the flags of `_parse_policy` in place of its parameter `policy`."""
    return with_flags(command, "policy", parameters_of(_parse_policy).values(), _parse_policy)


def _parse_policy(
    waves: Annotated[str, typer.Option(help="Percent of online kiosks after each wave.")] = "1,10,50,100",
    canary: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="A kiosk for the first wave.")
    ] = None,
    max_failures: Annotated[
        float, typer.Option(min=0, max=100, metavar="PERCENT", help="Halt and revert above this share.")
    ] = 5,
    soak: Annotated[float, typer.Option(min=0, metavar="SECONDS", help="How long to watch each wave.")] = 10,
    timeout: Timeout = TIMEOUT_S,
    allow_offline: Annotated[
        bool, typer.Option("--allow-offline", help="Publish even with no canary online.")
    ] = False,
    skip_outdated: Annotated[
        bool, typer.Option("--skip-outdated", help="Go on without kiosks whose agent cannot take it.")
    ] = False,
) -> RolloutPolicy:
    from irisedge.updates.messages import MAX_CANARIES
    from irisedge_deploy.rollout.waves import RolloutPolicy

    canaries = list(dict.fromkeys(checked("--canary", name) for name in canary or ()))
    if len(canaries) > MAX_CANARIES:
        raise IrisEdgeError(f"--canary: at most {MAX_CANARIES} can be named")
    return RolloutPolicy(
        percentages(waves), canaries, max_failures, soak, timeout, allow_offline, skip_outdated
    )


@contextmanager
def open_publisher(
    settings: BrokerSettings, key: Path, group: str | None, device: str | None, trusted: list[Path] | None
) -> Iterator[Publisher]:
    from irisedge.updates.topics import FleetTopics
    from irisedge_deploy.connection import connect
    from irisedge_deploy.rollout.publisher import Publisher
    from irisedge_deploy.signer import Signer

    target, signer = parse_target(group, device), Signer(key, print_stderr)
    with connect(settings) as client:
        publisher = Publisher(client, FleetTopics(settings.prefix), target, signer, trusted or [])
        try:
            yield publisher
        except KeyboardInterrupt:
            if publisher.published:
                print_stderr("interrupted, and left as far as it had come; run it again to go on")
            raise
