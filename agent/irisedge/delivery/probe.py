"""Asks a broker whether it would accept a publish, without completing the publish.

An MQTT 5 broker gives its verdict on a QoS 2 message in PUBREC. Some, such as Mosquitto, deliver it
only after PUBREL, which is never sent here. Others deliver it at once, so try a harmless topic first.
"""

import contextlib
import time

from paho.mqtt.enums import MQTTErrorCode

from irisedge.delivery.credentials import load_credentials
from irisedge.delivery.transport import PahoClient
from irisedge.settings import BrokerSettings

VERDICTS = {0x00: True, 0x10: True, 0x87: False}  # success, no matching subscribers, not authorized


class _UnreleasingClient(PahoClient):
    reason_code: int | None = None

    def _handle_pubrec(self) -> MQTTErrorCode:
        self.reason_code = int.from_bytes(self._in_packet["packet"][2:3])  # left out, it is 0
        return MQTTErrorCode.MQTT_ERR_SUCCESS


def would_accept(settings: BrokerSettings, client_id: str, topic: str, timeout_s: float) -> bool | None:
    """None if the broker does not say, as one without MQTT 5 or QoS 2."""
    settings = settings.model_copy(update={"mqtt_version": "5"})
    client = _UnreleasingClient(settings, load_credentials(settings), client_id)

    def publish(*_: object) -> None:
        client.publish(topic, b"", qos=2)

    client.on_connect = publish
    deadline = time.monotonic() + timeout_s
    with contextlib.suppress(OSError, ValueError):
        client.open()
        while client.reason_code is None and time.monotonic() < deadline and not client.loop(0.1):
            pass
        client.disconnect()
    return None if client.reason_code is None else VERDICTS.get(client.reason_code)
