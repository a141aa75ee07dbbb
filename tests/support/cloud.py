"""Mosquitto held to the documented limits of two cloud brokers. Neither is the real service."""

import contextlib

from support.broker import Broker
from support.relay import RuledRelay

KB = 1024
CLOUDS = {
    "aws": (f"max_packet_size {128 * KB}\nmax_qos 1", {"wildcards_get_retained": False}),
    "azure": (f"max_packet_size {512 * KB}\nmax_qos 1", {"max_retained_bytes": 64 * KB}),
}


@contextlib.contextmanager
def cloud_broker(folder, name, config=""):
    """Use it as a `Broker`. Its `behind` is the Mosquitto itself, where the relay's rules do not apply."""
    limits, rules = CLOUDS[name]
    with Broker(folder, f"{limits}\n{config}") as broker, RuledRelay(broker, **rules) as relay:
        relay.behind = broker
        yield relay
