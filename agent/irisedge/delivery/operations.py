"""What a client asks of a broker, how that can fail, and the limits that the broker announces."""

from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from irisedge.core.errors import IrisEdgeError

PACKET_OVERHEAD = 10  # the most that a publish adds to its topic and payload


class Offline(IrisEdgeError):  # noqa: N818
    """The message may or may not have reached the broker."""


class Refused(IrisEdgeError):  # noqa: N818
    """The broker will not take this message or subscription."""


class Unconfirmed(Refused):
    """Acknowledged under MQTT 3.1.1, but not delivered back: the write or the read is denied."""


class Message(NamedTuple):
    """An MQTT message, sent or received."""

    topic: str
    payload: bytes
    retained: bool = False
    expires_in_s: int | None = None
    serial: int | None = None  # identifies a received message that awaits `MqttClient.acknowledge`


@dataclass(frozen=True)
class Operation:
    """`outcome` completes when the broker has answered."""

    topic: str
    outcome: Future[None] = field(default_factory=Future, compare=False, kw_only=True)

    @property
    def size(self) -> int:
        return len(self.topic.encode()) + PACKET_OVERHEAD


@dataclass(frozen=True)
class Publish(Operation):
    """With `needs_echo`, it succeeds only once the broker has also delivered it back."""

    payload: bytes
    retain: bool = False
    needs_echo: bool = False

    @property
    def size(self) -> int:
        return super().size + len(self.payload)


@dataclass(frozen=True)
class Subscribe(Operation):
    qos: int = 1


@dataclass(frozen=True)
class Unsubscribe(Operation):
    pass


@dataclass(frozen=True)
class BrokerLimits:
    """From an MQTT 5 CONNACK. A 3.1.1 broker announces nothing, and gets the protocol's defaults."""

    max_packet_bytes: int | None = None
    retain_available: bool = True
    max_qos: int = 2
    receive_maximum: int = 65_535
    wildcards_available: bool = True

    @classmethod
    def announced_in(cls, properties: object) -> Self:
        return cls(
            max_packet_bytes=getattr(properties, "MaximumPacketSize", cls.max_packet_bytes),
            retain_available=bool(getattr(properties, "RetainAvailable", cls.retain_available)),
            max_qos=getattr(properties, "MaximumQoS", cls.max_qos),
            receive_maximum=getattr(properties, "ReceiveMaximum", cls.receive_maximum),
            wildcards_available=bool(
                getattr(properties, "WildcardSubscriptionAvailable", cls.wildcards_available)
            ),
        )

    def max_payload_bytes(self, topic: str) -> int | None:
        """The largest payload that fits in a packet to `topic`, if the broker has announced a limit."""
        return self.max_packet_bytes and self.max_packet_bytes - Operation(topic).size

    def objection(self, operation: Operation) -> str | None:
        """Why the broker would hang up on `operation`."""
        if self.max_packet_bytes and operation.size > self.max_packet_bytes:
            return (
                f"oversize message of {operation.size} bytes; the broker's limit is {self.max_packet_bytes}"
            )
        if isinstance(operation, Publish) and self.max_qos < 1:
            return "the broker offers only QoS 0, so it would acknowledge nothing"
        if isinstance(operation, Publish) and operation.retain and not self.retain_available:
            return "the broker has retained messages turned off"
        if isinstance(operation, Subscribe) and not self.wildcards_available and {*"+#"} & {*operation.topic}:
            return "the broker takes no wildcard subscriptions"
        return None
