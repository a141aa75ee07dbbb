"""The dashboard with 5,000 kiosks and a year of totals: how long pages take, and how fast it stores messages.

Each kiosk has visits in --intervals of a day's 96 intervals; its group and the fleet have some in all.
"""

from real_parts import scratch  # isort: skip

import argparse
import json
import statistics
import time
from collections import deque

import psutil

from irisedge.delivery.client import MqttClient
from irisedge.settings import BrokerSettings
from irisedge_deploy.dashboard.database import open_for_reading, open_for_writing
from irisedge_deploy.dashboard.totals import ALL_TIME_S, DAY_S, INTERVAL_S, Level
from support.broker import Broker
from support.dashboard import MODEL, RATES, Dashboard, prediction, reports
from support.processes import wait_for

DAYS, GROUPS = 366, 50
PAGES = ("", "?period=month", "?period=year", "?period=year&group=group-7", "?period=year&device=kiosk-0007")


def fill(path, kiosks, intervals):
    """Writes the rows directly, since a year of messages would take a day. Every interval has five visits."""
    today = int(time.time()) // DAY_S * DAY_S
    with open_for_writing(path) as database, database:
        database.execute("INSERT INTO models VALUES (1, ?, ?)", (MODEL, json.dumps(RATES)))
        database.executemany("INSERT INTO kiosks VALUES (?, ?, ?)", [(*kiosk, MODEL) for kiosk in kiosks])
        database.execute("CREATE TEMP TABLE one_day (span, level, start, name, busy)")
        rows = {}
        for number, (device, group) in enumerate(kiosks):
            for slot in range(intervals):
                start = (number // GROUPS + slot * 96 // intervals) % 96 * INTERVAL_S
                for owner in ((Level.FLEET, ""), (Level.GROUP, group), (Level.KIOSK, device)):
                    for key in ((INTERVAL_S, owner[0], start, owner[1]), (DAY_S, owner[0], 0, owner[1])):
                        rows[key] = rows.get(key, 0) + 1
        database.executemany(
            "INSERT INTO one_day VALUES (?, ?, ?, ?, ?)", [(*key, rows[key]) for key in sorted(rows)]
        )
        copy = (
            "INSERT INTO totals SELECT {}, level, start + ?, name, 1, 2 * {n}, 2 * {n}, {n} FROM one_day {}"
        )
        for day in range(today - DAYS * DAY_S, today, DAY_S):
            database.execute(copy.format("span", "", n="busy"), (day,))
        database.execute(copy.format(ALL_TIME_S, f"WHERE span = {DAY_S}", n=f"{DAYS} * busy"), (0,))
    print(f"{len(kiosks):,} kiosks, {DAYS * len(rows):,} rows, {path.stat().st_size / 2**20:,.0f} MiB")


def publish_all(broker, messages, retain=False):
    with MqttClient(BrokerSettings(**broker.settings), "kiosks") as client:
        client.wait_connected(30)
        pending = deque()
        for topic, message in messages:
            pending.append(client.publish(f"irisedge/kiosks/{topic}", json.dumps(message).encode(), retain))
            if len(pending) > 1000:
                pending.popleft().result()
        pending[-1].result()


def time_pages(dashboard):
    zone = "tz=Asia/Kathmandu"  # whose days share no end with the stored UTC days
    for path in [*(f"{page}{'&' if page else '?'}{zone}" for page in PAGES), "metrics"]:
        seconds = []
        for _ in range(5):
            started = time.perf_counter()
            dashboard.get(path)
            seconds.append(time.perf_counter() - started)
        print(
            f"/{path}: median {1000 * statistics.median(seconds):.0f} ms, worst {1000 * max(seconds):.0f} ms"
        )


def time_intake(dashboard, broker, kiosks, count):
    """The dashboard is suspended while the messages are published, so that the two do not compete."""
    process = psutil.Process(dashboard.process.pid)
    devices = [kiosks[number * 7919 % len(kiosks)][0] for number in range(count)]
    process.suspend()
    publish_all(broker, ((f"{device}/prediction", prediction(device)) for device in devices))
    started, cpu_before_s = time.perf_counter(), sum(process.cpu_times()[:2])
    process.resume()
    with open_for_reading(dashboard.database) as database:
        wait_for(lambda: database.execute("SELECT count(*) FROM seen").fetchone() == (count,), 600, 0.2)
    seconds, cpu_s = time.perf_counter() - started, sum(process.cpu_times()[:2]) - cpu_before_s
    print(f"{count:,} predictions: {count / seconds:,.0f} a second")
    print(f"  {1e6 * cpu_s / count:.0f} µs of CPU each; memory {process.memory_info().rss / 2**20:.0f} MiB")
    print(f"  In the CSV: {dashboard.totals('?period=today')[0]:,}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kiosks", type=int, default=5000)
    parser.add_argument("--intervals", type=int, default=8, choices=range(1, 97), metavar="1..96")
    parser.add_argument("--messages", type=int, default=60_000)
    options = parser.parse_args()
    kiosks = [(f"kiosk-{number:04}", f"group-{number % GROUPS}") for number in range(options.kiosks)]
    with scratch() as folder, Broker(folder / "broker") as broker:
        fill(folder / "dashboard.sqlite", kiosks, options.intervals)
        retained = (
            (f"{device}/{leaf}", message)
            for device, group in kiosks
            for leaf, message in reports(group, model={"answer_rates": RATES}).items()
        )
        publish_all(broker, retained, retain=True)
        with Dashboard(folder, broker.flags, "--keepalive-s", "600") as dashboard:
            dashboard.wait_live()
            time_pages(dashboard)
            time_intake(dashboard, broker, kiosks, options.messages)
