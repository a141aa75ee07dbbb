"""Judging a pushed model against a baseline model that scores the same visits."""

from collections.abc import Sequence

from irisedge.core.terms import Reason
from irisedge.model.predictor import Predictor
from irisedge.updates.crash_marker import CrashMarker
from irisedge.updates.messages import Cause, Fault
from irisedge.updates.record import InstalledModel
from irisedge.updates.status import SHORTFALL_TO_FAIL, Comparison, VisitTotals
from irisedge.updates.store import Store
from irisedge.visits.scorer import VisitResult

ANSWERS_TO_PASS = 20
ERRORS_TO_FAIL = 3
CRASHES_TO_FAIL = 3


class Probation:
    """The evidence on one push of one model. A shadow model stays on probation for good.

    Visits join `published` in blocks. In counts-only mode a block is exactly the visits of one `counts`
    message, so that no difference between two messages isolates a person. The first is incomplete, and
    is left out.
    """

    def __init__(
        self, store: Store, entry: InstalledModel, baseline: Predictor | None, counts_only: bool
    ) -> None:
        self.baseline, self.ended = baseline, False
        self.marker = CrashMarker(store.folder, entry.id, entry.push)
        self._allow_fewer_answers, self._errors = entry.allow_fewer_answers, 0
        empty = Comparison(candidate=entry.id, baseline=baseline and baseline.id, push=entry.push)
        saved = (one for one in store.record.comparisons if _subject(one) == _subject(empty))
        self.published = self.totals = next(saved, empty)
        self._block = None if counts_only else VisitTotals()

    def is_for(self, entry: InstalledModel) -> bool:
        return (self.totals.candidate, self.totals.push) == (entry.id, entry.push)

    def count_visit(self, results: Sequence[VisitResult]) -> None:
        by_model: dict[str | None, VisitResult] = {result.model.id: result for result in results}
        candidate, baseline = by_model.get(self.totals.candidate), by_model.get(self.totals.baseline)
        if self.ended or not candidate or (self.totals.baseline and not baseline):
            return
        # If both models raise, the fault is the host's or the frame's.
        self._errors += _raised(candidate) and not _raised(baseline)
        visit = _totals_of(candidate, baseline)
        self.totals += visit
        if self._block:
            self._block += visit

    @property
    def has_unpublished_visits(self) -> bool:
        return bool(self._block and self._block.visits)

    def release_totals(self) -> None:
        if self._block:
            self.published += self._block
        self._block = VisitTotals()

    def end(self) -> None:
        self.baseline, self.ended = None, True

    @property
    def passed(self) -> bool:
        """By the published totals, so that the moment of passing says nothing about one visitor."""
        answers_enough = self._allow_fewer_answers or self.published.shortfall <= 0
        return self.published.candidate_answered >= ANSWERS_TO_PASS and answers_enough

    @property
    def fault(self) -> Fault | None:
        if (crashes := self.marker.crashes) >= CRASHES_TO_FAIL:
            return Fault(reason=Cause.AGENT_CRASHES, detail=f"the agent crashed {crashes} times inside it")
        if self._errors >= ERRORS_TO_FAIL:
            return Fault(reason=Cause.VISIT_ERRORS, detail=f"the model raised in {self._errors} visits")
        if self.totals.shortfall >= SHORTFALL_TO_FAIL and not self._allow_fewer_answers:
            detail = "it answered under half as many visits as the model before it"
            return Fault(reason=Cause.FEWER_ANSWERS, detail=detail)
        return None


def _subject(comparison: Comparison) -> tuple[str, str | None, int]:
    return comparison.candidate, comparison.baseline, comparison.push


def _raised(result: VisitResult | None) -> bool:
    return result is not None and result.prediction.reason == Reason.MODEL_ERROR


def _totals_of(candidate: VisitResult, baseline: VisitResult | None) -> VisitTotals:
    ours, theirs = candidate.prediction.sex, baseline.prediction.sex if baseline else "undetermined"
    both = "undetermined" not in (ours, theirs)
    return VisitTotals(
        visits=1,
        candidate_answered=ours != "undetermined",
        baseline_answered=theirs != "undetermined",
        both_answered=both,
        agreed=both and ours == theirs,
        candidate_scored=candidate.frames > 0,
        baseline_scored=bool(baseline and baseline.frames),
        candidate_ms=1000 * candidate.seconds,
        baseline_ms=1000 * baseline.seconds if baseline else 0,
    )
