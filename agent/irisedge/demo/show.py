"""Runs the real agent against the embedded broker, and prints what a subscriber receives."""

import tempfile
import threading
from pathlib import Path

from irisedge.commands.console import printable, tell
from irisedge.demo.broker import embedded_broker
from irisedge.mqtt.link import Link, Message
from irisedge.service.agent import run_agent
from irisedge.settings import Settings

PATIENCE_S = 10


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
        settings = Settings(
            broker=url,
            mqtt_version="3.1.1",
            source=source,
            model=model,
            device_id="demo",
            state_dir=Path(folder),
        )
        with Link(settings, "demo-subscriber") as subscriber:
            subscribed = subscriber.subscribe(f"{settings.prefix}/#", print_message)
            subscriber.wait_connected(PATIENCE_S)
            subscribed.wait(PATIENCE_S)
            tell(f"Broker at {url}. Each line is a topic and its message, as a subscriber receives them.")
            run_agent(settings, stop=stop)
            agent_stopped.wait(2)
    return shown
