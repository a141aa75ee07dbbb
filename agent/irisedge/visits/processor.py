"""Joins tracking to scoring. A visit gives one result for each model, all from the same frames."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from irisedge.core.geometry import Frame
from irisedge.core.terms import Reason
from irisedge.model.prediction import Prediction
from irisedge.model.predictor import Predictor
from irisedge.sources.source import TimedFrame
from irisedge.vision.located import LocatedFrame, locate_eyes
from irisedge.visits.eye_tracker import EyeTracker
from irisedge.visits.lighting import LightMeter
from irisedge.visits.scorer import VisitResult, VisitScorer
from irisedge.visits.visit import Visit

Results = list[VisitResult]  # of one visit, in the models' order

STALL_S = 2.0  # a longer gap between frames is a stall, and says nothing of who was there
STILL_IMAGE_S = 2.0  # what one still counts for, in the time that a lens has been blank


@dataclass
class _Undecided:
    scorers: list[VisitScorer]
    began: float
    sightings: int = 0


class VisitProcessor:
    """Gives each visit exactly one answer. The first model is the active one, and decides when it is due."""

    def __init__(self, leave_s: float, models: Sequence[Predictor] = (), max_gap_s: float = STALL_S) -> None:
        """After `max_gap_s` without a frame, whoever is in view counts as someone new."""
        self.rejections: Counter[Reason] = Counter()
        self.tracker, self.light = EyeTracker(leave_s), LightMeter()
        self.models = tuple(models)
        self._max_gap_s = max_gap_s
        self._undecided: dict[Visit, _Undecided] = {}
        self._time = self._lit_at = 0.0
        self._frames = 0

    def use(self, models: Sequence[Predictor]) -> None:
        """Change the models. An undecided visit is scored afresh, so that no answer mixes two."""
        self.models = tuple(models)
        self._undecided = {}

    @property
    def undecided_s(self) -> float | None:
        """How long the person in view has waited for an answer. None if nobody waits."""
        return max((self._time - visit.began for visit in self._undecided.values()), default=None)

    @property
    def idle_s(self) -> float:
        """For how long after the last frame no other is needed."""
        # Skipping in even steps could land on a flashing illuminator's dark frames for ever.
        wants_next = self._lit_at != self._time or self._frames % 4 == 0
        return 0.0 if wants_next else self.tracker.idle_s

    def process_frame(self, timed: TimedFrame) -> list[Results]:
        """The visits that this frame decides, which is usually none."""
        self._frames += 1
        gap_s, self._time = timed.time - self._time, timed.time
        decided = [] if 0 <= gap_s <= self._max_gap_s else self.end_visits()
        if not self.light.is_lit(timed.frame, _observed(gap_s)):
            return decided
        step_s, self._lit_at = _observed(timed.time - self._lit_at), timed.time
        for visit, located in self.tracker.update(timed.frame, step_s).items():
            if not visit.is_answered:
                decided += self._score_visit(visit, located)
        return decided + self._close_ended()

    def process_stills(self, frames: Sequence[Frame]) -> Results:
        """The frames are exactly one visit. There are none if its files could not be read."""
        scorers = [VisitScorer(model) for model in self.models]
        for frame in frames:
            self.light.is_lit(frame, STILL_IMAGE_S)
            self._score(scorers, locate_eyes(frame), None)
        unreadable = Prediction("undetermined", None, Reason.UNREADABLE)
        results = [
            scorer.result() if frames else VisitResult(scorer.model, unreadable, 0) for scorer in scorers
        ]
        if (prediction := results[0].prediction).reason and prediction.iris is None:
            self.rejections[prediction.reason] += 1
        return results

    def end_visits(self) -> list[Results]:
        """Answer whoever is in view from what has been seen of them."""
        self.tracker.end_visits()
        return self._close_ended()

    def _score_visit(self, visit: Visit, located: LocatedFrame) -> list[Results]:
        if visit not in self._undecided:
            self._undecided[visit] = _Undecided([VisitScorer(model) for model in self.models], self._time)
        undecided = self._undecided[visit]
        undecided.sightings += 1
        self._score(undecided.scorers, located, self._time)
        return [self._answer(visit)] if undecided.scorers[0].is_firm else []

    def _score(self, scorers: list[VisitScorer], located: LocatedFrame, time: float | None) -> None:
        active, *_ = [scorer.add(located, time) for scorer in scorers]
        self.rejections.update(eye.reason for eye in active.eyes if eye.reason)

    def _close_ended(self) -> list[Results]:
        decided = []
        ongoing, scenery = self.tracker.visits, {track.visit for track in self.tracker.scenery}
        for visit in [visit for visit in self._undecided if visit not in ongoing]:
            sightings, results = self._undecided[visit].sightings, self._answer(visit)
            is_glimpse = sightings == 1 and not results[0].frames  # likelier a false detection than a person
            if not is_glimpse and visit not in scenery:
                decided.append(results)
        return decided

    def _answer(self, visit: Visit) -> Results:
        visit.is_answered = True
        return [scorer.result() for scorer in self._undecided.pop(visit).scorers]


def _observed(gap_s: float) -> float:
    return gap_s if 0 <= gap_s <= STALL_S else 0.0
