"""By the wall clock: `--help`, the agent's start, and `predict` and `run` on 1 to 10,000 files."""

from real_parts import scratch  # isort: skip

import socket
import statistics
import time

import psutil

from irisedge.cli.bench import drawn_frame
from support.broker import Broker, Subscriber
from support.films import png
from support.kiosk import Kiosk
from support.processes import irisedge, wait_for


def seconds(*arguments):
    started = time.perf_counter()
    assert irisedge(*arguments).returncode == 0
    return time.perf_counter() - started


def start_to_ready(folder, broker):
    address = folder / "notify"
    address.unlink(missing_ok=True)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(address))
        started = time.perf_counter()
        with Kiosk(folder, broker, {"NOTIFY_SOCKET": str(address)}, source="/dev/v4l/by-id/absent"):
            assert systemd.recv(99) == b"READY=1"
            return time.perf_counter() - started


def run_to_subscriber(folder, broker, captures, count):
    with Subscriber(broker, "irisedge/kiosks/+/prediction") as subscriber:
        started, peak = time.perf_counter(), 0
        with Kiosk(folder, broker, source=captures) as kiosk:
            while kiosk.process.poll() is None:
                peak = max(peak, psutil.Process(kiosk.process.pid).memory_info().rss)
                time.sleep(0.02)
        wait_for(lambda: len(subscriber.received) == count)
        return time.perf_counter() - started, peak / 2**20


def main():
    print(f"irisedge --help: {statistics.median(seconds('--help') for _ in range(9)):.2f} s")
    with scratch() as folder, Broker(folder / "broker") as broker:
        print(f"Start to ready: {statistics.median(start_to_ready(folder, broker) for _ in range(9)):.2f} s")
        print(f"{'PNG files':20}{'predict s':>10}{'run s':>8}{'run MiB':>8}")
        cases = [
            ((640, 480), 1),
            ((640, 480), 100),
            ((640, 480), 10_000),
            ((320, 240), 1000),
            ((2592, 1944), 100),
        ]
        for size, count in cases:
            name = f"{count:,} of {size[0]}x{size[1]}"
            captures = folder / name
            captures.mkdir()
            for number in range(count):
                path = captures / f"{number:05}.png"
                if number < 10:
                    path.write_bytes(png(drawn_frame(size, seed=number)))
                else:
                    path.hardlink_to(captures / f"{number % 10:05}.png")
            predict_s = seconds("predict", captures, "--json")
            run_s, megabytes = run_to_subscriber(folder, broker, captures, count)
            print(f"{name:20}{predict_s:10.2f}{run_s:8.2f}{megabytes:8.0f}")


if __name__ == "__main__":
    main()
