"""Kiosks that run the real update code, many to a process, and an operator who can send them anything."""

import contextlib
import functools
import socket
import threading

import cv2
import numpy as np

from irisedge.delivery.client import Message, MqttClient
from irisedge.delivery.messages import Status
from irisedge.settings import Settings
from irisedge.updates import trial_child
from irisedge.updates.messages import PART_BYTES, Deployment, Release, SettingsRelease, digest, split_chunks
from irisedge.updates.remote_settings import RemoteSettings
from irisedge.updates.signing import sign
from irisedge.updates.status import ModelStatus
from irisedge.updates.topics import FleetTopics
from irisedge.updates.updater import Updater
from irisedge.vision.located import locate_eyes
from irisedge.visits.scorer import VisitScorer
from irisedge_deploy.signer import Signer, generate_key
from support.films import eye
from support.processes import wait_for

TOPICS = FleetTopics("irisedge")
GROUP = TOPICS.group("default")


@functools.cache
def located_eye(turns=0, blur=0):
    frame = np.ascontiguousarray(np.rot90(eye(), -turns))
    return locate_eyes(cv2.GaussianBlur(frame, (0, 0), blur) if blur else frame)


def shorten_startup_check(monkeypatch):
    for name, seconds in (("SETTLE_S", 0.05), ("MAX_STALL_S", 0), ("CAMERA_TIMEOUT_S", 0.3)):
        monkeypatch.setattr(f"irisedge.updates.startup_check.{name}", seconds)


class TrialInProcess:
    """Runs the child's own check without starting a child, which would cost each kiosk half a second."""

    def __init__(self, model, latency_limit_ms, _timeout_s):
        self._arguments = model, latency_limit_ms

    def passed(self):
        model, latency_limit_ms = self._arguments
        trial_child.check(model.read_bytes(), latency_limit_ms)
        return True

    def close(self):
        pass


