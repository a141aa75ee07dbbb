import re
import shutil
import subprocess
import sys
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from irisedge import Predictor, Settings, run_agent
from irisedge.service.recorder import SEXES, releasable
from support.broker import Broker, Subscriber
from support.films import StreamCamera, empty, eye, png
from support.kiosk import Kiosk
from support.schemas import check_message


@pytest.mark.skipif(not shutil.which("strace"), reason="strace is not installed")
def test_a_full_run_keeps_no_eye_logs_no_secret_and_talks_to_nobody_else(tmp_path):
    """Judged by the system calls, so that native libraries are covered too."""
    trace = [
        "strace",
        "-D",
        "-f",
        "--seccomp-bpf",
        "-o",
        tmp_path / "calls",
        "-e",
        "trace=%network,open,openat,creat",
    ]
    env = {"IRISEDGE_PASSWORD": "broker-secret", "PYTHONDONTWRITEBYTECODE": "1", "ORT_DISABLE_TELEMETRY": "0"}
    with (
        Broker(tmp_path / "broker") as broker,
        Subscriber(broker) as subscriber,
        StreamCamera(eye()) as camera,
    ):
        source = camera.url.replace("//", "//admin:camera-secret@") + "?token=token-secret"
        with Kiosk(tmp_path, broker, env, trace, source=source, username="lobby") as kiosk:
            subscriber.wait("health", camera="ok")
            time.sleep(1)
            camera.mode = "unplugged"
            subscriber.wait("prediction")
            kiosk.wait_logged("is missing")
            assert kiosk.stop() == 0

    calls = (tmp_path / "calls").read_text()
    reached = set(
        re.findall(
            r"(?:connect|sendto|sendmsg)\(.*sa_family=AF_INET6?, sin6?_port=htons\((\d+)\).*?\"(.*?)\"", calls
        )
    )
    assert reached == {(str(port), "127.0.0.1") for port in (broker.port, camera.port)}
    assert "listen(" not in calls
    written = set(re.findall(r'open\w*\(.*?"(.*?)", [^)\n]*O_(?:WRONLY|RDWR|CREAT)', calls)) - {"/dev/null"}
    assert written
    assert all(path.startswith(f"{kiosk.state}/") for path in written)

    stored = {path.name: path.read_bytes() for path in kiosk.state.rglob("*") if path.is_file()}
    assert set(stored) <= {"agent.json", "outbox.sqlite", "outbox.ledger", "record.json", "record.copy.json"}
    assert (
        sum(len(data.replace(b"\0", b"")) for data in stored.values()) < 2000
    )  # no room for a crop or its codes
    sent = b"".join(message.payload for message in subscriber.received)
    assert b"secret" not in kiosk.log().encode() + sent + b"".join(stored.values())
    for message in subscriber.received:
        channel = message.topic.rpartition("/")[2]
        check_message(channel, subscriber.messages(channel)[-1])


@pytest.mark.parametrize("module", ["irisedge.model.graph", "irisedge_training", "irisedge_deploy.commands"])
def test_telemetry_is_off_however_the_package_is_entered(module):
    code = f"import os, {module}; print(os.environ['ORT_DISABLE_TELEMETRY'])"
    result = subprocess.run(
        [sys.executable, "-c", code], env={"ORT_DISABLE_TELEMETRY": "0"}, capture_output=True
    )
    assert result.stdout == b"1\n"


@given(st.fixed_dictionaries({sex: st.integers(0, 20) for sex in SEXES}), st.integers(2, 10))
def test_no_released_count_is_small_or_of_one_sex_alone(held, minimum):
    shown = releasable(held, minimum)
    assert all(shown[sex] == 0 or minimum <= shown[sex] == held[sex] for sex in SEXES)
    assert bool(shown["female"]) == bool(shown["male"]) == (min(held["female"], held["male"]) >= minimum)


def test_counts_only_sends_totals_and_carries_small_ones_over_a_restart(broker, subscriber, tmp_path):
    model = Predictor.load("starter")
    by_sex = {"undetermined": empty()}
    for person in range(40):
        by_sex.setdefault(model.predict(eye(person)).sex, eye(person))

    def run(name, **visits):
        folder = tmp_path / name
        folder.mkdir()
        for sex, count in visits.items():
            for number in range(count):
                (folder / f"{sex}{number}.png").write_bytes(png(by_sex[sex]))
        state = tmp_path / "state"
        settings = Settings(
            **broker.settings, model="starter", state_dir=state, source=folder, counts_only=True
        )
        assert run_agent(settings) == 0
        assert not any(b"probability" in path.read_bytes() for path in state.rglob("*") if path.is_file())

    run("first", female=6, male=2, undetermined=5)
    run("second", male=3, undetermined=1)
    subscriber.wait("status", 2, state="stopped")
    counts = subscriber.messages("counts")
    check_message("counts", counts[0])
    assert [tuple(message[sex] for sex in SEXES) for message in counts] == [(0, 0, 5), (6, 5, 0)]
    assert not subscriber.messages("prediction")
    assert {message["visits"] for message in subscriber.messages("health")} == {0, 5, 11}
    assert not any(message["rejections"] for message in subscriber.messages("health"))
