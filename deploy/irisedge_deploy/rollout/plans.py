"""The deployment that follows another. Pure; `Publisher` gives it its sequence number."""

import math
from collections.abc import Sequence

from irisedge.updates.messages import (
    MAX_CANARIES,
    MAX_WITHDRAWN,
    Deployment,
    Release,
    SettingsRelease,
    Wave,
    rank,
)


def start_push(current: Deployment, release: Release) -> Deployment:
    """The first deployment of a push. It has no wave if the target has this model already."""
    if current.model and current.model.id == release.id:
        return current.model_copy(
            update={"model": _resumed(current.model, release) if current.wave else release}
        )
    if current.wave:  # another model's unfinished push
        return start_push(undo_push(current), release)
    return current.model_copy(
        update={
            "model": release,
            "wave": Wave(),
            "earlier": (current.model, *current.earlier[:1]),
            "withdrawn": tuple(model for model in current.withdrawn if model != release.id),
        }
    )


def widen_wave(wave: Wave, change: str, online: Sequence[str], percent: float, chosen: Sequence[str]) -> Wave:
    """Reaches `percent` of the online kiosks. Canaries are named, so that no offline kiosk is among them."""
    queue = sorted(
        (one for one in online if not wave.reaches(one, change)), key=lambda one: rank(one, change)
    )
    missing = math.ceil(len(online) * percent / 100) - (len(online) - len(queue))
    if wave == Wave():
        return Wave(canaries=tuple(chosen or queue[: min(missing, MAX_CANARIES)]))
    if missing <= 0:
        return wave
    return Wave(canaries=wave.canaries, ranks_below=rank(queue[missing - 1], change) + 1)


def finish_push(current: Deployment) -> Deployment:
    """A model that is now active everywhere is no longer a shadow."""
    is_promoted = current.model and current.shadow and current.shadow.id == current.model.id
    deployment = stop_shadow(current) if is_promoted else current
    return deployment.model_copy(update={"wave": None, "earlier": current.earlier[:1]})


def undo_push(current: Deployment) -> Deployment:
    """Withdrawn models accumulate, because a canary may be offline through several rollbacks."""
    before = current.earlier[0] if current.earlier else None
    leaving = (current.model.id,) if current.model else ()
    withdrawn = [model for model in (*leaving, *current.withdrawn) if not (before and model == before.id)]
    return current.model_copy(
        update={
            "model": before,
            "wave": None,
            "earlier": current.earlier[1:],
            "withdrawn": tuple(withdrawn[:MAX_WITHDRAWN]),
        }
    )


def lift_pin(current: Deployment) -> Deployment:
    return current.model_copy(update={"model": None, "wave": None, "earlier": (), "withdrawn": ()})


def start_shadow(current: Deployment, release: Release) -> Deployment:
    """Pushing the same shadow again resumes its rollout, or else starts its totals afresh."""
    if current.shadow and current.shadow_wave and current.shadow.id == release.id:
        return current.model_copy(update={"shadow": _resumed(current.shadow, release)})
    return current.model_copy(update={"shadow": release, "shadow_wave": Wave()})


def stop_shadow(current: Deployment) -> Deployment:
    return current.model_copy(update={"shadow": None, "shadow_wave": None})


def start_settings(
    current: Deployment, release: SettingsRelease, earlier: SettingsRelease | None
) -> Deployment:
    """Resumes an unfinished change to the same values."""
    if current.settings and current.settings_wave and current.settings.values == release.values:
        return current
    return current.model_copy(
        update={"settings": release, "settings_wave": Wave(), "earlier_settings": earlier}
    )


def finish_settings(current: Deployment) -> Deployment:
    return current.model_copy(update={"settings_wave": None, "earlier_settings": None})


def undo_settings(current: Deployment) -> Deployment:
    return finish_settings(current).model_copy(update={"settings": current.earlier_settings})


def _resumed(unfinished: Release, release: Release) -> Release:
    return release.model_copy(update={"push": unfinished.push})
