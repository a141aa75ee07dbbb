"""The `health` message: at an interval, and at once when something that an integrator acts on changes."""

import logging
import statistics
import time
from collections.abc import Callable
from importlib.metadata import version

from irisedge.delivery.messages import Alert, Health, OutboxHealth, now
from irisedge.delivery.outbox import Outbox
from irisedge.delivery.sender import OutboxSender
from irisedge.service.alerts import AlertMonitor, Conditions
from irisedge.service.recorder import Recorder
from irisedge.service.worker import Worker
from irisedge.settings import Settings

log = logging.getLogger(__name__)

CHECK_S = 0.25


class HealthReporter:
    """Measures the running agent, and publishes what it finds."""

    def __init__(
        self,
        settings: Settings,
        worker: Worker,
        recorder: Recorder,
        outbox: Outbox,
        sender: OutboxSender,
        send: Callable[[bytes], object],
    ) -> None:
        self._settings, self._worker, self._recorder = settings, worker, recorder
        self._outbox, self._sender, self._send = outbox, sender, send
        self._monitor = AlertMonitor(recorder.window, settings.rotate, settings.mirror)
        self._version = version("irisedge")
        self._started = self._checked_at = self._sent_at = time.monotonic()
        self._frames_read = self._frames_processed = 0
        measured = self._measure_outbox()
        self._alerts = self._check_alerts(self._started, measured)
        self.latest = self._measure(self._started, measured)
        send(self.latest.encode())

    def tick(self) -> None:
        moment = time.monotonic()
        if moment - self._checked_at >= CHECK_S:
            if self._worker.activity in ("running", "waiting_for_request"):
                self._recorder.window.run_for(moment - self._checked_at)
            outbox = self._measure_outbox()
            self._checked_at, self._alerts = moment, self._check_alerts(moment, outbox)
            is_due = moment - self._sent_at >= self._settings.health_interval_s
            last, worker = self.latest, self._worker
            shown = (last.state, last.camera, last.scenery, last.alerts, _alarms(last.outbox))
            current = (worker.activity, worker.source.state, self._scenery(), self._alerts, _alarms(outbox))
            if is_due or shown != current:
                self._report(moment, outbox)

    def report(self) -> None:
        self._report(time.monotonic(), self._measure_outbox())

    def _report(self, moment: float, outbox: OutboxHealth) -> None:
        for alert in self._alerts:
            if alert not in self.latest.alerts:
                log.warning("%s %s", alert.message, alert.advice)
        self.latest = self._measure(moment, outbox)
        self._sent_at = moment
        self._frames_read, self._frames_processed = (
            self._worker.source.frames_read,
            self._worker.frames_processed,
        )
        self._worker.latencies_s.clear()
        self._send(self.latest.encode())

    def _measure(self, moment: float, outbox: OutboxHealth) -> Health:
        worker, published = self._worker, self._recorder.published
        elapsed_s = max(moment - self._sent_at, CHECK_S)
        return Health(
            time=now(),
            uptime_s=round(moment - self._started, 1),
            agent=self._version,
            group=self._settings.group,
            state=worker.activity,
            camera=worker.source.state,
            camera_fps=round((worker.source.frames_read - self._frames_read) / elapsed_s, 1),
            processed_fps=round((worker.frames_processed - self._frames_processed) / elapsed_s, 1),
            latency_ms=round(1000 * statistics.median(worker.latencies_s), 2) if worker.latencies_s else None,
            visits=published.total(),
            undetermined=published["undetermined"],
            # A refusal is a fact about one person's visit.
            rejections={} if self._settings.counts_only else dict(worker.processor.rejections),
            outbox=outbox,
            scenery=self._scenery(),
            recent=None if self._settings.counts_only else self._recorder.window.summary(),
            alerts=self._alerts,
        )

    def _scenery(self) -> int:
        return sum(track.is_present for track in self._worker.processor.tracker.scenery)

    def _check_alerts(self, moment: float, outbox: OutboxHealth) -> list[Alert]:
        worker = self._worker
        conditions = Conditions(
            time=moment,
            blank_s=worker.processor.light.blank_s,
            undeletable=worker.source.undeletable,
            outbox_depth=outbox.depth,
            refusal=self._sender.refusal if outbox.parked else None,
            state_damaged=worker.state.current.was_damaged,
        )
        return self._monitor.check(conditions)

    def _measure_outbox(self) -> OutboxHealth:
        outbox = self._outbox
        return OutboxHealth(
            depth=outbox.depth,
            parked=min(self._sender.parked, outbox.depth),
            dropped=outbox.total("dropped"),
            corruptions=outbox.total("corruptions"),
            storage=outbox.storage,
        )


def _alarms(outbox: OutboxHealth) -> tuple[object, ...]:
    return outbox.storage, outbox.corruptions, outbox.dropped > 0, outbox.parked > 0
