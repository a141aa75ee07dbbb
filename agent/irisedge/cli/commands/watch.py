import contextlib
import queue
import secrets
import time
from typing import TYPE_CHECKING

from irisedge.cli.console import AsJson, print_json
from irisedge.cli.process import stop_on_signals

if TYPE_CHECKING:
    from collections.abc import Iterator

    from irisedge.delivery.client import Message
    from irisedge.settings import BrokerSettings

REDRAW_S = 0.25
CONNECT_S = 10
BACKLOG = 10_000  # messages, past which the broker is made to wait for a slow pipe


def watch(settings: BrokerSettings, as_json: AsJson = False) -> None:
    """Show the kiosks and their predictions, live."""
    from rich.console import Console
    from rich.live import Live

    from irisedge.cli.monitor import KINDS, Monitor, parse
    from irisedge.delivery.client import MqttClient
    from irisedge.delivery.topics import ANY, Topics

    stop, topics, monitor, console = stop_on_signals(), Topics(settings.prefix), Monitor(), Console()
    inbox: queue.Queue[Message] = queue.Queue(BACKLOG)
    with contextlib.ExitStack() as parts:
        client = MqttClient(settings, f"watch-{secrets.token_hex(6)}")
        for kind in KINDS:
            client.subscribe(topics.kiosk(ANY, kind), inbox.put)
        parts.enter_context(client).wait_connected(CONNECT_S)
        screen = None if as_json else parts.enter_context(Live(console=console, auto_refresh=False))
        while not stop.is_set():
            for message in _arrivals(inbox, REDRAW_S):
                device, kind = topics.split_kiosk(message.topic)
                fields = parse(message.payload)
                if fields is not None and monitor.note(device, kind, fields) and as_json:
                    print_json({"topic": message.topic, "device": device, "kind": kind, "message": fields})
            if screen:
                title = f"{client.address}{'' if client.connected else ' (disconnected)'}"
                screen.update(monitor.render(title, console.height), refresh=True)


def _arrivals(inbox: queue.Queue[Message], seconds: float) -> Iterator[Message]:
    deadline = time.monotonic() + seconds
    with contextlib.suppress(queue.Empty):
        while (left_s := deadline - time.monotonic()) > 0:
            yield inbox.get(timeout=left_s)
