"""One model's scores for the frames of one visit, and the answer that they add up to."""

import logging
from dataclasses import dataclass, field, replace
from time import perf_counter

from irisedge.core.logs import ThrottledWarning
from irisedge.core.terms import Reason
from irisedge.model.prediction import EyeScore, FrameScore, Prediction
from irisedge.model.predictor import Predictor
from irisedge.vision.located import EyeView, LocatedFrame

warn = ThrottledWarning(logging.getLogger(__name__))

BEST_FRAMES = 6
FIRM_FRAMES = 4
FIRM_SPAN_S = 0.2  # frames closer together than this show the same glance
FIRM_AGREEMENT = 0.75


@dataclass(frozen=True)
class VisitResult:
    """One model's answer for one visit, and how many scored frames it rests on."""

    model: Predictor
    prediction: Prediction
    frames: int
    seconds: float = field(default=0.0, compare=False)  # that the model's crops and graph took, a frame


class VisitScorer:
    """Keeps scores, never pixels. Of a stream it keeps the best few frames, and of stills all."""

    def __init__(self, model: Predictor) -> None:
        self.model = model
        self._frames: list[FrameScore] = []
        self._scored_since: float | None = None
        self._scored_s = 0.0
        self._seconds, self._runs = 0.0, 0

    def add(self, located: LocatedFrame, time: float | None) -> FrameScore:
        """`time` is None for a still."""
        views, started = located.views, perf_counter()  # measuring is shared, so it is no model's time
        score = self._score(located, views)
        if score.is_scored:
            self._seconds, self._runs = self._seconds + perf_counter() - started, self._runs + 1
        self._frames.append(score)
        if time is not None:
            self._frames = sorted(self._frames, key=_merit, reverse=True)[:BEST_FRAMES]
            if score.is_scored:
                self._scored_since = time if self._scored_since is None else self._scored_since
                self._scored_s = time - self._scored_since
        return score

    @property
    def is_firm(self) -> bool:
        """Whether the answer can be given before the visit ends."""
        if self._scored_s < FIRM_SPAN_S:
            return False
        result = self.result()
        return result.frames >= FIRM_FRAMES and result.prediction.sex != "undetermined"

    def result(self) -> VisitResult:
        prediction = self.model.decide(self._frames)
        scored = [frame for frame in self._frames if frame.is_scored]
        is_stream = self._scored_since is not None
        if is_stream and prediction.sex != "undetermined":
            leanings = [self.model.decide([frame]).probability_female or 0 for frame in scored]
            agreeing = sum((leaning > 0.5) == (prediction.sex == "female") for leaning in leanings)
            if agreeing < FIRM_AGREEMENT * len(scored):
                prediction = replace(prediction, sex="undetermined", reason=Reason.LOW_CONFIDENCE)
        return VisitResult(self.model, prediction, len(scored), self._seconds / max(1, self._runs))

    def _score(self, located: LocatedFrame, views: list[EyeView]) -> FrameScore:
        try:
            return self.model.score(located)
        except Exception as error:  # this must end a pushed model's probation, not the agent
            warn(f"the model failed on a frame: {type(error).__name__}")
            return FrameScore([EyeScore(view, Reason.MODEL_ERROR) for view in views])


def _merit(frame: FrameScore) -> tuple[bool, float]:
    return frame.is_scored, max(eye.view.quality.score for eye in frame.eyes)
