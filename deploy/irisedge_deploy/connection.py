"""The operator's connection to the broker."""

import logging
import secrets
from collections.abc import Iterator
from contextlib import contextmanager

from irisedge.delivery.client import MqttClient
from irisedge.settings import BrokerSettings

BROKER_TIMEOUT_S = 10


@contextmanager
def connect(settings: BrokerSettings) -> Iterator[MqttClient]:
    # A fault that matters is raised; without a handler, logging would print each retry as well.
    logging.getLogger("irisedge").addHandler(logging.NullHandler())
    with MqttClient(settings, f"irisedge-fleet-{secrets.token_hex(4)}") as client:
        client.wait_connected(BROKER_TIMEOUT_S)
        yield client
