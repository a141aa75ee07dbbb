import os
import resource
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from irisedge.updates.messages import digest
from irisedge.updates.probation import CRASHES_TO_FAIL
from support.broker import needs_mosquitto
from support.data import ROOT
from support.films import write_captures
from support.fleet import LightKiosk
from support.kiosk import Kiosk
from support.processes import IRISEDGE, irisedge, json_lines, wait_for
from support.rigged import rigged

NEW = rigged("new", size=300_000)


@pytest.fixture
def agent(tmp_path, broker, sender, old_model):
    camera = write_captures(tmp_path / "camera", 0)
    return Kiosk(tmp_path, broker, source=camera, watch=True, model=old_model, trusted_key=sender.public)


def children(process):
    return [
        int(pid)
        for task in Path(f"/proc/{process.pid}/task").glob("*/children")
        for pid in task.read_text().split()
    ]


def markers(agent):
    return len(list(agent.state.glob("models/*.run")))


def resident_mb(agent):
    return psutil.Process(agent.process.pid).memory_info().rss / 1e6


def is_running(pid):
    try:
        return " Z " not in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return False


@needs_mosquitto
@pytest.mark.usefixtures("quick_trials")
def test_kill_at_each_step_leaves_a_whole_model_and_the_update_completes(tmp_path, broker, sender):
    with LightKiosk(tmp_path, broker, "start", trusted_key=sender.public) as kiosk:
        for name in ("pruned", "older", "old"):
            sender.send(rigged(name))
            kiosk.wait(state="active", name=name)
    sender.send(NEW)
    command = [
        sys.executable,
        Path(__file__).with_name("killed_kiosks.py"),
        tmp_path,
        broker.url,
        sender.public,
    ]
    kills = int(subprocess.check_output(command, env={**os.environ, "PYTHONPATH": str(ROOT / "tests")}))

    started_on = []
    for number in range(1, kills + 1):
        with LightKiosk(tmp_path, broker, str(number), trusted_key=sender.public) as kiosk:
            started_on.append(kiosk.started_on)
            kiosk.wait(state="active", name="new")
            assert not any(report.fault for report in kiosk.reports)
            assert not [path for path in kiosk.models.iterdir() if path.suffix in (".tmp", ".part")]
    assert kills > 20
    assert set(started_on) == {"old", "new"}


def test_push_swaps_the_model_with_no_restart_and_no_lost_visit(agent, broker, sender, subscriber, tmp_path):
    def visit():
        count = len(subscriber.messages("prediction"))
        write_captures(tmp_path / "camera", 5, first=count)
        return subscriber.wait("prediction", count + 5)

    (tmp_path / "new.onnx").write_bytes(NEW)
    push = [
        "fleet",
        "push",
        tmp_path / "new.onnx",
        "--key",
        sender.private,
        "--group",
        "default",
        "--soak",
        "1",
    ]
    with agent:
        visit()
        with subprocess.Popen([*IRISEDGE, *push, *broker.flags]) as pushing:
            while pushing.poll() is None:
                visit()
        predictions = visit()
        [row] = json_lines(irisedge("fleet", "status", "--json", *broker.flags).stdout)
    assert pushing.returncode == 0
    assert [one["sequence"] for one in predictions] == list(range(1, len(predictions) + 1))
    assert (predictions[0]["model"]["name"], predictions[-1]["model"]["id"]) == ("old", digest(NEW))
    assert (row["state"], row["model"], row["camera"]) == ("online", digest(NEW), "ok")


def test_replaced_models_leave_no_memory_behind(agent, sender, subscriber):
    def swap(name, **size):
        sender.send(rigged(name, **size))
        subscriber.wait("model", state="active", name=name)

    with agent:
        swap("first")
        before = resident_mb(agent)
        for number in range(3):
            swap(f"large-{number}", size=12_000_000)
        swap("last")
        wait_for(lambda: resident_mb(agent) < before + 10, 2)


def test_refused_models_leave_no_memory_behind(agent, sender, subscriber):
    with agent:
        subscriber.wait("model", state="active")
        before = resident_mb(agent)
        for number in range(3):
            wrong = rigged(f"wrong-{number}", size=20_000_000, known_answers=(9.0,))
            sender.send(wrong)
            subscriber.wait("model", state="refused", wanted=digest(wrong))
        wait_for(lambda: resident_mb(agent) < before + 10, 2)


def test_disk_that_fills_in_mid_download(agent, sender, subscriber, tmp_path):
    with agent:
        sender.send(rigged("pushed"))
        subscriber.wait("model", state="active", name="pushed")
        resource.prlimit(agent.process.pid, resource.RLIMIT_FSIZE, (280_000, 280_000))
        sender.send(NEW)
        assert subscriber.wait("model", state="refused")[0]["fault"]["reason"] == "storage"
        write_captures(tmp_path / "camera", 1)
        assert subscriber.wait("prediction")[0]["model"]["name"] == "pushed"
    with agent:
        subscriber.wait("model", state="active", name="new")
    assert "(old)" not in agent.log().partition("(pushed)")[2]


def test_model_that_raises_on_real_eyes_is_rolled_back(agent, sender, subscriber, tmp_path):
    with agent:
        sender.send(rigged("raises", "raises_on_eyes"))
        subscriber.wait("model", state="active", name="raises")
        write_captures(tmp_path / "camera", 3)
        subscriber.wait("model", state="rolled_back", name="old")
        write_captures(tmp_path / "camera", 1, first=3)
        assert subscriber.wait("prediction", 4)[-1]["sex"] == "female"


def test_agent_that_keeps_being_killed_inside_a_model_rolls_back(agent, sender, subscriber, tmp_path):
    sender.send(rigged("hangs", "hangs_on_eyes"))
    for run in range(1, CRASHES_TO_FAIL + 1):
        with agent:
            if run == 1:
                subscriber.wait("model", state="active", name="hangs")
                write_captures(tmp_path / "camera", 1)
            wait_for(lambda run=run: markers(agent) == run and not time.sleep(0.3) and markers(agent) == run)
    with agent:
        report = subscriber.wait("model", state="rolled_back", name="old")[0]
        assert report["fault"]["reason"] == "agent_crashes"
        assert subscriber.wait("prediction")[0]["model"]["name"] == "old"


def test_trial_never_outlives_the_agent_nor_counts_against_the_model(agent, sender, subscriber):
    sender.send(rigged("endless", "endless"))
    with agent:
        [trial] = wait_for(lambda: children(agent.process))
        assert agent.stop() == 0
        assert not is_running(trial)
    agent.command += ["--model-check-timeout-s", "2"]
    with agent:
        [trial] = wait_for(lambda: children(agent.process))
    wait_for(lambda: not is_running(trial))
    assert "refused" not in {report["state"] for report in subscriber.messages("model")}
