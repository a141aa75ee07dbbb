"""The deployment that follows another. Pure; `Publisher` gives it its sequence number."""

import math
from collections.abc import Sequence

from irisedge.updates.messages import MAX_CANARIES, MAX_WITHDRAWN, Deployment, Release, Wave, rank


def blank(topic: str) -> Deployment:
    return Deployment(topic=topic, sequence=0, model=None)


def begun(current: Deployment, release: Release) -> Deployment:
    """Where a push starts. It has no wave if the target has this model already."""
    if current.model and current.model.id == release.id:
        return current if current.wave else current.model_copy(update={"model": release})
    if current.wave:  # another model's unfinished push
        return begun(undone(current), release)
    return current.model_copy(
        update={
            "model": release,
            "wave": Wave(),
            "earlier": (current.model, *current.earlier[:1]),
            "withdrawn": tuple(model for model in current.withdrawn if model != release.id),
        }
    )


def widened(wave: Wave, model: str, online: Sequence[str], percent: float, chosen: Sequence[str]) -> Wave:
    """Reaches `percent` of the online kiosks. Canaries are named, so that no offline kiosk is among them."""
    queue = sorted((one for one in online if not wave.reaches(one, model)), key=lambda one: rank(one, model))
    lacking = math.ceil(len(online) * percent / 100) - (len(online) - len(queue))
    if wave == Wave():
        return Wave(canaries=tuple(chosen or queue[: min(lacking, MAX_CANARIES)]))
    if lacking <= 0:
        return wave
    return Wave(canaries=wave.canaries, ranks_below=rank(queue[lacking - 1], model) + 1)


def finished(current: Deployment) -> Deployment:
    return current.model_copy(update={"wave": None, "earlier": current.earlier[:1]})


def undone(current: Deployment) -> Deployment:
    """Withdrawn models add up, for the canary that is off while one push after another is undone."""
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
