"""The working loop's one step: obey requests, take a frame, record any answer."""

import time
from collections import deque
from collections.abc import Callable

from irisedge.answers import Reason
from irisedge.model.predictor import Predictor
from irisedge.mqtt.messages import Activity
from irisedge.service.recorder import Recorder
from irisedge.service.requests import WAITING_LIMIT, Order, Requests
from irisedge.settings import Settings
from irisedge.sources.source import Capture, Shot, Source
from irisedge.updates.updater import Updater
from irisedge.visits.examiner import Examiner
from irisedge.visits.visit import SILENCE_S, Answer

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
        self.source, self.examiner = source, Examiner(settings.leave_s)
        self.frames_examined = 0
        self.latencies_s: deque[float] = deque(maxlen=LATENCY_SAMPLES)
        self._triggered = settings.triggered
        self._updater, self._recorder, self._requests = updater, recorder, requests
        self._paused, self._remember_pause = paused, remember_pause
        self._captures: deque[Order] = deque()  # the first is being served
        self._model = updater.predictor
        self._last_frame_at = 0.0

    @property
    def activity(self) -> Activity:
        if self._paused:
            return "paused"
        if self._model is None:
            return "waiting_for_model"
        return "waiting_for_request" if self._triggered and not self._captures else "running"

    def step(self) -> None:
        """Returns within about `WAIT_S`, whatever the source does."""
        is_idle = self.activity != "running"
        if is_idle:
            self.source.rest()
        if order := self._requests.take(WAIT_S if is_idle else 0):
            self._obey(order)
        self._expire_captures()
        self._change_model_if_free()
        if self._model is None or self.activity != "running":
            return
        if item := self.source.next(WAIT_S):
            self._examine(item, self._model)
        elif time.monotonic() - self._last_frame_at > SILENCE_S:
            self._end_visit()

    def finish(self, why: str = "stopped") -> None:
        """Answers the person in view, and every open request."""
        self._end_visit()
        self.source.rest()
        while self._captures:
            self._requests.respond(self._captures.popleft(), why)

    def _examine(self, item: Shot | Capture, model: Predictor) -> None:
        started = time.monotonic()
        answer = (
            self.examiner.shot(item, model) if isinstance(item, Shot) else self.examiner.capture(item, model)
        )
        self._last_frame_at = time.monotonic()
        self.frames_examined += 1 if isinstance(item, Shot) else len(item.frames)
        self.latencies_s.append(self._last_frame_at - started)
        if answer:
            self._record(answer, model, item if isinstance(item, Capture) else None)

    def _record(self, answer: Answer, model: Predictor, capture: Capture | None = None) -> None:
        order = self._captures.popleft() if self._captures else None
        request = order.id if order else capture.request if capture else None
        if self._recorder.record(answer, model, request, capture.receipts if capture else ()) and capture:
            capture.recorded()
        if order:
            self.examiner.end(model)  # the next request gets frames of its own
            self._requests.respond(order)
        failed = answer.prediction.reason == Reason.MODEL_ERROR
        if failed or answer.frames:
            self._updater.record_visit(failed)

    def _end_visit(self) -> None:
        if self._model and (answer := self.examiner.end(self._model)):
            self._record(answer, self._model)

    def _change_model_if_free(self) -> None:
        undecided_s = self.examiner.visits.undecided_s
        if undecided_s is None or undecided_s > STUCK_VISIT_S:
            self._updater.between_visits()
            if self._updater.predictor is not self._model:
                self._model = self._updater.predictor
                self.examiner.visits.forget_readings()

    def _obey(self, order: Order) -> None:
        if order.name == "capture":
            self._admit(order)
            return
        if order.name == "pause":
            self.finish("paused")
        if self._paused != (order.name == "pause"):
            self._paused = not self._paused
            self._remember_pause(self._paused)
        self._requests.respond(order)

    def _admit(self, order: Order) -> None:
        if not self._triggered:
            self._requests.respond(order, "not_triggered")
        elif self.activity in ("paused", "waiting_for_model"):
            self._requests.respond(order, self.activity)
        elif len(self._captures) >= WAITING_LIMIT:
            self._requests.respond(order, "busy")
        elif all(order.id != open_order.id for open_order in self._captures):  # a repeat shares the answer
            if not self._captures:
                self.source.skip_to(order.arrived)
            self._captures.append(order)

    def _expire_captures(self) -> None:
        now = time.monotonic()
        if self._captures and now >= self._captures[0].deadline:
            self._end_visit()  # someone who was seen in time still gets their answer
        for order in [order for order in self._captures if now >= order.deadline]:
            self._captures.remove(order)
            self._requests.respond(order, "timeout")
