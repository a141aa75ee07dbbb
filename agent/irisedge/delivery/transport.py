"""Setting paho's client up for a broker's address: TCP or WebSockets, TLS, and the password."""

import socket
from typing import Any

import paho.mqtt.client as paho
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from irisedge.core.limits import PACKET_BYTES
from irisedge.delivery.credentials import Credentials
from irisedge.settings import BrokerSettings

SESSION_EXPIRY_S = 30 * 86_400
SESSION_WINDOW = 2000  # messages that a persistent session may hold unacknowledged, and so store at once


class PahoClient(paho.Client):
    """For one connection. With `persistent`, the broker keeps the session, and acknowledging is manual."""

    def __init__(
        self, settings: BrokerSettings, credentials: Credentials, client_id: str, persistent: bool = False
    ) -> None:
        self.is_v5 = settings.mqtt_version == "5"
        self._settings, self._persistent = settings, persistent
        path = settings.address.websocket_path
        super().__init__(
            CallbackAPIVersion.VERSION2,
            client_id,
            clean_session=None if self.is_v5 else not persistent,
            protocol=paho.MQTTv5 if self.is_v5 else paho.MQTTv311,
            transport="websockets" if path else "tcp",
            reconnect_on_failure=False,
            manual_ack=persistent,
        )
        self.on_socket_open = _disable_nagle
        if path:
            self.ws_set_options(path)
        if credentials.username:
            self.username_pw_set(credentials.username, credentials.password)  # type: ignore[arg-type]
        if credentials.tls:
            self.tls_set_context(credentials.tls)

    def open(self) -> None:
        """Blocks for the name lookup and the handshakes, and sends CONNECT."""
        address = self._settings.address
        endpoint = address.host, address.port, self._settings.keepalive_s
        if not self.is_v5:
            self.connect(*endpoint)
            return
        properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
        properties.MaximumPacketSize = PACKET_BYTES  # paho would hold a packet of 256 MB whole
        if self._persistent:
            properties.SessionExpiryInterval = SESSION_EXPIRY_S
            properties.ReceiveMaximum = SESSION_WINDOW
        self.connect(*endpoint, clean_start=not self._persistent, properties=properties)

    def _sock_send(self, buf: bytes | bytearray) -> int:
        # paho's WebSocket returns 0 for a frame sent in part, and paho then drops the packet.
        if sent := super()._sock_send(buf):
            return sent
        raise BlockingIOError


def _disable_nagle(_client: object, _data: object, channel: Any) -> None:
    """Through a duplicate of the descriptor, since paho's WebSocket has no `setsockopt`."""
    with socket.socket(fileno=socket.dup(channel.fileno())) as duplicate:
        duplicate.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
