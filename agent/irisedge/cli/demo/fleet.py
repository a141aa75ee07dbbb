"""Three real agents with simulated cameras, and the dashboard that follows them."""

import itertools
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import entry_points
from pathlib import Path
from typing import NamedTuple

import numpy as np

from irisedge.cli.demo.broker import embedded_broker
from irisedge.cli.demo.settings import kiosk_settings
from irisedge.cli.main import GROUP
from irisedge.core.geometry import Circle
from irisedge.service.agent import run_agent
from irisedge.simulator import draw_eye, random_person
from irisedge.sources.capture import Capture

SIZE, IRIS = (320, 240), Circle(160, 125, 46)
FAULT_AFTER_VISITS = 10


class SimulatedKiosk(NamedTuple):
    device: str
    group: str
    visit_s: float  # from one visit to the next
    camera_turns: bool = False


KIOSKS = (
    SimulatedKiosk("lobby-1", "lobby", 1.5),
    SimulatedKiosk("lobby-2", "lobby", 0.8, camera_turns=True),
    SimulatedKiosk("side-door", "doors", 2.5),
)


def run_fleet(model: str, port: int) -> None:
    """Until a signal stops the dashboard. That is in the deploy package, which the agent may not import."""
    dashboard = entry_points(group=GROUP)["dashboard"].load()
    stop = threading.Event()
    with (
        embedded_broker() as url,
        tempfile.TemporaryDirectory(prefix="irisedge-demo-") as name,
        ThreadPoolExecutor(len(KIOSKS)) as pool,
    ):
        folder, agents = Path(name), []
        for seed, kiosk in enumerate(KIOSKS):
            settings = kiosk_settings(url, folder, kiosk.device, group=kiosk.group, model=model)
            agents.append(pool.submit(run_agent, settings, _captures(kiosk, seed), stop))
        try:
            dashboard(settings=settings, database=folder / "dashboard.sqlite", port=port)
        finally:
            stop.set()
        for agent in agents:
            agent.result()


def _captures(kiosk: SimulatedKiosk, seed: int) -> Iterator[Capture]:
    rng = np.random.default_rng(seed)
    for visit in itertools.count():
        time.sleep(kiosk.visit_s)
        frame, _ = draw_eye(random_person(rng), rng, size=SIZE, iris=IRIS)
        yield Capture(np.rot90(frame, 2) if kiosk.camera_turns and visit >= FAULT_AFTER_VISITS else frame)
