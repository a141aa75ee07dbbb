"""From the deciding frame to a subscriber, and the draining of a day's backlog while visits go on.

Give a number of visits and a backlog as the arguments, for a short run.
"""

from real_parts import scratch  # isort: skip

import bisect
import json
import math
import sys
import time

import cv2
import numpy as np
import psutil

from irisedge import Settings, run_agent
from irisedge.cli.bench import drawn_frame
from irisedge.delivery.outbox import Outbox
from irisedge.service.state import OUTBOX_FILE
from support.broker import Broker, Subscriber
from support.films import empty, write_captures
from support.kiosk import Kiosk
from support.processes import wait_for

VISITS, BACKLOG = map(int, sys.argv[1:] or (500, 100_000))


def latency(folder, broker):
    """The deciding frame is the last that was handed over before the message's `time`."""
    cv2.setNumThreads(1)
    eye, room, handed = drawn_frame(), cv2.resize(empty(), (640, 480)), []

    def camera():
        for number, frame in enumerate(([eye] * 5 + [room] * 5) * VISITS):
            time.sleep(0.01)
            handed.append((time.time(), time.monotonic()))
            yield frame, number / 5

    with Subscriber(broker, "irisedge/kiosks/+/prediction") as subscriber:
        run_agent(Settings(**broker.settings, model="starter", state_dir=folder / "latency"), camera())
        wait_for(lambda: len(subscriber.received) == VISITS)
    delays_ms = []
    for message in subscriber.received:
        recorded = np.datetime64(json.loads(message.payload)["time"][:-1]).astype(float) / 1000
        _, handed_at = handed[bisect.bisect(handed, (recorded + 0.001,)) - 1]
        delays_ms.append(1000 * (message.timestamp - handed_at))
    median, worst = np.percentile(delays_ms, [50, 99])
    print(f"Deciding frame to subscriber, {VISITS} visits: median {median:.1f} ms, 99% {worst:.1f} ms")
    return subscriber.received[0].payload


def backlog(folder, broker, payload):
    (folder / "state").mkdir()
    with Outbox(folder / "state" / OUTBOX_FILE, BACKLOG, math.inf) as outbox:
        for _ in range(BACKLOG):
            outbox.record(("prediction", payload))
    captures, live, memory = write_captures(folder / "in", 0), 0, []
    with (
        Subscriber(broker, "irisedge/kiosks/+/prediction", qos=0) as subscriber,
        Kiosk(folder, broker, source=captures, watch=True, delete_after=True) as kiosk,
    ):
        wait_for(lambda: subscriber.received)
        while len(subscriber.received) < BACKLOG:
            write_captures(captures, 1, first=live)
            live += 1
            time.sleep(0.2)
            memory.append(psutil.Process(kiosk.process.pid).memory_info().rss / 2**20)
        waiting = len(list(captures.iterdir()))
        wait_for(lambda: len(subscriber.received) == BACKLOG + live)
    took_s = subscriber.received[BACKLOG - 1].timestamp - subscriber.received[0].timestamp
    print(f"Backlog of {BACKLOG:,}: {BACKLOG / took_s:,.0f} a second")
    print(
        f"  Memory after a tenth of it: {memory[len(memory) // 10]:.0f} MiB; at most: {max(memory):.0f} MiB"
    )
    print(f"  Live visits recorded meanwhile: {live - waiting} of {live}; all delivered after it")


if __name__ == "__main__":
    with scratch() as folder, Broker(folder / "broker") as broker:
        backlog(folder, broker, latency(folder, broker))
