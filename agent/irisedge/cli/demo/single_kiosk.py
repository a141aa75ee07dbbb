"""Runs the real agent against the embedded broker, and prints what a subscriber receives."""

import json
import tempfile
import threading
from pathlib import Path

from irisedge.cli.commands.predict import summarize_answer
from irisedge.cli.console import print_json, print_stderr
from irisedge.cli.demo.broker import embedded_broker
from irisedge.cli.demo.settings import kiosk_settings
from irisedge.delivery.client import Message, MqttClient
from irisedge.delivery.topics import ANY, Topics
from irisedge.service.agent import run_agent

TIMEOUT_S = 10


def show_visits(source: str, model: str, visits: int, as_json: bool, stop: threading.Event) -> int:
    """Returns how many predictions were shown: `visits`, unless the source ends first."""
    shown = 0
    agent_stopped = threading.Event()

    def print_message(message: Message) -> None:
        nonlocal shown
        (device, kind), fields = topics.split_kiosk(message.topic), json.loads(message.payload)
        if kind == "prediction":
            if shown == visits:
                return
            shown += 1
            if shown == visits:
                stop.set()
        try:
            if as_json:
                print_json({"topic": message.topic, "device": device, "kind": kind, "message": fields})
            elif kind == "prediction":
                print(f"Visit {shown}: {summarize_answer(fields)}", flush=True)
        except BrokenPipeError:
            stop.set()
        if kind == "status" and fields["state"] == "stopped":
            agent_stopped.set()

    with embedded_broker() as url, tempfile.TemporaryDirectory(prefix="irisedge-demo-") as folder:
        settings = kiosk_settings(url, Path(folder), "demo", source=source, model=model)
        topics = Topics(settings.prefix)
        with MqttClient(settings, "demo-subscriber") as subscriber:
            subscribed = subscriber.subscribe(topics.kiosk(ANY, ANY), print_message)
            subscriber.wait_connected(TIMEOUT_S)
            subscribed.wait(TIMEOUT_S)
            print_stderr(f"The agent publishes to a broker at {url}. A subscriber receives:")
            run_agent(settings, stop=stop)
            agent_stopped.wait(2)
    return shown
