"""Puts the dashboard together. The calling thread stores messages, and waitress's threads serve pages."""

import logging
import socket
import threading
from pathlib import Path

from waitress.server import create_server

from irisedge.core.errors import IrisEdgeError
from irisedge.service.notify import Watchdog, notify
from irisedge.settings import BrokerSettings
from irisedge_deploy.dashboard.access import load_page_password
from irisedge_deploy.dashboard.app import create_app
from irisedge_deploy.dashboard.database import open_for_writing
from irisedge_deploy.dashboard.subscriber import FleetSubscriber

THREADS = 8


def run_dashboard(
    settings: BrokerSettings,
    database_path: Path,
    address: tuple[str, int],
    password_file: Path | None,
    stop: threading.Event,
) -> None:
    """Prints the page's URL, and runs until `stop` is set."""
    password = load_page_password(password_file, address[0])
    with open_for_writing(database_path) as database, FleetSubscriber(settings, database) as subscriber:
        listener = _listen(*address)
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # it warns of each request that waits
        app = create_app(database_path, subscriber, password)
        server = create_server(app, sockets=[listener], threads=THREADS, max_request_body_size=1024)
        subscriber.wait_subscribed()
        threading.Thread(target=server.run, name="web", daemon=True).start()
        host, port = listener.getsockname()[:2]
        print(f"http://{f'[{host}]' if ':' in host else host}:{port}/", flush=True)
        notify("READY=1")
        watchdog = Watchdog()
        while not stop.is_set():
            subscriber.step()
            watchdog.feed()


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise IrisEdgeError(f"cannot listen on {host}:{port}: {error.strerror}; try another --port") from None
