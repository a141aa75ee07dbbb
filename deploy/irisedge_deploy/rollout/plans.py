"""The deployment that follows another. Pure; `Publisher` gives it its sequence number."""

import math
from collections.abc import Sequence

from irisedge.updates.messages import MAX_CANARIES, MAX_WITHDRAWN, Deployment, Release, Wave, rank


def empty_deployment(topic: str) -> Deployment:
    return Deployment(topic=topic, sequence=0, model=None)


def start_push(current: Deployment, release: Release) -> Deployment:
    """The first deployment of a push. It has no wave if the target has this model already."""
    if current.model and current.model.id == release.id:
        return current if current.wave else current.model_copy(update={"model": release})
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


def widen_wave(wave: Wave, model: str, online: Sequence[str], percent: float, chosen: Sequence[str]) -> Wave:
    """Reaches `percent` of the online kiosks. Canaries are named, so that no offline kiosk is among them."""
    queue = sorted((one for one in online if not wave.reaches(one, model)), key=lambda one: rank(one, model))
    missing = math.ceil(len(online) * percent / 100) - (len(online) - len(queue))
    if wave == Wave():
        return Wave(canaries=tuple(chosen or queue[: min(missing, MAX_CANARIES)]))
    if missing <= 0:
        return wave
    return Wave(canaries=wave.canaries, ranks_below=rank(queue[missing - 1], model) + 1)


def finish_push(current: Deployment) -> Deployment:
    return current.model_copy(update={"wave": None, "earlier": current.earlier[:1]})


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
