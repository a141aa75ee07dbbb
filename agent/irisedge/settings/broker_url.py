"""A broker's URL. No message here repeats the URL, which may hold a password."""

import ipaddress
from dataclasses import dataclass, field
from urllib.parse import quote, unquote, urlsplit

DEFAULT_PORTS = {"mqtt": 1883, "mqtts": 8883, "ws": 80, "wss": 443}
DEFAULT_WEBSOCKET_PATH = "/mqtt"


@dataclass(frozen=True)
class BrokerAddress:
    """A parsed broker URL. As text it leaves out the credentials and the path, which may hold a token."""

    scheme: str
    host: str
    port: int
    websocket_path: str | None = field(repr=False)
    username: str | None
    password: str | None = field(repr=False)

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{self.scheme}://{host}:{self.port}"

    @property
    def tls(self) -> bool:
        return self.scheme in ("mqtts", "wss")

    @property
    def is_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"


def parse_broker_url(url: str) -> BrokerAddress:
    expected = (
        "expected mqtts://HOST[:PORT] or wss://HOST[:PORT][/PATH], or mqtt:// or ws:// without TLS, "
        "with any password percent-encoded"
    )
    try:
        parts = urlsplit(url)
        port = parts.port
    except ValueError:
        raise ValueError(expected) from None
    is_websocket = parts.scheme in ("ws", "wss")
    path = (parts.path or DEFAULT_WEBSOCKET_PATH) + (f"?{parts.query}" if parts.query else "")
    # An "@" after the host is what a password with a bare "/" or "?" looks like.
    has_tail = parts.fragment or ("@" in path if is_websocket else parts.path.strip("/") or parts.query)
    if parts.scheme not in DEFAULT_PORTS or not parts.hostname or port == 0 or has_tail:
        raise ValueError(expected)
    return BrokerAddress(
        scheme=parts.scheme,
        host=parts.hostname,
        port=port or DEFAULT_PORTS[parts.scheme],
        websocket_path=quote(path, safe="/?&=%+:,;") if is_websocket else None,
        username=unquote(parts.username) if parts.username else None,
        password=unquote(parts.password) if parts.password else None,
    )
