import hashlib
import json
import socket
import subprocess
import time
import urllib.request

import pytest

from irisedge import Capture, Settings, run_agent
from irisedge.model.predictor import model_bytes
from support.broker import Subscriber, needs_mosquitto
from support.data import real_data
from support.films import StreamCamera, eye, people, write_captures
from support.kiosk import Kiosk
from support.processes import free_port, irisedge, wait_for
from support.schemas import check_message


@needs_mosquitto
def test_a_real_video_delivers_one_prediction_to_mosquitto_sub(broker, subscriber, tmp_path):
    subscriber.publish("ready", b"1", retain=True)
    listen = [
        "mosquitto_sub",
        "-p",
        str(broker.port),
        "-t",
        "irisedge/kiosks/+/prediction",
        "-t",
        "ready",
        "-C",
        "2",
    ]
    with subprocess.Popen([*listen, "-W", "100"], stdout=subprocess.PIPE) as listener:
        listener.stdout.readline()
        video = real_data("videos/eyeloop_blinks.mp4")
        result = irisedge("run", "--source", video, "--model", "starter", "--broker", broker.url)
        assert result.returncode == 0, result.stderr
        message = json.loads(listener.stdout.readline())
    check_message("prediction", message)
    assert message["model"]["id"] == hashlib.sha256(model_bytes("starter")).hexdigest()
    assert message["probability_female"] is not None
    subscriber.wait("status", state="stopped")
    assert subscriber.messages("prediction") == [message]


def test_a_real_folder_delivers_one_prediction_an_image(broker, subscriber, tmp_path):
    with Kiosk(tmp_path, broker, source=real_data("canada/images")) as kiosk:
        assert kiosk.finish() == 0
    subscriber.wait("status", state="stopped")
    assert [message["sequence"] for message in subscriber.messages("prediction")] == list(range(1, 75))
    for channel in ("prediction", "status", "health", "model"):
        check_message(channel, subscriber.messages(channel)[-1])
    assert subscriber.messages("health")[-1]["visits"] == 74


def test_a_bad_image_is_a_visit_and_stops_nothing(broker, subscriber, tmp_path):
    folder = write_captures(tmp_path / "in", 2)
    (folder / "000000-bad.png").write_bytes(b"rubbish")
    with Kiosk(tmp_path, broker, source=folder, mqtt_version="3.1.1") as kiosk:
        assert kiosk.finish() == 0
    assert [message["reason"] == "unreadable" for message in subscriber.wait("prediction", 3)] == [
        True,
        False,
        False,
    ]
    assert "000000-bad.png: not an image" in kiosk.log()
    assert len(list(folder.iterdir())) == 3


def test_without_a_broker_it_exits_75_and_the_next_run_delivers(broker, tmp_path):
    broker.kill()
    with Kiosk(
        tmp_path, broker, source=write_captures(tmp_path / "in", 3), drain_s=0.2, device_id=None
    ) as kiosk:
        assert kiosk.finish() == 75
    broker.start()
    empty = write_captures(tmp_path / "empty", 0)
    with (
        Subscriber(broker) as subscriber,
        Kiosk(tmp_path, broker, source=empty, device_id=None, model=None) as kiosk,
    ):
        assert kiosk.finish() == 0
        messages = subscriber.wait("prediction", 3)
    device = json.loads((kiosk.state / "agent.json").read_text())["device_id"]
    assert [(message["sequence"], message["device"]) for message in messages] == [
        (1, device),
        (2, device),
        (3, device),
    ]


def test_with_no_model_it_waits_and_reads_nothing(broker, subscriber, tmp_path):
    with StreamCamera(eye()) as camera, Kiosk(tmp_path, broker, source=camera.url, model=None):
        subscriber.wait("model", active=None, state="waiting_for_model")
        subscriber.wait("health", state="waiting_for_model")
        assert camera.connections == 0


def test_a_killed_agent_leaves_its_will_and_frees_its_state_folder(broker, subscriber, tmp_path):
    with Kiosk(tmp_path, broker, source=write_captures(tmp_path / "in", 0), watch=True) as kiosk:
        subscriber.wait("status", state="online")
        second = irisedge("run", *broker.flags, "--source", "simulator", "--state-dir", kiosk.state)
        assert second.returncode == 1
        assert "another agent is using this state folder" in second.stderr
        kiosk.kill()
        subscriber.wait("status", state="offline")
        kiosk.start()
        subscriber.wait("status", 2, state="online")


def test_sigterm_does_not_wait_for_a_frozen_broker_or_a_stalled_camera(broker, subscriber, tmp_path):
    with StreamCamera() as camera, Kiosk(tmp_path, broker, source=camera.url, stall_s=60) as kiosk:
        subscriber.wait("health", camera="ok")
        broker.freeze()
        camera.mode = "stalled"
        asked = time.monotonic()
        assert kiosk.stop() == 0
        assert time.monotonic() - asked < 3
        broker.thaw()


def test_a_lost_camera_shows_in_health_and_the_next_visit_is_answered(broker, subscriber, tmp_path):
    with StreamCamera() as camera, Kiosk(tmp_path, broker, source=camera.url) as kiosk:
        subscriber.wait("health", camera="ok")
        camera.mode = "unplugged"
        subscriber.wait("health", camera="missing")
        camera.frame, camera.mode = eye(), "live"
        subscriber.wait("health", 2, camera="ok")
        seen = len(subscriber.messages("health"))
        time.sleep(1)
        assert kiosk.stop() == 0
    assert len(subscriber.wait("prediction")) == 1
    assert subscriber.wait("health", seen + 1)[-1]["visits"] == 1


