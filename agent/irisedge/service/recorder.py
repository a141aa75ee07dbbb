"""What is kept of an answer: a prediction message or, in counts-only mode, one more in a total."""

import itertools
import logging
import time
import uuid
from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, get_args

from irisedge.core.terms import Sex
from irisedge.delivery.messages import Counts, ModelIdentity, PredictionMessage, now
from irisedge.delivery.outbox import Outbox
from irisedge.service.history import read_history, save_history
from irisedge.service.recent import VisitWindow
from irisedge.settings import Settings
from irisedge.sources.source import StillVisit
from irisedge.visits.scorer import VisitResult

log = logging.getLogger(__name__)

PredictionCallback = Callable[[PredictionMessage], object]

SEXES: tuple[Sex, ...] = get_args(Sex)
COUNTS_JUDGED_EVERY = 10  # visits


def releasable(held: Mapping[Sex, int], minimum: int) -> dict[Sex, int]:
    """Women and men go out together or not at all: "7 women and no man" would give away all seven."""
    both = min(held["female"], held["male"]) >= minimum
    shown = {"female": both, "male": both, "undetermined": held["undetermined"] >= minimum}
    return {sex: held[sex] if shown[sex] else 0 for sex in SEXES}


class Recorder:
    """Takes each visit's answer to the outbox, to the recent figures, and to the kiosk's own program."""

    def __init__(
        self, settings: Settings, outbox: Outbox, device: str, on_prediction: PredictionCallback | None = None
    ) -> None:
        self.published: Counter[Sex] = Counter()  # only what a subscriber may know
        folder = settings.state_dir
        judge_every = max(COUNTS_JUDGED_EVERY, settings.counts_minimum) if settings.counts_only else 1
        self.window = VisitWindow(read_history(folder), partial(save_history, folder), judge_every)
        self._settings, self._outbox, self._device, self._on_prediction = (
            settings,
            outbox,
            device,
            on_prediction,
        )
        self._boot, self._sequence = str(uuid.uuid4()), itertools.count(1)
        self._counted_from = time.monotonic()
        self._awaiting_save: list[Callable[[], None]] = []
        outbox.counts_only = settings.counts_only  # a backlog of predictions joins the totals
        if on_prediction and settings.counts_only:
            log.warning("on_prediction is not called, since counts_only lets no single prediction out")

    def record(self, result: VisitResult, request: str | None, stills: StillVisit | None = None) -> None:
        receipts, message = stills.receipts if stills else (), None
        # A file is read again after a crash, so it can share a sync, unless its answer is passed on at once.
        defer = bool(receipts) and not (self._settings.triggered or self._on_prediction)
        if self._settings.counts_only:
            self._outbox.record(receipts=receipts, totals={result.prediction.sex: 1}, defer=defer)
        else:
            message = self._message(result, request, stills.key if stills else None)
            self.published[message.sex] += 1
            self._outbox.record(("prediction", message.encode()), receipts, defer=defer)
        if stills and self._outbox.storage == "ok":
            self._awaiting_save.append(stills.recorded)
        self.release_files()
        self.window.add(result)
        if message and self._on_prediction:
            try:
                self._on_prediction(message)
            except Exception:  # the answer is already recorded, and the next visitor needs theirs
                log.exception("on_prediction failed")

    def release_files(self, is_last: bool = False) -> None:
        """Tells the source which captures' answers have reached the disk, so that it may delete them."""
        if is_last and self._awaiting_save:
            self._outbox.record()
        if self._awaiting_save and self._outbox.is_saved:
            while self._awaiting_save:
                self._awaiting_save.pop(0)()

    def release_counts(self, is_last: bool = False) -> bool:
        """True if a `counts` message has just reported every woman and man so far."""
        interval_s = time.monotonic() - self._counted_from
        if not self._settings.counts_only or not (is_last or interval_s >= self._settings.counts_interval_s):
            return False
        self._counted_from += interval_s
        shown = releasable({sex: self._outbox.total(sex) for sex in SEXES}, self._settings.counts_minimum)
        message = Counts.model_validate({**self._stamp(), **shown, "interval_s": round(interval_s, 1)})
        self.published.update(shown)
        self._outbox.record(("counts", message.encode()), totals={sex: -shown[sex] for sex in SEXES})
        return shown["female"] > 0

    def _message(self, result: VisitResult, request: str | None, key: str | None) -> PredictionMessage:
        prediction, model = result.prediction, result.model
        return PredictionMessage(
            **self._stamp(key),
            sex=prediction.sex,
            probability_female=prediction.probability_female,
            reason=prediction.reason,
            frames=result.frames,
            request=request,
            model=ModelIdentity(id=model.id, name=model.card.name, spectrum=model.card.spectrum),
        )

    def _stamp(self, key: str | None = None) -> dict[str, Any]:
        """A capture that is read again, as after a full disk, has the same key and so the same id."""
        return {
            "id": str(uuid.uuid5(uuid.NAMESPACE_OID, f"{self._device}/{key}") if key else uuid.uuid4()),
            "device": self._device,
            "boot": self._boot,
            "sequence": next(self._sequence),
            "time": now(),
        }
