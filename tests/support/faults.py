"""A seeded run of visits through a real agent and a real broker, while things break."""

import random
import time
from collections import Counter, defaultdict
from dataclasses import dataclass

from support.broker import Broker, Subscriber
from support.films import eye, png
from support.kiosk import Kiosk
from support.processes import wait_for
from support.relay import Relay

FAULTS = ("broker killed", "broker frozen", "broker wiped", "connection cut", "agent killed", "camera lost")


@dataclass
class Outcome:
    faults: Counter
    lost: set
    under_two_ids: set
    repeats: int
    in_order: bool


def fault_run(folder, visits, faults, seed):
    """Each capture's number comes back in `request`, which shows a lost one and one that got two ids."""
    rng = random.Random(seed)
    plan = [FAULTS[number % len(FAULTS)] for number in range(faults)]
    rng.shuffle(plan)
    camera = folder / "camera"
    camera.mkdir()
    images = [png(eye(person)) for person in range(3)]
    # At QoS 0 the broker hands a message on before acknowledging it, so its own death loses none.
    with (
        Broker(folder / "broker", f"persistence true\npersistence_location {folder}/broker/") as broker,
        Subscriber(broker, "irisedge/kiosks/lobby/prediction", qos=0) as subscriber,
        Relay(broker) as relay,
        Kiosk(
            folder,
            relay,
            source=camera,
            watch=True,
            delete_after=True,
            pair_pattern=r"(?P<request>\d+)",
            keepalive_s=1,
        ) as kiosk,
    ):
        for round_number, fault in enumerate(plan):
            numbers = range(visits * round_number // faults, visits * (round_number + 1) // faults)
            for number in numbers:
                (camera / f"{number:06}.png").write_bytes(images[number % 3])
            # Strike while this round's captures are being taken and sent.
            struck = camera / f"{rng.choice(numbers[: len(numbers) // 2 + 1]):06}.png"
            wait_for(lambda struck=struck: not struck.exists(), 120, pause=0.001)
            _inject(fault, rng, broker, subscriber, relay, kiosk, camera)
            heard = len(subscriber.received)
            wait_for(lambda heard=heard, last=numbers[-1]: _has_resumed(subscriber, heard, last), 120)
        wait_for(lambda: not any(camera.iterdir()), 120)
        wait_for(lambda: _has_resumed(subscriber, visits * 10, visits - 1), 120)
        assert kiosk.stop() == 0
        messages = subscriber.messages("prediction")

    ids = defaultdict(set)
    for message in messages:
        ids[int(message["request"])].add(message["id"])
    return Outcome(
        faults=Counter(plan),
        lost=set(range(visits)) - set(ids),
        under_two_ids={number for number, seen in ids.items() if len(seen) > 1},
        repeats=len(messages) - len(ids),
        in_order=list(ids) == sorted(ids),
    )


def _has_resumed(subscriber, heard, last):
    newest = subscriber.received[-200:]
    return len(subscriber.received) > heard or any(
        b'"request":"%06d"' % last in got.payload for got in newest
    )


def _inject(fault, rng, broker, subscriber, relay, kiosk, camera):
    if fault in ("broker killed", "broker wiped"):
        # A broker keeps nothing for a subscriber that it has forgotten, so that one must be back first.
        relay.is_open = False
        broker.kill()
        wait_for(lambda: not subscriber.subscribed.is_set())
        broker.wipe() if fault == "broker wiped" else broker.start()
        assert subscriber.subscribed.wait(30)
        relay.is_open = True
    elif fault == "broker frozen":
        broker.freeze()
        time.sleep(rng.uniform(0.5, 3))
        broker.thaw()
    elif fault == "connection cut":
        relay.cut()
    elif fault == "agent killed":
        kiosk.kill()
        kiosk.start()
    else:
        away = camera.rename(camera.with_name("away"))
        time.sleep(rng.uniform(0.2, 1))
        away.rename(camera)
