"""The working loop's one step: obey requests, take a frame, record any answer."""

import math
import time
from collections import deque

from irisedge.delivery.messages import Activity
from irisedge.service.captures import OpenCaptures
from irisedge.service.recorder import Recorder
from irisedge.service.requests import PendingRequest, Requests
from irisedge.service.state import StateFile
from irisedge.settings import Settings
from irisedge.sources.source import Source, StillVisit, TimedFrame
from irisedge.updates.updater import Updater
from irisedge.visits.processor import Results, VisitProcessor

WAIT_S = 0.1
STUCK_VISIT_S = 30  # someone who is never decided on must not hold an update back for ever
LATENCY_SAMPLES = 1000


class Worker:
    """Everything between the source and the recorder. Only the working thread calls it."""

    def __init__(
        self,
        settings: Settings,
        source: Source,
        updater: Updater,
        recorder: Recorder,
        requests: Requests,
        state: StateFile,
    ) -> None:
        self.source, self.state = source, state
        self.processor = VisitProcessor(settings.leave_s, max_gap_s=source.max_gap_s)
        self.frames_processed = 0
        self.latencies_s: deque[float] = deque(maxlen=LATENCY_SAMPLES)
        self._restart_by: float | None = None
        self._triggered = settings.triggered
        self._updater, self._recorder, self._requests = updater, recorder, requests
        self._captures = OpenCaptures(requests)
        self._last_frame_at = 0.0
        if state.current.resumed_at is not None:
            source.restore(state.current.resumed_at)
        self._change_models()

    @property
    def activity(self) -> Activity:
        if self.state.current.paused:
            return "paused"
        if not self.processor.models:
            return "waiting_for_model"
        return "waiting_for_request" if self._triggered and not self._captures else "running"

    @property
    def is_restart_due(self) -> bool:
        """A restart waits for an empty view, or the person there would be counted again."""
        if self._restart_by is None:
            return False
        return not self.processor.tracker.visits or time.monotonic() > self._restart_by

    def request_restart(self) -> None:
        self._restart_by = self._restart_by or time.monotonic() + STUCK_VISIT_S

    def step(self) -> None:
        """Returns within about `WAIT_S`, whatever the source does."""
        is_idle = self.activity != "running"
        if is_idle:
            self.source.rest()
        if request := self._requests.take(WAIT_S if is_idle else 0):
            self._obey(request)
        if self._captures.is_first_overdue:
            self._end_visits()  # someone who was seen in time still gets their answer
        self._captures.close_overdue()
        if self._triggered:
            self.source.expect(self._captures.arrivals)
        undecided_s = self.processor.undecided_s
        if undecided_s is None or undecided_s > STUCK_VISIT_S:
            self._change_models()
        if self.activity != "running":
            return
        if item := self.source.next(WAIT_S):
            self._process(item)
        elif time.monotonic() - self._last_frame_at > self.source.max_gap_s:
            self._end_visits()

    def finish(self, why: str = "stopped") -> None:
        """Answer the person in view, and every open request."""
        self._end_visits()
        self.source.rest()
        self._captures.close_all(why)

    def _process(self, item: TimedFrame | StillVisit) -> None:
        started = time.monotonic()
        if isinstance(item, TimedFrame):
            decided, stills = self.processor.process_frame(item), None
            idle_s = self.processor.idle_s
            self.source.wanted_from = item.time + idle_s if idle_s else -math.inf
        elif self._triggered and self._captures.match(item.request) is None:
            return  # its request is over, or was never made
        else:
            decided, stills = [self.processor.process_stills(item.frames)], item
        self._last_frame_at = time.monotonic()
        self.frames_processed += len(stills.frames) if stills else 1
        self.latencies_s.append(self._last_frame_at - started)
        self._record(decided, stills)

    def _end_visits(self) -> None:
        self._record(self.processor.end_visits())

    def _record(self, decided: list[Results], stills: StillVisit | None = None) -> None:
        # A request gets one answer, and the next request gets frames of its own.
        for results in decided[:1] if self._triggered else decided:
            named = stills.request if stills else None
            request = self._captures.match(named) if self._triggered else named
            self._recorder.record(results[0], request, stills)
            self._updater.record_visit(results)
            if self._triggered and request:
                self.processor.end_visits()
                self._captures.close(request)

    def _change_models(self) -> None:
        self._updater.between_visits()
        if self._updater.models != self.processor.models:
            self.processor.use(self._updater.models)

    def _obey(self, request: PendingRequest) -> None:
        if request.name == "pause":
            self.finish("paused")
            # Unsaved, the pause holds all the same, but a restart would end it.
            self._requests.respond(request, None if self.state.update(paused=True) else "not_saved")
        elif request.name == "resume":
            if self.state.current.paused:
                self.state.update(paused=False, was_damaged=False, resumed_at=self.source.discard_backlog())
            self._requests.respond(request)
        elif request.name == "restart":
            self.request_restart()
            self._requests.respond(request)
        elif not self._triggered:
            self._requests.respond(request, "not_triggered")
        elif self.activity in ("paused", "waiting_for_model"):
            self._requests.respond(request, self.activity)
        else:
            self._captures.admit(request)
