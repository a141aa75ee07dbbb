"""Follows the kiosks' retained reports and the inventory.

These come over a session that is not persistent. Otherwise, while the dashboard is away, health messages
would fill the broker's queue and push predictions out of it.
"""

import logging
import threading
import time

from irisedge.core.errors import IrisEdgeError
from irisedge.core.logs import ThrottledWarning
from irisedge.delivery.client import Message, MqttClient
from irisedge.delivery.topics import ANY, Topics
from irisedge_deploy.dashboard.kiosk_summary import KioskSummary, summarize_kiosk
from irisedge_deploy.inventory import index_topic, read_inventory
from irisedge_deploy.kiosks import Kiosk, KioskReports
from irisedge_deploy.status import collect_reports

RETRY_S = 1


class FleetFollower:
    """Reads on a thread of its own, since reading the inventory can block. Any thread may ask it."""

    def __init__(self, client: MqttClient, topics: Topics) -> None:
        self._client, self._topics = client, topics
        self._reports: KioskReports | None = None
        self._index = b""
        self._index_changed = threading.Event()
        self._connected_at = time.monotonic()
        client.on_connect(self._note_connection)
        threading.Thread(target=self._run, name="inventory", daemon=True).start()

    @property
    def is_loaded(self) -> bool:
        return self._reports is not None

    def kiosks(self) -> list[Kiosk]:
        return self._reports.kiosks() if self._reports else []

    def summaries(self) -> list[KioskSummary]:
        now = time.monotonic()
        return [
            summarize_kiosk(kiosk, now - max(kiosk.changed_at, self._connected_at)) for kiosk in self.kiosks()
        ]

    def _note_connection(self) -> None:
        self._connected_at = time.monotonic()

    def _note_index(self, message: Message) -> None:
        if message.topic == index_topic(self._topics) and message.payload != self._index:
            self._index = message.payload
            self._index_changed.set()

    def _run(self) -> None:
        warn = ThrottledWarning(logging.getLogger(__name__))
        while True:
            try:
                self._client.wait_connected(RETRY_S)
                self._index_changed.clear()
                if self._reports:
                    self._reports.inventory = read_inventory(self._client, self._topics)
                else:
                    self._reports = collect_reports(self._client, self._topics)
                    # By a wildcard, since each reading of the index ends its subscription to the exact topic.
                    self._client.subscribe(self._topics.fleet(f"{ANY}/index"), self._note_index)
                self._index_changed.wait()
            except IrisEdgeError as error:
                if self._client.connected:
                    warn(str(error))
                    time.sleep(RETRY_S)
