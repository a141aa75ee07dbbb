"""Puts the agent together, runs it, and takes it down in order."""

import contextlib
import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import wait
from dataclasses import dataclass
from functools import partial

from irisedge.core.errors import IrisEdgeError
from irisedge.core.memory import use_one_heap
from irisedge.delivery.client import Message, MqttClient
from irisedge.delivery.messages import Status
from irisedge.delivery.outbox import Outbox
from irisedge.delivery.sender import OutboxSender
from irisedge.delivery.topics import Topics
from irisedge.service.health import HealthReporter
from irisedge.service.notify import Watchdog, notify
from irisedge.service.recorder import PredictionCallback, Recorder
from irisedge.service.requests import Requests
from irisedge.service.state import OUTBOX_FILE, StateFile, lock_state_folder
from irisedge.service.worker import Worker
from irisedge.settings import Settings
from irisedge.sources.iterable import Frames, IterableSource
from irisedge.sources.opening import open_source
from irisedge.sources.source import Source
from irisedge.updates.remote_settings import RemoteSettings
from irisedge.updates.updater import Updater

log = logging.getLogger(__name__)

DAY_S = 86_400
PARTING_S = 0.5  # for each of the two things that a stopping agent waits for


def run_agent(
    settings: Settings,
    frames: Frames | None = None,
    stop: threading.Event | None = None,
    on_prediction: PredictionCallback | None = None,
) -> int:
    """Run the agent until its source ends or `stop` is set. Returns how many messages remain undelivered.

    `frames` takes the place of `settings.source`. It yields images, `(image, seconds)` pairs, or a `Capture`
    for each visit. `on_prediction` gets each prediction message once it is recorded, on the calling thread,
    whether or not the broker can be reached. It is not called in counts-only mode.
    """
    use_one_heap()
    folder = settings.state_dir
    limits = settings.outbox_max_messages, settings.outbox_max_age_days * DAY_S
    with lock_state_folder(folder):
        state, remote = StateFile(folder), RemoteSettings(settings)
        with Outbox(folder / OUTBOX_FILE, *limits) as outbox:
            source = open_source(settings, outbox) if frames is None else IterableSource(frames, settings)
            agent = _Agent(state, remote, outbox, source, stop or threading.Event(), on_prediction)
            with contextlib.closing(source):
                agent.run()
            return outbox.depth


@dataclass
class _Agent:
    """What outlasts a restart within the process."""

    state: StateFile
    remote: RemoteSettings
    outbox: Outbox
    source: Source
    stop: threading.Event
    on_prediction: PredictionCallback | None

    def run(self) -> None:
        is_restart = True
        while is_restart:
            try:
                settings = self.remote.start()
                self.source.reconfigure(settings)
                is_restart = self._serve(settings)
            except Exception as error:
                if not self.remote.undo(error):
                    raise

    def _serve(self, settings: Settings) -> bool:
        """Connect and work until the end, or until a restart is due. True for a restart."""
        device = settings.device_id or self.state.current.device_id
        topic_of = partial(Topics(settings.prefix).kiosk, device)
        will = Message(topic_of("status"), Status(state="offline").encode(), retained=True)
        client = MqttClient(settings, f"{settings.prefix}/{device}".replace("/", ":"), will)
        client.publish_retained(will.topic, Status(state="online").encode())
        with contextlib.ExitStack() as parts:
            updater = parts.enter_context(Updater(self.remote, client, device))
            recorder = Recorder(settings, self.outbox, device, self.on_prediction)
            worker = Worker(settings, self.source, updater, recorder, Requests(client, topic_of), self.state)
            sender = OutboxSender(self.outbox, client, topic_of)
            send_health = partial(client.publish_retained, topic_of("health"))
            health = HealthReporter(settings, worker, recorder, self.outbox, sender, send_health)
            if settings.metrics_port:
                from irisedge.service.metrics import serve_metrics

                address = settings.metrics_host, settings.metrics_port
                parts.enter_context(serve_metrics(*address, lambda: health.latest, lambda: client.connected))
            parts.enter_context(client)
            parts.enter_context(sender)
            watchdog = Watchdog()

            def tick() -> None:
                recorder.release_files()
                if recorder.release_counts():
                    updater.release_totals()
                self.remote.observe(self.source.state)
                if self.remote.restart_wanted:
                    worker.request_restart()
                self.state.tick()
                health.tick()
                if not sender.alive:
                    raise IrisEdgeError("the thread that empties the outbox has died")
                if client.alive:
                    watchdog.feed()

            log.info("kiosk %s is ready: %s", device, worker.activity)
            notify("READY=1")
            is_restart = False
            try:
                while not (self.stop.is_set() or self.source.ended or is_restart):
                    worker.step()
                    tick()
                    is_restart = worker.is_restart_due
            finally:
                if not is_restart:
                    notify("STOPPING=1")
                worker.finish()
                recorder.release_files(is_last=True)
                if recorder.release_counts(is_last=True):
                    updater.release_totals()
            if not is_restart:
                _drain(self.outbox, client, settings.drain_s, self.stop, tick)
            health.report()
            last = Status(state="online" if is_restart else "stopped")
            wait([client.publish_retained(will.topic, last.encode())], PARTING_S)
            return is_restart


def _drain(
    outbox: Outbox, client: MqttClient, timeout_s: float, stop: threading.Event, tick: Callable[[], None]
) -> None:
    """Waits for as long as deliveries go on, but only briefly once asked to stop."""
    depth, progress_at = outbox.depth, time.monotonic()
    while outbox.depth or not (client.connected or client.fault):
        now = time.monotonic()
        if stop.is_set():
            timeout_s = min(timeout_s, PARTING_S) if client.connected else 0
        elif outbox.depth < depth:
            depth, progress_at = outbox.depth, now
        if now - progress_at >= timeout_s:
            return
        tick()
        time.sleep(0.01)
