"""What is kept of an answer: a prediction message or, in counts-only mode, one more in a total."""

import itertools
import time
import uuid
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, get_args

from irisedge.core.terms import Sex
from irisedge.delivery.messages import Counts, ModelIdentity, PredictionMessage, now
from irisedge.delivery.outbox import Outbox
from irisedge.settings import Settings
from irisedge.visits.scorer import VisitResult

SEXES: tuple[Sex, ...] = get_args(Sex)


def releasable(held: Mapping[Sex, int], minimum: int) -> dict[Sex, int]:
    """Women and men go out together or not at all: "7 women and no man" would give away all seven."""
    both = min(held["female"], held["male"]) >= minimum
    shown = {"female": both, "male": both, "undetermined": held["undetermined"] >= minimum}
    return {sex: held[sex] if shown[sex] else 0 for sex in SEXES}


class Recorder:
    def __init__(self, settings: Settings, outbox: Outbox, device: str) -> None:
        self.published: Counter[Sex] = Counter()  # only what a subscriber may know
        self._settings, self._outbox, self._device = settings, outbox, device
        self._boot, self._sequence = str(uuid.uuid4()), itertools.count(1)
        self._counted_from = time.monotonic()

    def record(self, result: VisitResult, request: str | None, receipts: Iterable[str] = ()) -> bool:
        """True if it is on the disk."""
        prediction, model = result.prediction, result.model
        if self._settings.counts_only:
            return self._outbox.record(receipts=receipts, totals={prediction.sex: 1})
        message = PredictionMessage(
            **self._stamp(),
            sex=prediction.sex,
            probability_female=prediction.probability_female,
            reason=prediction.reason,
            frames=result.frames,
            request=request,
            model=ModelIdentity(id=model.id, name=model.card.name, spectrum=model.card.spectrum),
        )
        self.published[prediction.sex] += 1
        return self._outbox.record(("prediction", message.encode()), receipts)

    def release_counts(self, is_last: bool = False) -> None:
        interval_s = time.monotonic() - self._counted_from
        if not self._settings.counts_only or not (is_last or interval_s >= self._settings.counts_interval_s):
            return
        self._counted_from += interval_s
        shown = releasable({sex: self._outbox.total(sex) for sex in SEXES}, self._settings.counts_minimum)
        message = Counts.model_validate({**self._stamp(), **shown, "interval_s": round(interval_s, 1)})
        self.published.update(shown)
        self._outbox.record(("counts", message.encode()), totals={sex: -shown[sex] for sex in SEXES})

    def _stamp(self) -> dict[str, Any]:
        return {
            "id": str(uuid.uuid4()),
            "device": self._device,
            "boot": self._boot,
            "sequence": next(self._sequence),
            "time": now(),
        }
