"""When a visit starts and ends, and when its answer is firm. No pixel and no clock is touched here.

A visit gives exactly one answer. Visits are told apart by presence alone, never by comparing irises.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

from irisedge.answers import Reason
from irisedge.model.answer import Prediction, Reading

BEST_FRAMES = 6
FIRM_FRAMES = 4
FIRM_SPAN_S = 0.2  # frames closer together than this show the same glance
FIRM_AGREEMENT = 0.75
CLOSED_S = 3.0  # a closed eye holds a visit open for this long
SILENCE_S = 2.0  # without any frame, after which someone else may be there

Decide = Callable[[Iterable[Reading]], Prediction]


@dataclass(frozen=True)
class Answer:
    prediction: Prediction
    frames: int


@dataclass
class _Visit:
    began: float
    seen_at: float
    sightings: int = 0
    empty_since: float | None = None
    scored_since: float | None = None
    best: list[Sequence[Reading]] = field(default_factory=list)
    answered: bool = False


class Visits:
    def __init__(self, leave_s: float) -> None:
        self._leave_s = leave_s
        self._visit: _Visit | None = None
        self._time = 0.0

    @property
    def answered(self) -> bool:
        """Someone is there who has had their answer, so their frames need no scoring."""
        return self._visit is not None and self._visit.answered

    @property
    def undecided_s(self) -> float | None:
        return self._time - self._visit.began if self._visit and not self._visit.answered else None

    def advance(self, time: float, decide: Decide) -> Answer | None:
        """Call first for every frame. Ends the visit if the stream broke off before this one."""
        previous, self._time = self._time, time
        return None if 0 <= time - previous <= SILENCE_S else self.end(decide)

    def eye_seen(self, readings: Sequence[Reading], decide: Decide) -> Answer | None:
        visit = self._visit = self._visit or _Visit(self._time, self._time)
        visit.seen_at, visit.empty_since = self._time, None
        visit.sightings += 1
        if visit.answered or not readings:
            return None
        visit.best = sorted([*visit.best, readings], key=_merit, reverse=True)[:BEST_FRAMES]
        if not is_scored(readings):
            return None
        if visit.scored_since is None:
            visit.scored_since = self._time
        if self._time - visit.scored_since < FIRM_SPAN_S:
            return None
        answer = _fuse(visit.best, decide)
        visit.answered = answer.frames >= FIRM_FRAMES and answer.prediction.sex != "undetermined"
        return answer if visit.answered else None

    def no_eye(self, closed: bool, decide: Decide) -> Answer | None:
        visit = self._visit
        if visit is None:
            return None
        if closed and self._time - visit.seen_at < CLOSED_S:
            visit.empty_since = None
        elif visit.empty_since is None:
            visit.empty_since = self._time
        elif self._time - visit.empty_since >= self._leave_s:
            return self.end(decide)
        return None

    def end(self, decide: Decide) -> Answer | None:
        visit, self._visit = self._visit, None
        if visit is None or visit.answered:
            return None
        is_glimpse = visit.sightings == 1 and visit.scored_since is None  # likelier a false detection
        return None if is_glimpse else _fuse(visit.best, decide)

    def forget_readings(self) -> None:
        """For a change of model: one answer never mixes two."""
        if self._visit:
            self._visit.best, self._visit.scored_since = [], None
            self._visit.began = self._time


def is_scored(readings: Sequence[Reading]) -> bool:
    return any(reading.probability_female is not None for reading in readings)


def _merit(readings: Sequence[Reading]) -> tuple[bool, float]:
    return is_scored(readings), max(reading.quality.score for reading in readings)


def _fuse(frames: list[Sequence[Reading]], decide: Decide) -> Answer:
    prediction = decide(reading for readings in frames for reading in readings)
    leanings = [p for readings in frames if (p := decide(readings).probability_female) is not None]
    agreeing = sum((leaning > 0.5) == (prediction.sex == "female") for leaning in leanings)
    if prediction.sex != "undetermined" and agreeing < FIRM_AGREEMENT * len(leanings):
        prediction = replace(prediction, sex="undetermined", reason=Reason.LOW_CONFIDENCE)
    return Answer(prediction, len(leanings))
