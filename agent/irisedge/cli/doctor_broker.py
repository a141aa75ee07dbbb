"""`doctor`'s checks of the broker, made with the kiosk's credentials and a client id of their own."""

import contextlib
import secrets
import time
from collections.abc import Callable, Iterator

from pydantic import BaseModel, ValidationError

from irisedge.cli.finding import CheckError, CheckWarning, Finding, run_check
from irisedge.core.errors import IrisEdgeError, describe
from irisedge.delivery.client import Message, MqttClient, Offline, Refused
from irisedge.delivery.messages import OutboxHealth
from irisedge.delivery.probe import would_accept
from irisedge.delivery.topics import ANY
from irisedge.service.requests import NAMES
from irisedge.service.state import read_state
from irisedge.settings import Settings
from irisedge.updates.messages import PART_BYTES
from irisedge.updates.store import Store
from irisedge.updates.topics import FleetTopics

TIMEOUT_S = 5
SLOW_LINE_S = 30  # for a part of a model
MESSAGE_PROBE_BYTES = 1024  # more than any prediction
PART_PROBE_BYTES = PART_BYTES + 100  # a part's topic is longer than the probe's
CONNECTION_FIX = "Check the broker's URL, the network, tls_ca and this kiosk's credentials."


class _HealthOfOutbox(BaseModel):
    outbox: OutboxHealth


def check_broker(settings: Settings, is_agent_running: bool, publish_probe: bool) -> Iterator[Finding]:
    """Stops at the first finding if no message gets through at all."""
    try:
        checks = _BrokerChecks(settings, is_agent_running, publish_probe)
    except (IrisEdgeError, OSError) as error:
        yield Finding("broker", False, describe(error), CONNECTION_FIX)
        return
    with checks.client:
        yield (first := run_check("broker", checks.round_trip, CONNECTION_FIX))
        if first.ok:
            yield run_check("publish", checks.publishing, CONNECTION_FIX)
            yield run_check("updates", checks.subscriptions, CONNECTION_FIX)
            yield run_check(
                "retain", checks.retained_messages, CONNECTION_FIX
            )  # last: it can cause a hang-up


