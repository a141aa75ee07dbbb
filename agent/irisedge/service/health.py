"""The `health` message: at an interval, and at once when something that an integrator acts on changes."""

import statistics
import time
from collections.abc import Callable
from importlib.metadata import version

from irisedge.delivery.messages import Health, OutboxHealth, now
from irisedge.delivery.outbox import Outbox
from irisedge.delivery.sender import OutboxSender
from irisedge.service.recorder import Recorder
from irisedge.service.worker import Worker
from irisedge.settings import Settings

CHECK_S = 0.25
BACKLOG = 100


class HealthReporter:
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
        self._version = version("irisedge")
        self._started = self._checked_at = self._sent_at = time.monotonic()
        self._frames_read = self._frames_processed = 0
        self.latest = self._measure(self._started)
        send(self.latest.encode())

    def tick(self) -> None:
        moment = time.monotonic()
        if moment - self._checked_at >= CHECK_S:
            self._checked_at = moment
            is_due = moment - self._sent_at >= self._settings.health_interval_s
            last, outbox = self.latest, self._measure_outbox()
            shown = (last.state, last.camera, _alarms(last.outbox))
            if is_due or shown != (self._worker.activity, self._worker.source.state, _alarms(outbox)):
                self.report()

    def report(self) -> None:
        moment = time.monotonic()
        self.latest = self._measure(moment)
        self._sent_at = moment
        self._frames_read, self._frames_processed = (
            self._worker.source.frames_read,
            self._worker.frames_processed,
        )
        self._worker.latencies_s.clear()
        self._send(self.latest.encode())

    def _measure(self, moment: float) -> Health:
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
            outbox=self._measure_outbox(),
        )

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
    return outbox.storage, outbox.corruptions, outbox.dropped > 0, outbox.parked > 0, outbox.depth > BACKLOG
