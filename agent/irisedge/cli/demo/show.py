"""Runs the real agent against the embedded broker, and prints what a subscriber receives."""

import tempfile
import threading
from pathlib import Path

from pydantic_settings import SettingsConfigDict

from irisedge.cli.console import print_stderr
from irisedge.cli.demo.broker import embedded_broker
from irisedge.core.text import printable
from irisedge.delivery.client import Message, MqttClient
from irisedge.service.agent import run_agent
from irisedge.settings import Settings

TIMEOUT_S = 10


class DemoSettings(Settings):
    """A kiosk's `IRISEDGE_*` variables must not reach the demo."""

    model_config = SettingsConfigDict(env_prefix="IRISEDGE_DEMO_")


def show(source: str, model: str, visits: int, stop: threading.Event) -> int:
    """Returns how many predictions were shown: `visits`, unless the source ends first."""
    shown = 0
    agent_stopped = threading.Event()

    def print_message(message: Message) -> None:
        nonlocal shown
        if message.topic.endswith("/prediction"):
            if shown == visits:
                return
            shown += 1
            if shown == visits:
                stop.set()
        try:
            print(printable(f"{message.topic} {message.payload.decode(errors='replace')}"), flush=True)
        except BrokenPipeError:
            stop.set()
        if message.topic.endswith("/status") and b"stopped" in message.payload:
            agent_stopped.set()

    with embedded_broker() as url, tempfile.TemporaryDirectory(prefix="irisedge-demo-") as folder:
        settings = DemoSettings(
            broker=url,
            mqtt_version="3.1.1",
            source=source,
            model=model,
            device_id="demo",
            state_dir=Path(folder),
        )
        with MqttClient(settings, "demo-subscriber") as subscriber:
            subscribed = subscriber.subscribe(f"{settings.prefix}/#", print_message)
            subscriber.wait_connected(TIMEOUT_S)
            subscribed.wait(TIMEOUT_S)
            print_stderr(f"Broker at {url}. Each line is a topic and its message.")
            run_agent(settings, stop=stop)
            agent_stopped.wait(2)
    return shown
