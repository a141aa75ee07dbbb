"""Thousands of kiosks in one thread, to load the fleet tool and the broker.

Each has its own TLS connection and account, verifies deployments with the agent's code, downloads and hashes
models in parts, and publishes the agent's reports. None stores or runs a model: it refuses the one that it is
told is bad, and takes any other.
"""

import hashlib
import selectors
import socket
import ssl
import time
from urllib.parse import urlsplit

import paho.mqtt.client as paho

from irisedge.delivery.messages import Health, OutboxHealth, Status, now
from irisedge.model.card import FORMAT
from irisedge.updates.desired import DesiredState
from irisedge.updates.keys import keyring, read_public_key
from irisedge.updates.messages import Cause, Fault
from irisedge.updates.status import PROTOCOL, ModelStatus, SettingsStatus
from support.fleet import GROUP, TOPICS

HEALTH_INTERVAL_S = 30
IDLE = Health(
    **dict.fromkeys(("uptime_s", "camera_fps", "processed_fps", "latency_ms", "visits", "undetermined"), 0),
    time=now(),
    agent="simulated",
    group="default",
    state="running",
    camera="ok",
    rejections={},
    outbox=OutboxHealth(depth=0, parked=0, dropped=0, corruptions=0, storage="ok"),
)


class SimulatedKiosk:
    def __init__(self, device, login, tls, keys, bad_model):
        self.device, self.offered = device, set()
        self._desired, self._bad_model = DesiredState(keys), bad_model
        self._active = self._fetching = self._reported = None
        self._parts = {}
        self.client = paho.Client(paho.CallbackAPIVersion.VERSION2, device, protocol=paho.MQTTv5)
        self.client.username_pw_set(device, login["password_file"].read_text().strip())
        self.client.tls_set_context(tls)
        self.client.on_message = lambda _client, _data, message: self._receive(message)
        self.client.on_publish = lambda *_: setattr(self, "is_heard", True)
        self.is_heard = False
        self.client.connect("localhost", urlsplit(login["broker"]).port, keepalive=600)
        self.client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.client.subscribe([(TOPICS.device(device), 1), (GROUP, 1)])
        self._publish("status", Status(state="online"))
        self.send_health()
        self._step()

    def send_health(self):
        self._publish("health", IDLE.model_copy(update={"time": now()}))

    def _receive(self, message):
        if "/models/" not in message.topic:
            self._desired = self._desired.after(message.topic, message.payload)
        elif message.topic in self._parts:
            self._parts[message.topic] = message.payload
            if not all(self._parts.values()):
                return
            self._hash.update(b"".join(self._parts.values()))
            self._request_chunk(self._chunk + 1)
        self._step()

    def _request_chunk(self, number):
        release = self._fetching
        if self._parts:
            self.client.unsubscribe(list(self._parts))
        self._chunk, self._parts = number, {}
        if number < len(release.chunks):
            self._parts = dict.fromkeys(TOPICS.chunk_parts(release.id, number, release.size), b"")
            self.client.subscribe([(topic, 1) for topic in self._parts])
        else:
            assert self._hash.hexdigest() == release.id

    def _step(self):
        assigned = self._desired.assignment(self.device, TOPICS.device(self.device), GROUP)
        release, settings = assigned.model, assigned.group_settings
        if release and release != self._fetching:
            self.offered.add(release.id)
            self._fetching, self._hash = release, hashlib.sha256()
            self._request_chunk(0)
        state, fault = "active", None
        if release and self._parts:
            state = "downloading"
        elif release and release.id == self._bad_model:
            state, fault = "refused", Fault(reason=Cause.WRONG_ANSWERS, detail="simulated")
        elif release:
            self._active = release.id
        report = ModelStatus(
            active=self._active,
            state=state,
            fault=fault,
            wanted=release and release.id,
            group="default",
            group_sequence=self._desired.sequence(GROUP),
            protocol=PROTOCOL,
            model_format=FORMAT,
            settings=SettingsStatus(values=settings.values, group_push=settings.push)
            if settings
            else SettingsStatus(),
        )
        if report != self._reported:
            self._reported = report
            self._publish("model", report)

    def _publish(self, leaf, message):
        self.client.publish(TOPICS.kiosk(self.device, leaf), message.encode(), qos=1, retain=True)


def serve_simulated(folder, logins, orders, bad_model):
    """Runs kiosks, and answers each model id with how many of them were ever given that model."""
    tls = ssl.create_default_context(cafile=folder / "ca.pem")
    keys = keyring([read_public_key(folder / "key.pub")])
    kiosks = [SimulatedKiosk(device, login, tls, keys, bad_model) for device, login in logins.items()]
    selector = selectors.DefaultSelector()
    selector.register(orders, selectors.EVENT_READ)
    for kiosk in kiosks:
        selector.register(kiosk.client.socket(), selectors.EVENT_READ, kiosk.client)
    is_ready, started, healths_sent = False, time.monotonic(), 0
    while True:
        for ready, _ in selector.select(0.1):
            if client := ready.data:
                while client.loop_read() == paho.MQTT_ERR_SUCCESS and client.socket().pending():
                    pass
                client.loop_write()
            else:
                model = orders.recv()
                orders.send(sum(model in kiosk.offered for kiosk in kiosks))
        while healths_sent < len(kiosks) * (time.monotonic() - started) / HEALTH_INTERVAL_S:
            kiosks[healths_sent % len(kiosks)].send_health()
            healths_sent += 1
        if not is_ready and (is_ready := all(kiosk.is_heard for kiosk in kiosks)):
            orders.send("ready")
