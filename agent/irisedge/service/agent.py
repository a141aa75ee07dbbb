"""Puts the agent together, runs it, and takes it down in order."""

import contextlib
import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import wait
from functools import partial

from irisedge.core.errors import IrisEdgeError
from irisedge.delivery.client import Message, MqttClient
from irisedge.delivery.messages import Status
from irisedge.delivery.outbox import Outbox
from irisedge.delivery.sender import OutboxSender
from irisedge.delivery.topics import Topics
from irisedge.service.health import HealthReporter
from irisedge.service.notify import Watchdog, notify
from irisedge.service.recorder import Recorder
from irisedge.service.requests import Requests
from irisedge.service.state import OUTBOX_FILE, lock_state_folder, open_state, save_state
from irisedge.service.worker import Worker
from irisedge.settings import Settings
from irisedge.sources.iterable import Frames, IterableSource
from irisedge.sources.opening import open_source
from irisedge.updates.updater import Updater

log = logging.getLogger(__name__)

DAY_S = 86_400
PARTING_S = 0.5  # for each of the two things that a stopping agent waits for


def run_agent(settings: Settings, frames: Frames | None = None, stop: threading.Event | None = None) -> int:
    """Runs until the source ends or `stop` is set, and returns how many messages remain undelivered.

    `frames` takes the place of `settings.source`. It yields images, or (image, seconds) pairs.
    """
    stop = stop or threading.Event()
    folder = settings.state_dir
    with lock_state_folder(folder), contextlib.ExitStack() as parts:
        state = open_state(folder)
        device = settings.device_id or state.device_id
        topic_of = partial(Topics(settings.prefix).kiosk, device)
        will = Message(topic_of("status"), Status(state="offline").encode(), retained=True)
        client = MqttClient(settings, f"{settings.prefix}/{device}".replace("/", ":"), will)
        client.publish_retained(will.topic, Status(state="online").encode())

        limits = settings.outbox_max_messages, settings.outbox_max_age_days * DAY_S
        outbox = parts.enter_context(Outbox(folder / OUTBOX_FILE, *limits))
        source = open_source(settings, outbox) if frames is None else IterableSource(frames, settings)
        parts.callback(source.close)
        updater = parts.enter_context(Updater(settings, client, device))
        recorder = Recorder(settings, outbox, device)

        def remember_pause(paused: bool) -> None:
            save_state(folder, state.model_copy(update={"paused": paused}))

        worker = Worker(
            settings, source, updater, recorder, Requests(client, topic_of), state.paused, remember_pause
        )
        sender = OutboxSender(outbox, client, topic_of)
        health = HealthReporter(
            settings, worker, recorder, outbox, sender, partial(client.publish_retained, topic_of("health"))
        )
        if settings.metrics_port:
            from irisedge.service.metrics import serve_metrics

            address = settings.metrics_host, settings.metrics_port
            parts.enter_context(serve_metrics(*address, lambda: health.latest, lambda: client.connected))
        parts.enter_context(client)
        parts.enter_context(sender)
        watchdog = Watchdog()

        def tick() -> None:
            recorder.release_counts()
            health.tick()
            if client.alive and sender.alive:
                watchdog.feed()
            elif not sender.alive:
                raise IrisEdgeError("the thread that empties the outbox has died")

        log.info("kiosk %s is ready: %s", device, worker.activity)
        notify("READY=1")
        try:
            while not (stop.is_set() or source.ended):
                worker.step()
                tick()
        finally:
            notify("STOPPING=1")
            worker.finish()
            recorder.release_counts(is_last=True)
        _drain(outbox, client, settings.drain_s, stop, tick)
        health.report()
        wait([client.publish_retained(will.topic, Status(state="stopped").encode())], PARTING_S)
        return outbox.depth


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
