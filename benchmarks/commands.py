"""`--help`, the agent's start, `predict` and `run` on 1 to 10,000 files, and what a shadow model adds.

Give a smaller count as the argument, for a short run. A full one takes a few minutes.
"""

from real_parts import scratch  # isort: skip

import re
import resource
import socket
import statistics
import sys
import time
from pathlib import Path
from typing import NamedTuple

import cv2

from irisedge import Predictor
from irisedge.cli.bench import drawn_frame
from irisedge.vision.located import locate_eyes
from support.broker import Broker, Subscriber
from support.kiosk import Kiosk
from support.models import write_model
from support.processes import irisedge, wait_for

DIFFERENT_FILES = 10
SHADOW_FILES, SHADOW_ROUNDS = 1000, 5


class Case(NamedTuple):
    count: int
    size: tuple[int, int] = (640, 480)
    suffix: str = "png"
    colours: str = "grey"

    def __str__(self):
        return f"{self.count:,} of {self.size[0]}x{self.size[1]}, {self.colours} {self.suffix}"


CASES = [
    Case(1),
    Case(100),
    Case(10_000),
    Case(10_000, suffix="jpg"),
    Case(1000, (320, 240)),
    Case(100, (2592, 1944)),
    Case(100, (2592, 1944), "jpg", "colour"),
]


def write_captures(folder, case):
    folder.mkdir()
    paths = [folder / f"{number:05}.{case.suffix}" for number in range(case.count)]
    for number, path in enumerate(paths):
        if number < DIFFERENT_FILES:
            frame = drawn_frame(case.size, seed=number)
            cv2.imwrite(str(path), frame if case.colours == "grey" else cv2.merge([frame] * 3))
        else:
            path.hardlink_to(paths[number % DIFFERENT_FILES])
    return folder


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


def run_to_subscriber(folder, broker, captures, count, **flags):
    """Seconds by the wall clock, CPU seconds, and the kernel's mark of the peak resident MiB."""
    with Subscriber(broker, "irisedge/kiosks/+/prediction") as subscriber:
        started, cpu_before_s, peak_kib = time.perf_counter(), children_cpu_s(), 0
        with Kiosk(folder, broker, source=captures, **flags) as kiosk:
            while kiosk.process.poll() is None:
                if peak := re.search(
                    r"VmHWM:\s*(\d+)", Path(f"/proc/{kiosk.process.pid}/status").read_text()
                ):
                    peak_kib = int(peak[1])
                time.sleep(0.02)
        wait_for(lambda: len(subscriber.received) == count)
        return time.perf_counter() - started, children_cpu_s() - cpu_before_s, peak_kib / 1024


def children_cpu_s():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def crop_and_graph_ms(model):
    frames, times = [drawn_frame(seed=seed) for seed in range(DIFFERENT_FILES)], []
    for frame in frames * 20:
        located = locate_eyes(frame)
        assert located.views  # measuring is shared by all models, so it is done before the clock starts
        started = time.process_time()
        model.score(located)
        times.append(1000 * (time.process_time() - started))
    return statistics.mean(times)


def shadow_cost(folder, broker, count):
    """Two kiosks take turns on the same files. One has been pushed a copy of its model as a shadow."""
    irisedge("fleet", "keygen", "--out", folder / "release")
    model, homes = write_model(folder / "copy.onnx"), {name: folder / name for name in ("plain", "shadowed")}
    flags = {name: {"device_id": name, "trusted_key": folder / "release.pub"} for name in homes}
    for home in homes.values():
        home.mkdir()
    with (
        Subscriber(broker, "irisedge/kiosks/shadowed/model") as heard,
        Kiosk(homes["shadowed"], broker, source="/dev/v4l/by-id/absent", **flags["shadowed"]),
    ):
        heard.wait("model")
        push = ["push", model, "--shadow", "--key", folder / "release.key", "--device", "shadowed"]
        assert irisedge("fleet", *push, *broker.flags).returncode == 0
    captures, runs = write_captures(folder / "visits", Case(count)), {name: [] for name in homes}
    for _ in range(SHADOW_ROUNDS):
        for name, home in homes.items():
            runs[name].append(run_to_subscriber(home, broker, captures, count, **flags[name]))
    plain_ms, shadowed_ms = (1000 * statistics.median(run[1] for run in runs[name]) / count for name in homes)
    plain_mib, shadowed_mib = (max(run[2] for run in runs[name]) for name in homes)
    print(f"CPU ms a visit: {plain_ms:.2f}, and {shadowed_ms - plain_ms:.2f} more with a shadow model")
    print(f"  Its crop and graph alone: {crop_and_graph_ms(Predictor.load(model)):.2f}")
    print(f"  Peak MiB, with a trusted key: {plain_mib:.0f}, and {shadowed_mib:.0f} with the shadow")


def main():
    most = int(sys.argv[1]) if len(sys.argv) > 1 else sys.maxsize
    cv2.setNumThreads(1)
    print(f"irisedge --help: {statistics.median(seconds('--help') for _ in range(9)):.2f} s")
    with scratch() as folder, Broker(folder / "broker") as broker:
        print(f"Start to ready: {statistics.median(start_to_ready(folder, broker) for _ in range(9)):.2f} s")
        print(f"{'Drawn files':32}{'predict s':>10}{'run s':>8}{'run CPU s':>10}{'run MiB':>8}")
        for case in dict.fromkeys(case._replace(count=min(case.count, most)) for case in CASES):
            captures = write_captures(folder / str(case), case)
            predict_s = seconds("predict", captures, "--json")
            run_s, cpu_s, peak_mib = run_to_subscriber(folder, broker, captures, case.count)
            print(f"{case!s:32}{predict_s:10.2f}{run_s:8.2f}{cpu_s:10.2f}{peak_mib:8.0f}", flush=True)
        shadow_cost(folder, broker, min(SHADOW_FILES, most))


if __name__ == "__main__":
    main()
