"""The last visits' outcomes, in memory, and the alerts that they raise."""

from collections import Counter, deque
from collections.abc import Callable
from typing import NamedTuple

from irisedge.core.terms import Reason, Sex
from irisedge.delivery.messages import AlertKind, RecentVisits
from irisedge.service.history import CHANCE_DEVIANCE, History
from irisedge.visits.scorer import VisitResult

WINDOW = 50
SHORT_WINDOW = 20
HISTOGRAM_BINS = 5
# Each pair is the level that raises an alert, and the lower one that keeps it up, so that it does not flap.
UNDETERMINED_VISITS = 38, 28  # of the window; a kiosk that answers only half stays well below
REFUSED_VISITS = 10, 4  # of the short window
DEVIANCE = 22, 10  # chance alone exceeds the first in one window of 60,000
NEW_NORMAL_VISITS = 1000  # a shift that lasts for this long is how the kiosk is now used
SAVE_EVERY_VISITS = 50  # so that two versions of the file never differ by one person's answer
SAVE_EVERY_S = 3600


class VisitOutcome(NamedTuple):
    sex: Sex
    reason: Reason | None
    probability_female: float | None
    roll: float | None  # of the eye, to say how the camera is turned
    deviance: float  # of the window just before this visit


class VisitWindow:
    """Judges the last `WINDOW` visits against fixed limits, and against the kiosk's history."""

    def __init__(self, history: History, save: Callable[[History], None], judge_every: int = 1) -> None:
        """With `judge_every` above 1, the moment of an alert says nothing about any one visit."""
        self.history = history
        self.raised: set[AlertKind] = set()
        self.outcomes: deque[VisitOutcome] = deque()
        self.visits = 0
        self._save, self._judge_every = save, judge_every
        self._saved = history.model_copy(deep=True)
        self._shifted_visits = 0

    def add(self, result: VisitResult) -> None:
        prediction, history = result.prediction, self.history
        if result.model.id != history.model:
            history.start_afresh(result.model.id)
            self.outcomes.clear()
        history.end_idle_time()
        roll = prediction.quality.roll if prediction.quality else None
        self.outcomes.append(
            VisitOutcome(
                prediction.sex, prediction.reason, prediction.probability_female, roll, self._deviance()
            )
        )
        self.visits += 1
        if len(self.outcomes) > WINDOW:
            self._retire(self.outcomes.popleft())
        if self.visits % self._judge_every == 0:
            self._judge()
        if self.visits % SAVE_EVERY_VISITS == 0:
            self._saved = history.model_copy(deep=True)
            self._save(self._saved)

    def run_for(self, seconds: float) -> None:
        """Count time in which a visitor could have come."""
        history = self.history
        history.running_s += seconds
        history.idle_s += seconds
        if history.running_s - self._saved.running_s >= SAVE_EVERY_S:
            times = {name: getattr(history, name) for name in ("running_s", "idle_s", "longest_idle_s")}
            self._saved = self._saved.model_copy(update=times)
            self._save(self._saved)

    def reasons(self, last: int = WINDOW) -> Counter[Reason]:
        return Counter(outcome.reason for outcome in list(self.outcomes)[-last:] if outcome.reason)

    def summary(self) -> RecentVisits:
        count, reasons = len(self.outcomes), self.reasons()
        probabilities = (one.probability_female for one in self.outcomes)
        bins = Counter(
            min(int(p * HISTOGRAM_BINS), HISTOGRAM_BINS - 1) for p in probabilities if p is not None
        )
        return RecentVisits(
            visits=count,
            answered_share=round(1 - reasons.total() / count, 2) if count else None,
            refusals=dict(reasons),
            probability_histogram=[bins[number] for number in range(HISTOGRAM_BINS)],
            last_visit_age_s=round(self.history.idle_s, 1) if self.history.longest_idle_s else None,
        )

    def _deviance(self) -> float:
        return self.history.deviance(Counter(outcome.sex for outcome in self.outcomes))

    def _retire(self, outcome: VisitOutcome) -> None:
        """The history learns only from visits that raised no alert, or a fault would soon look usual."""
        self._shifted_visits = self._shifted_visits + 1 if self.raised == {"answers_shifted"} else 0
        if self._shifted_visits >= NEW_NORMAL_VISITS:
            self.history.start_afresh(self.history.model or "")
        elif not self.raised:
            self.history.add_answer(outcome.sex, outcome.deviance)

    def _judge(self) -> None:
        latest = self.reasons(SHORT_WINDOW)
        # Where the mix of visitors varies from hour to hour, a shift must be that much larger to count.
        dispersion = max(1, self.history.usual_deviance / CHANCE_DEVIANCE)
        levels: dict[AlertKind, tuple[float, tuple[int, int]]] = {
            "mostly_undetermined": (self.reasons().total(), UNDETERMINED_VISITS),
            "camera_turned": (latest[Reason.ROTATED], REFUSED_VISITS),
            "unfamiliar_views": (latest[Reason.UNFAMILIAR], REFUSED_VISITS),
            "answers_shifted": (self._deviance() / dispersion, DEVIANCE),
        }
        self.raised = {
            kind for kind, (level, limits) in levels.items() if level >= limits[kind in self.raised]
        }
