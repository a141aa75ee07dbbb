"""A watched folder with 100,000 old files: how soon a capture is answered, and what idling costs.

Give another count as the argument. It takes about two minutes.
"""

from real_parts import scratch  # isort: skip

import statistics
import sys
import time

import psutil

from irisedge.cli.bench import drawn_frame
from support.broker import Broker, Subscriber
from support.films import png
from support.kiosk import Kiosk
from support.processes import wait_for

CAPTURES = 10
IDLE_S = 30


def cpu_share(process, seconds):
    before = sum(process.cpu_times()[:2])
    time.sleep(seconds)
    return (sum(process.cpu_times()[:2]) - before) / seconds


def answer_times(heard, folder, label):
    """Seconds from a file's arrival to its prediction at a subscriber."""
    seconds = []
    for number in range(CAPTURES):
        request, image = f"{label}{number}", png(drawn_frame(seed=number))
        heard.publish("irisedge/kiosks/lobby/request/capture", {"id": request})
        time.sleep(0.3)
        (folder / f"{request}.png").write_bytes(image)
        written = time.monotonic()
        heard.wait("prediction", request=request)
        seconds.append(time.monotonic() - written)
    return f"median {statistics.median(seconds):.2f} s, longest {max(seconds):.2f} s"


def main():
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 100_000
    with (
        scratch() as root,
        Broker(root / "broker") as broker,
        Subscriber(broker, "irisedge/kiosks/#") as heard,
    ):
        (folder := root / "in").mkdir()
        for number in range(count):
            (folder / f"capture-{number:08}.png").touch()  # they are never opened
        with Kiosk(root, broker, source=folder, watch=True, triggered=True) as kiosk:
            heard.wait("health")
            agent = psutil.Process(kiosk.process.pid)
            print(f"Beside {count:,} old files")
            print(f"During the first scan:  {answer_times(heard, folder, 'early')}", flush=True)
            wait_for(lambda: cpu_share(agent, 2) < 0.02, timeout=600)
            print(f"After it:               {answer_times(heard, folder, 'late')}", flush=True)
            time.sleep(5)
            print(f"Idle:                   {100 * cpu_share(agent, IDLE_S):.2f}% of a core")
            print(f"Memory:                 {agent.memory_info().rss / 2**20:.1f} MiB")


if __name__ == "__main__":
    main()
