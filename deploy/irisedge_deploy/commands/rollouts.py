"""Commands that sign a deployment."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import typer

from irisedge.core.errors import IrisEdgeError
from irisedge_deploy.commands import options
from irisedge_deploy.commands.options import (
    Device,
    Group,
    Key,
    Timeout,
    Trusted,
    open_publisher,
    with_wave_flags,
)

if TYPE_CHECKING:
    from irisedge.settings import BrokerSettings
    from irisedge.updates.messages import SettingValues
    from irisedge_deploy.rollout.waves import RolloutPolicy


@with_wave_flags
def push(
    model: Annotated[str, typer.Argument(help="A model file, or `starter`.")],
    key: Key,
    settings: BrokerSettings,
    policy: RolloutPolicy,
    group: Group = None,
    device: Device = None,
    shadow: Annotated[
        bool, typer.Option("--shadow", help="Score it beside the active model, and publish only totals.")
    ] = False,
    allow_fewer_answers: options.AllowFewerAnswers = False,
    allow_chance: Annotated[
        bool, typer.Option("--allow-chance", help="Push it even if its card is no better than chance.")
    ] = False,
    trusted_key: Trusted = None,
) -> None:
    """Sign a model and roll it out in waves.

    Exits 0 only if every online target has taken the model. Run it again to resume.
    """
    from irisedge.model.predictor import Predictor, model_bytes
    from irisedge_deploy.rollout import models

    policy = replace(policy, allow_fewer_answers=allow_fewer_answers)
    data = model_bytes(model)
    try:
        card = Predictor.from_bytes(data).card  # running it is left to the kiosks, on their own CPUs
    except IrisEdgeError as error:
        raise IrisEdgeError(f"{model}: {error}") from None
    if not (card.is_better_than_chance or allow_chance):
        raise IrisEdgeError(
            f"{model}: by its own card it is no better than chance, with a balanced accuracy of"
            f" {card.validation.balanced_accuracy}; --allow-chance pushes it anyway"
        )
    with open_publisher(settings, key, group, device, trusted_key) as publisher:
        print((models.push_shadow if shadow else models.push)(publisher, data, card.format, policy))


@with_wave_flags
def promote(
    key: Key,
    settings: BrokerSettings,
    policy: RolloutPolicy,
    group: Group = None,
    device: Device = None,
    allow_fewer_answers: options.AllowFewerAnswers = False,
    trusted_key: Trusted = None,
) -> None:
    """Make the shadow model the active one, in waves, with no second download."""
    from irisedge_deploy.rollout import models

    policy = replace(policy, allow_fewer_answers=allow_fewer_answers)
    with open_publisher(settings, key, group, device, trusted_key) as publisher:
        print(models.promote(publisher, policy))


@with_wave_flags
def set_settings(
    key: Key,
    settings: BrokerSettings,
    policy: RolloutPolicy,
    assignments: Annotated[list[str] | None, typer.Argument(metavar="KEY=VALUE...")] = None,
    unset: Annotated[
        list[str] | None, typer.Option(metavar="KEY", help="Stop setting this one remotely.")
    ] = None,
    group: Group = None,
    device: Device = None,
    trusted_key: Trusted = None,
) -> None:
    """Change kiosks' camera, visit, reporting or group settings, in waves.

    A kiosk undoes the change if it does not come up healthy, or can no longer see.
    Settings that are not named stay.
    """
    from irisedge_deploy.rollout.settings import set_settings

    values, removed = _parse_settings(assignments or [], unset or [])
    with open_publisher(settings, key, group, device, trusted_key) as publisher:
        print(set_settings(publisher, values, removed, policy))


def rollback(
    key: Key,
    settings: BrokerSettings,
    group: Group = None,
    device: Device = None,
    shadow: Annotated[bool, typer.Option("--shadow", help="Stop the shadow model instead.")] = False,
    timeout: Timeout = options.TIMEOUT_S,
    trusted_key: Trusted = None,
) -> None:
    """Undo the last push, on all its kiosks at once."""
    from irisedge_deploy.rollout import models

    with open_publisher(settings, key, group, device, trusted_key) as publisher:
        print((models.stop_shadow if shadow else models.rollback)(publisher, timeout))


def unpin(
    key: Key,
    device: Annotated[str, typer.Option(metavar="ID", help="A kiosk that `push --device` has pinned.")],
    settings: BrokerSettings,
    timeout: Timeout = options.TIMEOUT_S,
    trusted_key: Trusted = None,
) -> None:
    """Let a pinned kiosk follow its group's model again."""
    from irisedge_deploy.rollout import models

    with open_publisher(settings, key, None, device, trusted_key) as publisher:
        print(models.unpin(publisher, timeout))


def _parse_settings(assignments: list[str], unset: list[str]) -> tuple[SettingValues, set[str]]:
    from irisedge.updates.allowed_settings import check_allowed, parse_setting
    from irisedge.updates.messages import UpdateError

    if not (assignments or unset):
        raise IrisEdgeError("give at least one KEY=VALUE, such as rotate=180, or --unset KEY")
    values: SettingValues = {}
    removed = set(map(_as_key, unset))
    try:
        for key in removed:
            check_allowed(key)
        for assignment in assignments:
            name, _, value = (part.strip() for part in assignment.partition("="))
            check_allowed(key := _as_key(name))
            if not value:
                raise IrisEdgeError(f"{key} has no value; write {key}=VALUE, or --unset {key}")
            if key in values or key in removed:
                raise IrisEdgeError(f"{key} is given twice")
            values[key] = parse_setting(key, value)
    except UpdateError as error:
        raise IrisEdgeError(error.fault.detail) from None
    return values, removed


def _as_key(name: str) -> str:
    return name.strip().lower().replace("-", "_")
