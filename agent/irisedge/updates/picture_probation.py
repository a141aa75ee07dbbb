"""Whether new camera settings have blinded the kiosk, by the same test as a pushed model's probation. Pure.

The earlier settings cannot see the same visits. So a visit counts for them only if they are known to have
worked: its eye would be upright with their `rotate`, or the same model was scoring most visits with them.
An empty picture proves nothing, since an infrared camera is dark whenever nobody is near.
"""

from collections import Counter
from collections.abc import Sequence

from irisedge.core.terms import Reason
from irisedge.settings import SourceSettings
from irisedge.updates.allowed_settings import PICTURE
from irisedge.updates.messages import SettingsRelease
from irisedge.updates.probation import ANSWERS_TO_PASS
from irisedge.updates.record import SettingsLayers
from irisedge.updates.status import SHORTFALL_TO_FAIL, VisitTotals
from irisedge.vision.roll import upright_rotation
from irisedge.visits.scorer import VisitResult

RECENT_VISITS = 20
USUALLY_SCORED = 16  # of those; well above the half at which the test would fail by chance


class PictureProbation:
    """The evidence of one run. The worker's thread counts, and the updater's reads."""

    def __init__(self, earlier: SourceSettings, current: SourceSettings, scored_by: str | None) -> None:
        self._earlier, self._current, self._scored_by = earlier, current, scored_by
        self._totals = VisitTotals()

    def count_visit(self, result: VisitResult) -> None:
        if result.prediction.reason not in (Reason.UNREADABLE, Reason.MODEL_ERROR):
            earlier_worked = result.model.id == self._scored_by or self._was_upright(result)
            self._totals += VisitTotals(
                candidate_answered=result.frames > 0, baseline_answered=earlier_worked
            )

    @property
    def is_ahead(self) -> bool:
        return self._totals.shortfall < 0

    @property
    def passed(self) -> bool:
        return self._totals.candidate_answered >= ANSWERS_TO_PASS and self._totals.shortfall <= 0

    @property
    def failed(self) -> bool:
        return self._totals.shortfall >= SHORTFALL_TO_FAIL

    def _was_upright(self, result: VisitResult) -> bool:
        quality, current = result.prediction.quality, self._current
        if result.prediction.reason != Reason.ROTATED or not quality:
            return False
        return upright_rotation(quality.roll, current.rotate, current.mirror) == self._earlier.rotate


def usual_scorer(recent: Sequence[str | None]) -> str | None:
    """The model that scored most of the recent visits. Each is a model's id, or None if it was refused."""
    return next((model for model, visits in Counter(recent).items() if visits >= USUALLY_SCORED), None)


def is_same_picture(one: SourceSettings, other: SourceSettings) -> bool:
    return all(getattr(one, key) == getattr(other, key) for key in PICTURE)


def with_earlier_picture(current: SettingsLayers, earlier: SettingsLayers) -> SettingsLayers:
    """The verdict may come days later, so it leaves every other setting, and above all a privacy mode."""
    device = _with_picture_of(current.device, earlier.device)
    group = _with_picture_of(current.group, earlier.group)
    return SettingsLayers(device=device, group=group, group_name=current.group_name or earlier.group_name)


def _with_picture_of(
    current: SettingsRelease | None, earlier: SettingsRelease | None
) -> SettingsRelease | None:
    now, before = (release.values if release else {} for release in (current, earlier))
    values = {key: value for key, value in now.items() if key not in PICTURE}
    values |= {key: value for key, value in before.items() if key in PICTURE}
    return current if values == now else SettingsRelease(values=values, push=0)  # no push said exactly this