class _BrokerChecks:
    def __init__(self, settings: Settings, is_agent_running: bool, publish_probe: bool) -> None:
        self._settings, self._is_agent_running, self._publish_probe = (
            settings,
            is_agent_running,
            publish_probe,
        )
        self._id, self._topics = f"doctor-{secrets.token_hex(8)}", FleetTopics(settings.prefix)
        state = read_state(settings.state_dir) if settings.state_dir.is_dir() else None
        self._device = settings.device_id or (state.device_id if state else self._id)
        self._heard: list[Message] = []
        self._scratch = self._own("doctor")
        self._acl_fix = f"Let this user read and write {self._own('#')} at the broker, up to 1 KB."
        self.client = MqttClient(settings, self._id)

    def round_trip(self) -> str:
        self.client.wait_connected(TIMEOUT_S)
        self._subscribe(self._scratch, self._acl_fix)
        started = time.monotonic()
        self._catch_up()
        return f"{self.client.address}: round trip in {1000 * (time.monotonic() - started):.0f} ms"

    def publishing(self) -> str:
        topic = self._own("counts" if self._settings.counts_only else "prediction")
        needs_echo = self._settings.mqtt_version != "5"
        if needs_echo:
            self._subscribe(topic, self._acl_fix)
        self._check_nothing_is_parked()
        is_writable = self._can_ask_without_delivery() and self._check_writing(topic)
        if self._publish_probe:
            self._publish(topic, b"", self._acl_fix, confirm=True)
        elif not is_writable or needs_echo:
            unproved = "may be written; MQTT 3.1.1 also needs to read it" if is_writable else "may be denied"
            raise CheckWarning(
                f"{topic} {unproved}, which only a real message would show",
                "If your subscribers skip an empty message, run doctor with --publish-probe to send one.",
            )
        return f"the broker accepts {topic}"

    def subscriptions(self) -> str:
        topics, fix = self._topics, f"Let this user read {self._topics.fleet('#')} at the broker."
        accepted = Store(self._settings.state_dir / "models").record.accepted
        state_topics = {topics.group(self._settings.group), topics.device(self._device), *accepted}
        self._subscribe(self._own(f"request/{ANY}"), self._acl_fix)
        for topic in [*sorted(state_topics), *topics.chunk_parts("0" * 64, 0, 1)]:
            self._subscribe(topic, fix)
        self._catch_up()
        if heard := sorted(state_topics & {message.topic for message in self._heard}):
            return f"desired state arrives on {', '.join(heard)}"
        if not self._settings.trusted_key:
            return "subscriptions are granted"
        if accepted:
            detail = f"the desired state that this kiosk once took no longer arrives on {', '.join(accepted)}"
            raise CheckError(detail, f"{fix} If the broker has lost it, push again.")
        raise CheckWarning(
            f"nothing arrives on {topics.group(self._settings.group)}: no push yet, or reading is denied",
            f"Nothing, before the first push. After it, let this user read {topics.fleet('#')}.",
        )

    def retained_messages(self) -> str:
        self._retain(
            MESSAGE_PROBE_BYTES, "Allow retained messages at the broker; status and updates need them."
        )
        try:
            self._retain(
                PART_PROBE_BYTES, "Let the broker take and retain messages of 64 KB, to carry models."
            )
        except CheckError as error:
            if self._settings.trusted_key:
                raise
            raise CheckWarning(f"{error}; this kiosk takes no updates yet", error.fix) from None
        return f"a message of {PART_PROBE_BYTES:,} bytes, as large as a part of a model, is retained"

    def _check_nothing_is_parked(self) -> None:
        if not self._is_agent_running:
            return
        self.client.subscribe(self._own("health"), self._heard.append).wait(TIMEOUT_S)
        self._catch_up()
        for message in [message for message in self._heard if message.topic == self._own("health")][-1:]:
            with contextlib.suppress(ValidationError):
                if parked := _HealthOfOutbox.model_validate_json(message.payload).outbox.parked:
                    detail = f"the running agent holds {parked} messages that the broker has not accepted"
                    raise CheckError(detail, self._acl_fix)

    def _can_ask_without_delivery(self) -> bool:
        if not self._would_accept(self._scratch):
            return False
        self._catch_up()
        return not any(message.topic == self._scratch and not message.payload for message in self._heard)

    def _check_writing(self, main_topic: str) -> bool:
        leaves = ["status", "health", "model", *(f"response/{name}" for name in NAMES)]
        verdicts = {topic: self._would_accept(topic) for topic in [main_topic, *map(self._own, leaves)]}
        if denied := [topic for topic, verdict in verdicts.items() if verdict is False]:
            raise CheckError(f"publish denied: {', '.join(denied)}", self._acl_fix)
        return bool(verdicts[main_topic])

    def _would_accept(self, topic: str) -> bool | None:
        return would_accept(self._settings, f"{self._id}-probe", topic, TIMEOUT_S)

    def _retain(self, size: int, fix: str) -> None:
        payload = secrets.token_hex(8).encode().ljust(size)
        self.client.unsubscribe(self._scratch)
        try:
            self._publish(self._scratch, payload, fix, retain=True)
            self._subscribe(self._scratch, fix)
            if not _wait_until(lambda: Message(self._scratch, payload, True) in self._as_sent(), SLOW_LINE_S):
                raise CheckError(f"a retained message of {size:,} bytes was not kept", fix)
        finally:
            with contextlib.suppress(IrisEdgeError, TimeoutError):
                self.client.publish(self._scratch, b"", retain=True).result(TIMEOUT_S)

    def _as_sent(self) -> list[Message]:
        return [Message(*message[:3]) for message in self._heard]

    def _catch_up(self) -> None:
        """A broker delivers in order, so our own message comes back after all that was due before it."""
        payload = secrets.token_hex(8).encode().ljust(MESSAGE_PROBE_BYTES)
        self._publish(self._scratch, payload, self._acl_fix)
        if not _wait_until(lambda: Message(self._scratch, payload) in self._as_sent(), TIMEOUT_S):
            raise CheckError(f"{self._scratch}: acknowledged, but never delivered", self._acl_fix)

    def _publish(
        self, topic: str, payload: bytes, fix: str, retain: bool = False, confirm: bool = False
    ) -> None:
        self.client.wait_connected(TIMEOUT_S)
        what = f"a {'retained ' * retain}message of {len(payload):,} bytes"
        try:
            self.client.publish(topic, payload, retain, confirm).result(SLOW_LINE_S)
        except Refused as error:
            raise CheckError(str(error), fix) from None
        except Offline:
            raise CheckError(f"{topic}: the broker hung up on {what}", fix) from None
        except TimeoutError:
            raise CheckError(f"{topic}: the broker did not acknowledge {what}", fix) from None

    def _subscribe(self, topic_filter: str, fix: str) -> None:
        if not self.client.subscribe(topic_filter, self._heard.append).wait(2 * TIMEOUT_S):
            raise CheckError(f"{topic_filter}: the broker did not answer the subscription", fix)
        if cause := self.client.denied_subscriptions.get(topic_filter):
            raise CheckError(cause, fix)

    def _own(self, leaf: str) -> str:
        return self._topics.kiosk(self._device, leaf)


def _wait_until(condition: Callable[[], bool], timeout_s: float) -> bool:
    deadline = time.monotonic() + timeout_s
    while not condition():
        if time.monotonic() >= deadline:
            return False
        time.sleep(0.002)
    return True