class LightKiosk:
    """An agent with no camera. It is between visits unless `in_visit` is set.

    `camera` gives the state that a camera would be in with some settings.
    """

    def __init__(self, folder, broker, device="lobby", **settings):
        self.device, self.in_visit = device, False
        self.settings = Settings(**{**broker.settings, "state_dir": folder / device, **settings})
        self.models = self.settings.state_dir / "models"
        self.reports, self.camera = [], lambda _settings: "ok"
        self._running = contextlib.ExitStack()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, failure, *_):
        self.stop()
        if failure:
            print(self.device, *self.reports[-3:], sep="\n")

    def start(self, idle_s=0.01):
        self.remote = RemoteSettings(self.settings)
        self._come_up()
        self.started_on = self.serving
        self._stopping = threading.Event()
        self._loop = threading.Thread(target=self._idle, args=(idle_s,), daemon=True)
        self._loop.start()

    def stop(self):
        self._end_loop()
        if self.client.connected:
            with contextlib.suppress(Exception):
                self.client.publish_retained(
                    TOPICS.kiosk(self.device, "status"), Status(state="stopped").encode()
                ).result(5)
        self._running.close()
        self.reports = [*self.reports, None]

    def vanish(self):
        """The broker sends the will."""
        self._end_loop()
        self.client.__exit__(ConnectionError)
        self._running.close()

    def restart(self, **settings):
        self.stop()
        self.settings = self.settings.model_copy(update=settings)
        self.start()

    @property
    def serving(self):
        return self.updater.models[0].card.name if self.updater.models else None

    def visit(self, count=1, mounted=0, blur=0):
        """Each model scores the same drawn eye. Returns the active model's last prediction.

        `mounted` is the `rotate` value that the camera needs.
        """
        for _ in range(count):
            scorers = [VisitScorer(model) for model in self.updater.models]
            for scorer in scorers:
                scorer.add(located_eye((self.remote.settings.rotate - mounted) // 90 % 4, blur), None)
            self.updater.record_visit(results := [scorer.result() for scorer in scorers])
        return results[0].prediction

    def wait_for(self, condition):
        """The latest report, once it meets `condition`."""
        return wait_for(
            lambda: self.reports and (report := self.reports[-1]) and condition(report) and report
        )

    def wait_settings(self, state="active", **values):
        return self.wait_for(
            lambda got: (got.settings.state, got.settings.values) == (state, values)
        ).settings

    def wait_shadow(self, name, state="active"):
        return self.wait_for(
            lambda got: got.shadow and (got.shadow.name, got.shadow.state) == (name, state)
        ).shadow

    def wait(self, **fields):
        """The latest report, once it has these values."""
        return self.wait_for(lambda got: all(getattr(got, key) == value for key, value in fields.items()))

    def wait_heard(self):
        """Until the broker has this kiosk's reports."""
        self.wait()
        self.client.wait_connected(30)
        self.client.publish(TOPICS.kiosk(self.device, "doctor"), b"").result(30)

    def wait_ignored(self):
        return wait_for(lambda: self.reports and self.reports[-1] and self.reports[-1].ignored)[0]

    def _come_up(self):
        settings = self.remote.start()
        will = Message(TOPICS.kiosk(self.device, "status"), Status(state="offline").encode(), retained=True)
        self.client = MqttClient(settings, self.device, will)
        self.client.publish_retained(will.topic, Status(state="online").encode())
        self.updater = self._running.enter_context(Updater(self.remote, _Tapped(self), self.device))
        self._running.enter_context(self.client)

    def _idle(self, idle_s):
        while not self._stopping.wait(idle_s):
            self.remote.observe(self.camera(self.remote.settings))
            if not self.in_visit:
                self.updater.between_visits()
                if self.remote.restart_wanted:
                    self._running.close()
                    self._come_up()

    def _end_loop(self):
        self._stopping.set()
        self._loop.join()


class _Tapped:
    """The kiosk's MQTT client, which also notes each report."""

    def __init__(self, kiosk):
        self._kiosk, self._client = kiosk, kiosk.client
        self.subscribe, self.unsubscribe = self._client.subscribe, self._client.unsubscribe

    def publish_retained(self, topic, payload):
        self._client.publish_retained(topic, payload)
        self._kiosk.reports.append(ModelStatus.model_validate_json(payload))


class Sender:
    """Signs and publishes what it is told to, with none of the care of `fleet push`."""

    def __init__(self, folder, client, name="operator"):
        self.private, self.public = generate_key(folder / name)
        self.key, self.client, self.sequence = Signer(self.private, print).key, client, 0

    def signed(self, model, topic=GROUP, **fields):
        self.sequence = fields.pop("sequence", self.sequence + 1)
        release = Release.of(model, self.sequence) if isinstance(model, bytes) else model
        return sign(
            Deployment(topic=topic, sequence=self.sequence, model=release, **fields), self.key
        ).encode()

    def upload(self, model, numbers=None):
        self.client.client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        sent = []
        for number, chunk in enumerate(split_chunks(model)):
            if numbers is None or number in numbers:
                topics = TOPICS.chunk_parts(digest(model), number, len(model))
                for topic, part in zip(topics, split_chunks(chunk, PART_BYTES), strict=True):
                    sent.append(self.client.client.publish(topic, part, qos=1, retain=True))
        sent[-1].wait_for_publish(30)

    def remove(self, model, number=0):
        self.retain(TOPICS.chunk_parts(digest(model), number, len(model))[0], b"")

    def set(self, topic=GROUP, **values):
        settings = SettingsRelease(values=values, push=self.sequence + 1)
        return self.send(None, topic, settings=settings)

    def send_shadow(self, shadow, model=None, topic=GROUP):
        self.upload(shadow)
        return self.send(model, topic, shadow=Release.of(shadow, self.sequence + 1))

    def retain(self, topic, payload):
        self.client.publish(topic, payload, retain=True)

    def send(self, model, topic=GROUP, **fields):
        if model:
            self.upload(model)
        self.retain(topic, payload := self.signed(model, topic, **fields))
        return payload
