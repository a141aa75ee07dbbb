"""Times `irisedge fleet` through the shipped Mosquitto configuration, with TLS and ACLs, on loopback.

    python benchmarks/rollout.py [KIOSKS] [--simulated]

First a fleet of kiosks that run the real update code, many to a process. Those run the check of a model in
their own process, since 500 children at once would measure this host. Then one real agent, with a small and
a large model. Waves do not soak. Times include starting the command.

With --simulated, the kiosks are those of simulated_kiosks.py, of which two cores can run 5,000.
"""

from real_parts import scratch  # isort: skip

import argparse
import contextlib
import logging
import multiprocessing
import re
import resource
import time
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import onnx

from irisedge.core.limits import MEGABYTE
from irisedge.updates import candidate
from irisedge.updates.messages import digest
from irisedge_deploy.broker import accounts
from irisedge_deploy.signer import generate_key
from simulated_kiosks import serve_simulated
from support.fleet import LightKiosk, TrialInProcess
from support.kiosk import Kiosk
from support.models import model_with
from support.processes import irisedge, json_lines, wait_for
from support.secured import SecuredBroker

KIOSKS_A_PROCESS = 125


def serve(folder, logins, orders):
    """Runs kiosks, and answers each model id with how many of them were ever given that model."""
    candidate.Trial = TrialInProcess
    logging.disable()
    # A check in this process is charged the CPU time of every other kiosk in it.
    settings = {"trusted_key": folder / "key.pub", "model_latency_limit_ms": 60_000}
    kiosks = [
        LightKiosk(folder, SimpleNamespace(settings=login), name, **settings)
        for name, login in logins.items()
    ]
    for kiosk in kiosks:
        kiosk.start(idle_s=0.1)
    for kiosk in kiosks:
        kiosk.wait_heard()
    orders.send("ready")
    while model := orders.recv():
        orders.send(sum(any(report.wanted == model for report in kiosk.reports) for kiosk in kiosks))


@contextlib.contextmanager
def many_kiosks(broker, names, host, per_host):
    spawn, hosts = multiprocessing.get_context("spawn"), []
    try:
        for first in range(0, len(names), per_host):
            ours, theirs = spawn.Pipe()
            logins = {name: broker.login(name) for name in names[first : first + per_host]}
            hosts.append((spawn.Process(target=host, args=(broker.folder, logins, theirs)), ours))
            hosts[-1][0].start()
            theirs.close()
            ours.recv()

        def given(model):
            return sum(orders.send(digest(model)) or orders.recv() for _, orders in hosts)

        yield given
    finally:
        for process, _ in hosts:
            process.kill()


def fleet(broker, *arguments):
    start = time.monotonic()
    done = irisedge("fleet", *arguments, *broker.flags_of("operator"))
    return done, time.monotonic() - start


def signed(broker, *arguments):
    return fleet(broker, *arguments, "--key", broker.folder / "key.key", "--soak=0")


def push(broker, model, *target):
    path = broker.folder / "pushed.onnx"
    path.write_bytes(model)
    return signed(broker, "push", path, *target)


def padded(size, name):
    model = onnx.load_from_string(model_with(name=name))
    model.doc_string = "." * (size - model.ByteSize())
    return model.SerializeToString()


def show(label, broker, seconds, outcome=""):
    peak_kb = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{broker.process.pid}/status").read_text())[1]
    time_s = "" if seconds is None else f"{seconds:.1f} s"
    print(f"{label:42}{time_s:>8}{int(peak_kb) / 1024:>10.0f} MiB   {outcome}", flush=True)


def measure_fleet(broker, names, simulated):
    good, bad = padded(MEGABYTE, "good"), model_with(name="bad", known_answers=[1000.0])
    host, per_host = (
        (partial(serve_simulated, bad_model=digest(bad)), len(names) // 2 + 1)
        if simulated
        else (serve, KIOSKS_A_PROCESS)
    )
    with many_kiosks(broker, names, host, per_host) as given:
        show(f"{len(names)} kiosks connected", broker, None)
        done, seconds = push(broker, bad, "--group=default")
        assert "halted in wave 1" in done.stderr, done.stderr
        show("push, wrong known answers", broker, seconds, f"halted in wave 1; {given(bad)} were given it")
        done, seconds = push(broker, good, "--group=default")
        assert done.returncode == 0, done.stderr
        waves = len(set(re.findall(r"^wave \d+", done.stderr, re.MULTILINE)))
        show(f"push, {len(good) / MEGABYTE:.2f} MB", broker, seconds, f"{waves} waves")
        done, seconds = signed(broker, "set", "health_interval_s=60", "--group=default")
        assert done.returncode == 0, done.stderr
        show("set", broker, seconds, done.stdout.rpartition(": ")[2].strip())
        done, seconds = fleet(broker, "status", "--json", "--group=default")
        active = sum(row["model"] == digest(good) for row in json_lines(done.stdout))
        show("status", broker, seconds, f"{active} have the model active")
        assert active == len(names)


def measure_one_agent(broker):
    camera = broker.folder / "camera"
    camera.mkdir()
    login, key = SimpleNamespace(settings=broker.login("lobby")), broker.folder / "key.pub"
    with Kiosk(broker.folder, login, source=camera, watch=True, group="alone", trusted_key=key) as agent:
        wait_for(lambda: "connected" in agent.log())
        for model in (padded(MEGABYTE, "small"), padded(60 * MEGABYTE, "large")):
            done, seconds = push(broker, model, "--device=lobby")
            assert done.returncode == 0, done.stderr
            show(f"push to one real agent, {len(model) / MEGABYTE:.2f} MB", broker, seconds)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("kiosks", type=int, nargs="?", default=500)
    parser.add_argument("--simulated", action="store_true")
    options = parser.parse_args()
    names = [f"kiosk-{number}" for number in range(options.kiosks)]
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 16_384), most_files))
    with scratch() as folder:
        broker = SecuredBroker(folder)
        generate_key(broker.folder / "key")
        with accounts.editing(broker.accounts) as known:
            for name in ("lobby", *names):
                known.grant(name, accounts.rules("kiosk", name, "irisedge", None))
                (broker.folder / f"{name}.password").write_text(known.new_password(name))
        print(f"{'':42}{'time':>8}{'broker peak':>14}")
        with broker:
            measure_fleet(broker, names, options.simulated)
            measure_one_agent(broker)


if __name__ == "__main__":
    main()
