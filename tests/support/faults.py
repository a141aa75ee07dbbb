"""A seeded run of visits through a real agent and a real broker, while things break."""

import contextlib
import json
import os
import random
import resource
import time
from collections import Counter, defaultdict
from dataclasses import dataclass

from support.broker import Broker, Subscriber
from support.films import eye, png
from support.kiosk import Kiosk
from support.processes import wait_for
from support.relay import Relay

FAULTS = (
    "broker killed",
    "broker frozen",
    "broker wiped",
    "connection cut",
    "predictions denied",
    "agent killed",
    "disk full",
    "power cut",
    "camera lost",
)
TOPIC = "irisedge/kiosks/lobby/prediction"
ACL = "topic read #\nuser lobby\ntopic readwrite #\n"
TIMEOUT_S = 120


@dataclass
class Outcome:
    faults: Counter
    lost: set
    under_two_ids: set
    repeats: int
    in_order: bool  # leaving out the rounds with a denial, where later messages overtake parked ones


def fault_run(folder, visits, faults, seed, version="5", delete_after=True):
    """Each capture's number comes back in `request`, which shows a lost one and one that got two ids."""
    rng = random.Random(seed)
    plan = [FAULTS[number % len(FAULTS)] for number in range(faults)]
    rng.shuffle(plan)
    images, overtaken = [png(eye(person)) for person in range(3)], set()
    with contextlib.ExitStack() as parts:
        rig = _Rig(parts, folder, rng, version, delete_after)
        for round_number, fault in enumerate(plan):
            numbers = range(visits * round_number // faults, visits * (round_number + 1) // faults)
            if fault == "predictions denied":  # from the round's start, so that some surely are
                overtaken.update(numbers)
                rig.set_acl(f"{ACL}topic deny {TOPIC}\n")
            elif fault == "disk full":
                rig.limit_file_size(1000)
            for number in numbers:
                (rig.camera / f"{number:06}.png").write_bytes(images[number % 3])
            if fault != "predictions denied":  # strike while this round's captures are being taken and sent
                rig.wait_heard([rng.choice(numbers[: len(numbers) // 2 + 1])])
            getattr(rig, fault.replace(" ", "_"))()
            rig.wait_heard(numbers)
        assert rig.kiosk.stop() == 0
        ids = rig.ids()
    first_arrivals = [number for number in ids if number not in overtaken]
    return Outcome(
        faults=Counter(plan),
        lost=set(range(visits)) - set(ids),
        under_two_ids={number for number, seen in ids.items() if len(seen) > 1},
        repeats=rig.messages - len(ids),
        in_order=first_arrivals == sorted(first_arrivals),
    )


class _Rig:
    """The running parts, with a method for each fault."""

    def __init__(self, parts, folder, rng, version, delete_after):
        self.rng, self.delete_after, self.acl, self.camera = (
            rng,
            delete_after,
            folder / "acl",
            folder / "camera",
        )
        self.camera.mkdir()
        self.acl.write_text(ACL)
        self._ids, self.messages = defaultdict(set), 0
        config = f"acl_file {self.acl}\npersistence true\npersistence_location {folder}/broker/"
        self.broker = parts.enter_context(Broker(folder / "broker", config))
        # At QoS 0 the broker hands a message on before acknowledging it, so its own death loses none.
        self.subscriber = parts.enter_context(Subscriber(self.broker, TOPIC, qos=0))
        self.health = parts.enter_context(Subscriber(self.broker, "irisedge/kiosks/lobby/health"))
        self.relay = parts.enter_context(Relay(self.broker))
        flags = {"watch": True, "delete_after": delete_after or None, "pair_pattern": r"(?P<request>\d+)"}
        login = {"username": "lobby", "mqtt_version": version, "keepalive_s": 1}
        self.kiosk = parts.enter_context(Kiosk(folder, self.relay, source=self.camera, **flags, **login))
        self.health.wait("health", camera="ok", timeout=TIMEOUT_S)

    def ids(self):
        """The ids under which each capture has arrived, in the order of first arrival."""
        for got in self.subscriber.received[self.messages :]:
            message = json.loads(got.payload)
            self._ids[int(message["request"])].add(message["id"])
            self.messages += 1
        return self._ids

    def wait_heard(self, numbers):
        """What never comes is reported as lost."""
        with contextlib.suppress(AssertionError):
            wait_for(lambda: self.ids().keys() >= set(numbers), TIMEOUT_S, pause=0.003)

    def set_acl(self, rules):
        reloads = self.broker.log().count("Reloading config")
        self.acl.write_text(rules)
        self.broker.reload()
        wait_for(lambda: self.broker.log().count("Reloading config") > reloads)

    def limit_file_size(self, size):
        resource.prlimit(self.kiosk.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    def broker_killed(self, restart=Broker.start):
        # A broker keeps nothing for a subscriber that it has forgotten, so that one must be back first.
        self.relay.is_open = False
        self.broker.kill()
        wait_for(lambda: not self.subscriber.subscribed.is_set())
        restart(self.broker)
        assert self.subscriber.subscribed.wait(30)
        self.relay.is_open = True

    def broker_wiped(self):
        self.broker_killed(Broker.wipe)

    def broker_frozen(self):
        self.broker.freeze()
        time.sleep(self.rng.uniform(0.5, 3))
        self.broker.thaw()

    def connection_cut(self):
        self.relay.cut()

    def predictions_denied(self):
        seen = len(self.health.received)
        wait_for(lambda: any(got["outbox"]["parked"] for got in self.health.messages("health")[seen:]), 60)
        self.set_acl(ACL)

    def agent_killed(self, while_down=lambda: None):
        self.kiosk.kill()
        while_down()
        self.kiosk.start()

    def disk_full(self):
        """No file has been able to grow since the round began. Half the time, the agent is killed too."""
        if self.rng.random() < 0.5:
            self.agent_killed()
        else:
            self.limit_file_size(resource.RLIM_INFINITY)

    def power_cut(self):
        self.agent_killed(self._truncate_files)

    def _truncate_files(self):
        """The ledger is cut short, and the outbox's log ends in half a write.

        Where images are kept, the log is cut anywhere, as by a disk that lied about syncing. With
        `delete_after` nothing could make up for that, and the loss would only be counted.
        """
        log, ledger = self.kiosk.state / "outbox.sqlite-wal", self.kiosk.state / "outbox.ledger"
        for path in [ledger] if self.delete_after else [ledger, log]:
            os.truncate(path, self.rng.randint(0, path.stat().st_size // 2))
        with log.open("ab") as file:
            file.write(self.rng.randbytes(2000))

    def camera_lost(self):
        away = self.camera.rename(self.camera.with_name("away"))
        time.sleep(self.rng.uniform(0.2, 1))
        away.rename(self.camera)
