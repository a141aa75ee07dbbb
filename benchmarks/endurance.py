"""The agent's resident memory over 500,000 frames and 50 pushed models.

Give other numbers of frames and models as the arguments. A full run takes several minutes.
"""

from real_parts import scratch  # isort: skip

import subprocess
import sys

import psutil

from irisedge.cli.bench import drawn_frame
from support.broker import Broker, Subscriber
from support.films import png
from support.models import write_model
from support.processes import irisedge

FRAMES, SWAPS = map(int, sys.argv[1:] or (500_000, 50))
# In a process of its own, which loads only what a kiosk does. Each line of input lets more frames through.
AGENT = """
import sys, cv2, numpy as np
from irisedge import Settings, read_image, run_agent
from irisedge.core.memory import use_one_heap
from irisedge.simulator import draw_empty_scene

broker, folder, batch = sys.argv[1:]
use_one_heap()  # as `irisedge run` does
cv2.setNumThreads(1)
eyes = [read_image(f"{folder}/{person}.png") for person in range(5)]
room = draw_empty_scene(np.random.default_rng(0))

def camera():
    for line in sys.stdin:
        for number in range(int(batch)):
            yield (eyes[number // 50 % 5] if number % 50 < 25 else room).copy()
        print(flush=True)

paths = {"state_dir": f"{folder}/state", "trusted_key": f"{folder}/release.pub"}
run_agent(Settings(broker=broker, model="starter", **paths), camera())
"""


def main():
    with (
        scratch() as folder,
        Broker(folder / "broker") as broker,
        Subscriber(broker, "irisedge/kiosks/#") as heard,
    ):
        irisedge("fleet", "keygen", "--out", folder / "release")
        for person in range(5):
            (folder / f"{person}.png").write_bytes(png(drawn_frame(seed=person)))
        command = [sys.executable, "-c", AGENT, broker.url, folder, str(FRAMES // SWAPS)]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as agent:
            heard.wait("model")
            print(f"{'Frames':>8}{'Swaps':>7}{'Visits':>8}{'MiB':>7}")
            for swap in range(1, SWAPS + 1):
                agent.stdin.write(b"\n")
                model = write_model(folder / f"model-{swap}.onnx")
                push = [
                    "fleet",
                    "push",
                    model,
                    "--key",
                    folder / "release.key",
                    "--group",
                    "default",
                    "--soak",
                    0,
                ]
                assert irisedge(*push, *broker.flags).returncode == 0
                agent.stdout.readline()
                if swap in (1, 5, SWAPS) or swap % 10 == 0:
                    megabytes = psutil.Process(agent.pid).memory_info().rss / 2**20
                    visits = len(heard.messages("prediction"))
                    print(f"{swap * FRAMES // SWAPS:8,}{swap:7}{visits:8,}{megabytes:7.1f}", flush=True)


if __name__ == "__main__":
    main()