def test_a_corrupt_outbox_is_reported_and_stops_nothing(broker, subscriber, tmp_path):
    (tmp_path / "state").mkdir()
    (tmp_path / "state/outbox.sqlite").write_bytes(b"rubbish" * 1000)
    with Kiosk(tmp_path, broker, source=write_captures(tmp_path / "in", 2)) as kiosk:
        assert kiosk.finish() == 0
    subscriber.wait("prediction", 2)
    assert subscriber.messages("health")[-1]["outbox"]["corruptions"] == 1


def test_a_disk_that_takes_no_write_is_reported_and_stops_nothing(broker, subscriber, tmp_path):
    no_room = ["sh", "-c", 'trap "" XFSZ; ulimit -f 0; exec "$@" 2>/dev/null', "sh"]
    folder = write_captures(tmp_path / "in", 2)
    with Kiosk(tmp_path, broker, launcher=no_room, source=folder, delete_after=True) as kiosk:
        assert kiosk.finish() == 0
    subscriber.wait("prediction", 2)
    assert subscriber.messages("health")[-1]["outbox"]["storage"] != "ok"
    assert len(list(folder.iterdir())) == 2


def test_systemd_hears_ready_watchdog_and_stopping_without_camera_or_broker(broker, tmp_path):
    broker.kill()
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        name = f"irisedge-test-{free_port()}"
        systemd.bind(f"\0{name}")
        systemd.settimeout(30)
        env = {"NOTIFY_SOCKET": f"@{name}", "WATCHDOG_USEC": "400000"}
        with Kiosk(tmp_path, broker, env, source="/dev/v4l/by-id/absent") as kiosk:
            assert [systemd.recv(99) for _ in range(3)] == [b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"]
            assert kiosk.stop() == 0
        while (heard := systemd.recv(99)) == b"WATCHDOG=1":
            pass
        assert heard == b"STOPPING=1"


def test_the_watchdog_starves_without_the_network_thread(broker, tmp_path, monkeypatch):
    sent = []
    monkeypatch.setenv("WATCHDOG_USEC", "1")
    monkeypatch.setattr("irisedge.service.notify.notify", sent.append)
    settings = Settings(**broker.settings, model="starter", state_dir=tmp_path, drain_s=0)
    run_agent(settings, people(1))
    assert "WATCHDOG=1" in sent
    sent.clear()
    monkeypatch.setattr("irisedge.delivery.client.MqttClient._run", lambda _: None)
    run_agent(settings, people(1))
    assert sent == []


def test_metrics_are_served_when_asked_for(broker, subscriber, tmp_path):
    port, folder = free_port(), write_captures(tmp_path / "in", 2)
    with Kiosk(tmp_path, broker, source=folder, watch=True, metrics_port=port, health_interval_s=0.3):
        subscriber.wait("health", visits=2)
        text = urllib.request.urlopen(f"http://127.0.0.1:{port}/metrics").read().decode()
    assert "irisedge_visits_total 2.0" in text
    assert 'irisedge_camera{irisedge_camera="ok"} 1.0' in text


def test_an_sdk_hands_the_agent_any_iterable(broker, subscriber, tmp_path):
    settings = Settings(**broker.settings, model="starter", state_dir=tmp_path)
    assert run_agent(settings, (frame for frame in people(2))) == 0
    subscriber.wait("status", state="stopped")
    assert len(subscriber.messages("prediction")) == 2


def test_an_sdk_that_fails_loses_no_visit_and_shows_as_offline(broker, subscriber, tmp_path):
    def sdk():
        wait_for(lambda: subscriber.messages("status"))
        yield from [eye()] * 3
        raise RuntimeError("unplugged")

    settings = Settings(**broker.settings, model="starter", state_dir=tmp_path)
    with pytest.raises(RuntimeError, match="unplugged"):
        run_agent(settings, sdk())
    subscriber.wait("status", state="offline")
    assert run_agent(settings, []) == 0
    assert subscriber.wait("prediction")[0]["frames"] == 3


@pytest.mark.parametrize(("stored", "status"), [(1, 0), (2, 78)])
def test_the_state_files_format_is_honoured(broker, subscriber, tmp_path, stored, status):
    (tmp_path / "state").mkdir()
    (tmp_path / "state/agent.json").write_text(f'{{"format":{stored},"device_id":"kept","paused":false}}')
    with Kiosk(tmp_path, broker, source=write_captures(tmp_path / "in", 0), device_id=None) as kiosk:
        assert kiosk.finish() == status
    assert ("format 2 is from a newer irisedge" if status else "kiosk kept is ready") in kiosk.log()


def test_the_kiosks_program_hears_each_answer_with_no_broker_and_may_fail(tmp_path):
    heard = []
    settings = Settings(
        broker=f"mqtt://127.0.0.1:{free_port()}", model="starter", state_dir=tmp_path, drain_s=0
    )
    captures = [Capture([eye(number)], f"r{number}") for number in range(3)]
    assert run_agent(settings, captures, on_prediction=lambda message: heard.append(message) or 1 / 0) == 3
    assert [(message.request, message.frames) for message in heard] == [("r0", 1), ("r1", 1), ("r2", 1)]
