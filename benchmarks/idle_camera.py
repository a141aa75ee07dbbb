"""The share of a core that the agent takes to watch an empty scene through a 640x480 camera at 30 fps.

Give --released to measure the first release beside it. It takes about a minute.
"""

from real_parts import scratch  # isort: skip

import contextlib
import sys
import time

import numpy as np
import psutil

from irisedge.simulator import draw_empty_scene
from support.broker import Broker, Subscriber
from support.films import StreamCamera
from support.kiosk import Kiosk
from support.released import ReleasedCheckout
from support.rtsp import RtspCamera

MEASURED_S = 12


def measure(folder, url, env):
    """Percent of a core, frames read a second, and MiB."""
    folder.mkdir()
    with (
        Broker(folder / "broker") as broker,
        Subscriber(broker, "irisedge/kiosks/#") as heard,
        Kiosk(folder, broker, env=env, source=url, health_interval_s=MEASURED_S / 3) as kiosk,
    ):
        heard.wait("health", camera="ok", timeout=60)
        agent = psutil.Process(kiosk.process.pid)
        before = sum(agent.cpu_times()[:2])
        time.sleep(MEASURED_S)
        share = (sum(agent.cpu_times()[:2]) - before) / MEASURED_S
        return 100 * share, heard.messages("health")[-1]["camera_fps"], agent.memory_info().rss / 2**20


def main():
    room = draw_empty_scene(np.random.default_rng(0), (640, 480))
    with scratch() as folder:
        versions = {"now": None}
        if "--released" in sys.argv:
            versions["released"] = ReleasedCheckout(folder / "released").env
        cameras = {
            "MJPEG over HTTP": lambda: StreamCamera(room),
            "H.264 over RTSP": lambda: RtspCamera(folder, room),
        }
        print(f"{'Camera':<18}{'Version':<10}{'CPU %':>6}{'fps':>6}{'MiB':>7}")
        for name, start in cameras.items():
            with contextlib.ExitStack() as running:
                camera = running.enter_context(start())
                for version, env in versions.items():
                    cpu, fps, megabytes = measure(folder / f"{name} {version}", camera.url, env)
                    print(f"{name:<18}{version:<10}{cpu:6.1f}{fps:6.1f}{megabytes:7.1f}", flush=True)


if __name__ == "__main__":
    main()
