"""The real `irisedge dashboard` as a process, and the messages of made-up kiosks."""

import csv
import io
import subprocess
import uuid
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

from prometheus_client.parser import text_string_to_metric_families

from irisedge.delivery.messages import now
from support.processes import IRISEDGE, wait_for

MODEL = "a" * 64
RATES = {
    "female": {"right": 0.8, "wrong": 0.05, "people": 150},
    "male": {"right": 0.6, "wrong": 0.2, "people": 150},
    "own_sensor": False,
}


def fetch(url, **headers):
    """The status and the text."""
    try:
        with build_opener(ProxyHandler({})).open(Request(url, headers=headers), timeout=100) as response:
            return response.status, response.read().decode()
    except HTTPError as error:
        return error.code, error.read().decode()


class Dashboard:
    def __init__(self, folder, broker_flags, *flags):
        self.database = folder / "dashboard.sqlite"
        self.command = [
            *IRISEDGE,
            "dashboard",
            *broker_flags,
            "--database",
            self.database,
            "--port",
            "0",
            *flags,
        ]

    def __enter__(self):
        self.process = subprocess.Popen(self.command, stdout=subprocess.PIPE, text=True)
        self.url = self.process.stdout.readline().strip()
        return self

    def __exit__(self, *_):
        with self.process:
            self.process.kill()

    def get(self, path=""):
        status, text = fetch(self.url + path)
        assert status == 200, text
        return text

    def rows(self, query=""):
        return list(csv.reader(io.StringIO(self.get(f"counts.csv{query}"))))[1:]

    def totals(self, query=""):
        rows = self.rows(query)
        return [sum(int(row[column]) for row in rows) for column in (2, 3, 4)]

    def metric(self, name, **labels):
        """The sum of the samples that have these labels."""
        families = text_string_to_metric_families(self.get("metrics"))
        samples = [sample for family in families for sample in family.samples if sample.name == name]
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())

    def wait_live(self):
        wait_for(lambda: "\nirisedge_dashboard_live 1" in self.get("metrics"), pause=0.2)


def _stamp(device):
    return {"schema": 1, "id": str(uuid.uuid4()), "device": device, "boot": "b", "sequence": 1, "time": now()}


def prediction(device, sex="female", **changes):
    answer = {"sex": sex, "probability_female": 0.9, "reason": None, "frames": 5, "request": None}
    return _stamp(device) | answer | {"model": {"id": MODEL, "name": "lobby", "spectrum": "nir"}} | changes


def counts(device, female, male, undetermined, **changes):
    totals = {"interval_s": 900, "female": female, "male": male, "undetermined": undetermined}
    return _stamp(device) | totals | changes


def reports(group="default", state="online", health=(), model=()):
    """By leaf. Unless `health` and `model` add to them, they hold only what the first release sent."""
    outbox = {"depth": 0, "parked": 0, "dropped": 0, "corruptions": 0, "storage": "ok"}
    figures = dict.fromkeys(
        ("uptime_s", "camera_fps", "processed_fps", "latency_ms", "visits", "undetermined"), 0
    )
    usual = {"time": now(), "agent": "0.1.0", "group": group, "state": "running", "camera": "ok"}
    return {
        "status": {"state": state},
        "health": usual | figures | {"rejections": {}, "outbox": outbox} | dict(health),
        "model": {"active": MODEL, "name": "lobby", "state": "active", "group": group} | dict(model),
    }


def announce(subscriber, device, **details):
    for leaf, message in reports(**details).items():
        subscriber.publish(f"irisedge/kiosks/{device}/{leaf}", message, retain=True)


def send(subscriber, message):
    leaf = "prediction" if "sex" in message else "counts"
    subscriber.publish(f"irisedge/kiosks/{message['device']}/{leaf}", message)
