"""Kiosks that run the real update code, many to a process, and an operator who can send them anything."""

import contextlib
import threading

from irisedge.delivery.client import Message, MqttClient
from irisedge.delivery.messages import Status
from irisedge.settings import Settings
from irisedge.updates import trial_child
from irisedge.updates.messages import Deployment, ModelStatus, Release, split_chunks
from irisedge.updates.signing import sign
from irisedge.updates.topics import FleetTopics
from irisedge.updates.updater import Updater
from irisedge_deploy.signer import Signer, generate_key
from support.processes import wait_for

TOPICS = FleetTopics("irisedge")
GROUP = TOPICS.group("default")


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
    """An agent with no camera. It is between visits unless `in_visit` is set."""

    def __init__(self, folder, broker, device="lobby", **settings):
        self.device, self.in_visit = device, False
        self.settings = Settings(**{**broker.settings, "state_dir": folder / device, **settings})
        self.models = self.settings.state_dir / "models"
        self.reports = []
        self._running = contextlib.ExitStack()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, failure, *_):
        self.stop()
        if failure:
            print(self.device, *self.reports[-3:], sep="\n")

    def start(self, idle_s=0.01):
        will = Message(TOPICS.kiosk(self.device, "status"), Status(state="offline").encode(), retained=True)
        self.client = MqttClient(self.settings, self.device, will)
        self.client.publish_retained(will.topic, Status(state="online").encode())
        self.updater = self._running.enter_context(Updater(self.settings, _Tapped(self), self.device))
        self.started_on = self.serving
        self._running.enter_context(self.client)
        stopping = threading.Event()
        threading.Thread(target=self._idle, args=(stopping, idle_s), daemon=True).start()
        self._running.callback(stopping.set)

    def stop(self):
        if self.client.connected:
            with contextlib.suppress(Exception):
                self.client.publish_retained(
                    TOPICS.kiosk(self.device, "status"), Status(state="stopped").encode()
                ).result(5)
        self._running.close()
        self.reports = [*self.reports, None]

    def vanish(self):
        """The broker sends the will."""
        self.client.__exit__(ConnectionError)
        self._running.close()

    def restart(self, **settings):
        self.stop()
        self.settings = self.settings.model_copy(update=settings)
        self.start()

    @property
    def serving(self):
        return self.updater.predictor and self.updater.predictor.card.name

    def wait(self, **fields):
        """The latest report, once it has these values."""

        def matching():
            report = self.reports and self.reports[-1]
            return report and all(getattr(report, key) == value for key, value in fields.items()) and report

        return wait_for(matching)

    def wait_heard(self):
        """Until the broker has this kiosk's reports."""
        self.wait()
        self.client.wait_connected(30)
        self.client.publish(TOPICS.kiosk(self.device, "doctor"), b"").result(30)

    def wait_ignored(self):
        return wait_for(lambda: self.reports and self.reports[-1] and self.reports[-1].ignored)[0]

    def _idle(self, stopping, idle_s):
        while not stopping.wait(idle_s):
            if not self.in_visit:
                self.updater.between_visits()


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
        model_id = Release.of(model, 0).id
        for number, chunk in enumerate(split_chunks(model)):
            if numbers is None or number in numbers:
                self.retain(TOPICS.chunk(model_id, number), chunk)

    def retain(self, topic, payload):
        self.client.publish(topic, payload, retain=True)

    def send(self, model, topic=GROUP, **fields):
        if model:
            self.upload(model)
        self.retain(topic, payload := self.signed(model, topic, **fields))
        return payload
