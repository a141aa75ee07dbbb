"""The working loop's one step: obey requests, take a frame, record any answer."""

import time
from collections import deque
from collections.abc import Callable

from irisedge.core.terms import Reason
from irisedge.delivery.messages import Activity
from irisedge.service.recorder import Recorder
from irisedge.service.requests import WAITING_LIMIT, PendingRequest, Requests
from irisedge.settings import Settings
from irisedge.sources.source import Source, StillVisit, TimedFrame
from irisedge.updates.updater import Updater
from irisedge.visits.processor import VisitProcessor
from irisedge.visits.scorer import VisitResult
from irisedge.visits.visit_tracker import SILENCE_S

WAIT_S = 0.1
STUCK_VISIT_S = 30  # a poster of a face must not hold an update back for ever
LATENCY_SAMPLES = 1000


class Worker:
    def __init__(
        self,
        settings: Settings,
        source: Source,
        updater: Updater,
        recorder: Recorder,
        requests: Requests,
        paused: bool,
        remember_pause: Callable[[bool], None],
    ) -> None:
        self.source, self.processor = source, VisitProcessor(settings.leave_s)
        self.frames_processed = 0
        self.latencies_s: deque[float] = deque(maxlen=LATENCY_SAMPLES)
        self._triggered = settings.triggered
        self._updater, self._recorder, self._requests = updater, recorder, requests
        self._paused, self._remember_pause = paused, remember_pause
        self._captures: deque[PendingRequest] = deque()  # the first is being served
        self._change_model_if_free()
        self._last_frame_at = 0.0

    @property
    def activity(self) -> Activity:
        if self._paused:
            return "paused"
        if not self.processor.models:
            return "waiting_for_model"
        return "waiting_for_request" if self._triggered and not self._captures else "running"

    def step(self) -> None:
        """Returns within about `WAIT_S`, whatever the source does."""
        is_idle = self.activity != "running"
        if is_idle:
            self.source.rest()
        if pending := self._requests.take(WAIT_S if is_idle else 0):
            self._obey(pending)
        self._expire_captures()
        self._change_model_if_free()
        if self._triggered:
            self.source.expect({pending.id: pending.arrived for pending in self._captures})
        if self.activity != "running":
            return
        if item := self.source.next(WAIT_S):
            self._process(item)
        elif time.monotonic() - self._last_frame_at > SILENCE_S:
            self._end_visit()

    def finish(self, why: str = "stopped") -> None:
        """Answers the person in view, and every open request."""
        self._end_visit()
        self.source.rest()
        while self._captures:
            self._requests.respond(self._captures.popleft(), why)

    def _process(self, item: TimedFrame | StillVisit) -> None:
        started = time.monotonic()
        if isinstance(item, StillVisit):
            results, capture = self.processor.process_stills(item.frames), item
        else:
            results, capture = self.processor.process_frame(item), None
        self._last_frame_at = time.monotonic()
        self.frames_processed += len(capture.frames) if capture else 1
        self.latencies_s.append(self._last_frame_at - started)
        self._record(results, capture)

    def _record(self, results: list[VisitResult], capture: StillVisit | None = None) -> None:
        if not results:
            return
        result = results[0]
        pending = self._captures.popleft() if self._captures else None
        request = pending.id if pending else capture.request if capture else None
        if self._recorder.record(result, request, capture.receipts if capture else ()) and capture:
            capture.recorded()
        if pending:
            self.processor.end_visit()  # the next request gets frames of its own
            self._requests.respond(pending)
        failed = result.prediction.reason == Reason.MODEL_ERROR
        if failed or result.frames:
            self._updater.record_visit(failed)

    def _end_visit(self) -> None:
        self._record(self.processor.end_visit())

    def _change_model_if_free(self) -> None:
        undecided_s = self.processor.undecided_s
        if undecided_s is None or undecided_s > STUCK_VISIT_S:
            self._updater.between_visits()
            models = (self._updater.predictor,) if self._updater.predictor else ()
            if models != self.processor.models:
                self.processor.use(models)

    def _obey(self, pending: PendingRequest) -> None:
        if pending.name == "capture":
            self._admit(pending)
            return
        if pending.name == "pause":
            self.finish("paused")
        if self._paused != (pending.name == "pause"):
            self._paused = not self._paused
            self._remember_pause(self._paused)
        self._requests.respond(pending)

    def _admit(self, pending: PendingRequest) -> None:
        if not self._triggered:
            self._requests.respond(pending, "not_triggered")
        elif self.activity in ("paused", "waiting_for_model"):
            self._requests.respond(pending, self.activity)
        elif len(self._captures) >= WAITING_LIMIT:
            self._requests.respond(pending, "busy")
        elif all(pending.id != other.id for other in self._captures):  # a repeat shares the answer
            self._captures.append(pending)

    def _expire_captures(self) -> None:
        now = time.monotonic()
        if self._captures and now >= self._captures[0].deadline:
            self._end_visit()  # someone who was seen in time still gets their answer
        for pending in [pending for pending in self._captures if now >= pending.deadline]:
            self._captures.remove(pending)
            self._requests.respond(pending, "timeout")
