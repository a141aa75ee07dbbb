"""Joins tracking to scoring. A visit gives one result for each model, all from the same frames."""

from collections import Counter
from collections.abc import Sequence

from irisedge.core.geometry import Frame
from irisedge.core.terms import Reason
from irisedge.model.prediction import Prediction
from irisedge.model.predictor import Predictor
from irisedge.sources.source import TimedFrame
from irisedge.vision.located import LocatedFrame, locate_eyes
from irisedge.visits.eye_tracker import EyeTracker
from irisedge.visits.scorer import VisitResult, VisitScorer
from irisedge.visits.visit_tracker import Visit, VisitTracker


class VisitProcessor:
    """Each method returns the results of the visit that it decided, in the models' order, or none.

    The first model is the active one: it decides when a visit has been seen enough.
    """

    def __init__(self, leave_s: float, models: Sequence[Predictor] = ()) -> None:
        self.rejections: Counter[Reason] = Counter()
        self._leave_s, self._eyes, self._visits = leave_s, EyeTracker(leave_s), VisitTracker(leave_s)
        self.use(models)

    def use(self, models: Sequence[Predictor]) -> None:
        """Change the models. An undecided visit is scored afresh, so that no answer mixes two."""
        self.models = tuple(models)
        self._scorers = [VisitScorer(model) for model in models]
        if self._visits.visit:
            self._visits.visit.began = self._visits.time

    @property
    def undecided_s(self) -> float | None:
        """How long the person in view has waited for an answer. None if nobody waits."""
        visit = self._visits.visit
        return self._visits.time - visit.began if visit and not visit.answered else None

    def process_frame(self, timed: TimedFrame) -> list[VisitResult]:
        return self.process_located(self._eyes.update(*timed), timed.time)

    def process_located(self, located: LocatedFrame | None, time: float) -> list[VisitResult]:
        """`located` is None for a frame that says nothing about who is there."""
        interrupted = self._close(self._visits.advance(time))
        if located is None:
            return interrupted
        if not located.detections.eyes:
            return interrupted or self._close(self._visits.no_eye(located.detections.closed))
        visit = self._visits.eye_seen()
        if not visit.answered:
            self._score(located, time)
            if self._scorers[0].is_firm:  # never at a visit's first frame, so never with `interrupted`
                visit.answered = True
                return self._take_results()
        return interrupted

    def process_stills(self, frames: Sequence[Frame]) -> list[VisitResult]:
        """The frames are exactly one visit. There are none if its files could not be read."""
        for frame in frames:
            self._score(locate_eyes(frame), None)
        unreadable = Prediction("undetermined", None, Reason.UNREADABLE)
        results = self._take_results() if frames else [VisitResult(m, unreadable, 0) for m in self.models]
        if (prediction := results[0].prediction).reason and prediction.iris is None:
            self.rejections[prediction.reason] += 1
        return results

    def end_visit(self) -> list[VisitResult]:
        self._eyes = EyeTracker(self._leave_s)
        return self._close(self._visits.end())

    def _score(self, located: LocatedFrame, time: float | None) -> None:
        active, *_ = [scorer.add(located, time) for scorer in self._scorers]
        self.rejections.update(eye.reason for eye in active.eyes if eye.reason)

    def _close(self, visit: Visit | None) -> list[VisitResult]:
        if visit is None or visit.answered:
            return []
        results = self._take_results()
        is_glimpse = visit.sightings == 1 and not any(result.frames for result in results[:1])
        return [] if is_glimpse else results  # a glimpse is likelier a false detection than a person

    def _take_results(self) -> list[VisitResult]:
        scorers, self._scorers = self._scorers, [VisitScorer(model) for model in self.models]
        return [scorer.result() for scorer in scorers]
