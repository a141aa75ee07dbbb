import contextlib
import queue
import threading

import pytest
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from irisedge import Capture, Predictor, Settings, run_agent
from irisedge.service.state import StateFile
from support.broker import needs_mosquitto
from support.films import StreamCamera, empty, eye, png, write_captures
from support.kiosk import Kiosk
from support.processes import wait_for
from support.schemas import check_message


@pytest.fixture
def camera():
    with StreamCamera(eye()) as running:
        yield running


@pytest.fixture
def agent(broker, subscriber, camera, tmp_path):
    @contextlib.contextmanager
    def running(frames=None, **settings):
        usual = {"model": "starter", "state_dir": tmp_path, "device_id": "lobby", "source": camera.url}
        stop, starts = (
            threading.Event(),
            len([got for got in subscriber.messages("status") if "online" in str(got)]),
        )
        thread = threading.Thread(
            target=run_agent, args=(Settings(**broker.settings, **usual | settings), frames, stop)
        )
        thread.start()
        try:
            subscriber.wait("status", starts + 1, state="online")
            yield
        finally:
            stop.set()
            thread.join()

    return running


def send(subscriber, name, request, **options):
    subscriber.publish(f"irisedge/kiosks/lobby/request/{name}", request, **options)


def ask(subscriber, name, request_id, **fields):
    send(subscriber, name, {"id": request_id, **fields})
    return subscriber.wait(f"response/{name}", id=request_id)[0]


def test_no_frame_is_read_before_a_request_or_after_its_answer(agent, subscriber, camera):
    with agent(triggered=True):
        subscriber.wait("health", state="waiting_for_request", camera="closed")
        assert camera.connections == 0
        for request_id in ("first", "second"):
            response = ask(subscriber, "capture", request_id, timeout_s=3)
            assert response == {"id": request_id, "ok": True, "error": None}
            wait_for(lambda: camera.viewers == 0)
    check_message("response", response)
    assert [message["request"] for message in subscriber.messages("prediction")] == ["first", "second"]


def test_a_request_that_meets_nobody_times_out(agent, subscriber, camera):
    camera.frame = empty()
    with agent(triggered=True):
        assert ask(subscriber, "capture", "a", timeout_s=0.5) == {"id": "a", "ok": False, "error": "timeout"}
    assert not subscriber.messages("prediction")


def test_a_request_that_expires_while_it_waits_never_runs(agent, subscriber, camera):
    camera.frame = empty()
    with agent(triggered=True):
        send(subscriber, "capture", {"id": "long", "timeout_s": 60})
        assert ask(subscriber, "capture", "short", timeout_s=0.2)["error"] == "timeout"
        camera.frame = eye()
        wait_for(lambda: camera.viewers)
        threading.Timer(1.5, setattr, (camera, "frame", empty())).start()
        subscriber.wait("response/capture", id="long", ok=True)
    assert [message["request"] for message in subscriber.messages("prediction")] == ["long"]


@needs_mosquitto
def test_a_brokers_expiry_shortens_a_request(agent, subscriber, camera):
    camera.frame = empty()
    properties = Properties(PacketTypes.PUBLISH)
    properties.MessageExpiryInterval = 1
    with agent(triggered=True):
        send(subscriber, "capture", {"id": "a", "timeout_s": 300}, properties=properties)
        subscriber.wait("response/capture", id="a", error="timeout")


@needs_mosquitto
def test_a_retained_request_never_runs(agent, subscriber, camera):
    send(subscriber, "capture", {"id": "old"}, retain=True)
    with agent(triggered=True):
        subscriber.wait("response/capture", id="old", error="retained")
        send(subscriber, "capture", {"id": "live"}, retain=True)
        subscriber.wait("response/capture", id="live", error="retained")
    assert camera.connections == 0


def test_malformed_requests_are_answered_and_harm_nothing(agent, subscriber, camera):
    bad = [
        b"\xff\xfe",
        b"[]",
        b"[" * 50_000,
        b"x" * 100_000,
        {"id": 5},
        {"id": "x" * 200},
        {"id": "a", "timeout_s": -1},
    ]
    with agent(triggered=True):
        for payload in bad:
            send(subscriber, "capture", payload)
        responses = subscriber.wait("response/capture", len(bad))
        assert all(response["error"].startswith("invalid") for response in responses)
        assert responses[-1]["id"] == "a"
        assert ask(subscriber, "reboot", "b")["error"] == "unknown_request"
        assert camera.connections == 0
        assert ask(subscriber, "capture", "c", timeout_s=3)["ok"]


def test_a_pause_closes_the_camera_and_outlasts_a_restart(agent, subscriber, camera):
    camera.frame = empty()
    with agent():
        wait_for(lambda: camera.viewers)
        assert ask(subscriber, "capture", "a")["error"] == "not_triggered"
        assert ask(subscriber, "pause", "b")["ok"]
        wait_for(lambda: camera.viewers == 0)
    connections, reports = camera.connections, len(subscriber.messages("health"))
    with agent():
        assert subscriber.wait("health", reports + 1)[-1]["state"] == "paused"
        assert camera.connections == connections
        assert ask(subscriber, "resume", "c")["ok"]
        wait_for(lambda: camera.viewers)


def test_a_pause_cancels_open_captures(agent, subscriber, camera):
    camera.frame = empty()
    with agent(triggered=True):
        send(subscriber, "capture", {"id": "a", "timeout_s": 60})
        assert ask(subscriber, "pause", "b")["ok"]
        subscriber.wait("response/capture", id="a", error="paused")
        assert ask(subscriber, "capture", "c")["error"] == "paused"


def probability_of(person):
    return Predictor.load("starter").predict(eye(person)).probability_female


def answers_by_request(subscriber):
    return [(got["request"], got["probability_female"]) for got in subscriber.messages("prediction")]


def open_requests(subscriber, *request_ids):
    for request_id in request_ids:
        send(subscriber, "capture", {"id": request_id, "timeout_s": 60})
    assert ask(subscriber, "capture", "late", timeout_s=0.1)["error"] == "timeout"


def test_a_file_answers_the_request_that_it_names_or_none(agent, subscriber, tmp_path):
    folder = write_captures(tmp_path / "in", 0)
    with agent(triggered=True, source=folder, watch=True, pair_pattern=r"(?P<request>\w+)\."):
        open_requests(subscriber, "z", "a")
        for person, name in enumerate(("late", "a", "z")):
            (folder / f"{name}.png").write_bytes(png(eye(person)))
        subscriber.wait("response/capture", 2, ok=True)
    assert sorted(answers_by_request(subscriber)) == [("a", probability_of(1)), ("z", probability_of(2))]


def test_so_does_an_sdks_capture(agent, subscriber):
    captures = queue.SimpleQueue()
    with agent(iter(captures.get, None), triggered=True):
        open_requests(subscriber, "z", "a")
        for person, name in enumerate(("late", "a", None)):
            captures.put(Capture([eye(person)], name))
        subscriber.wait("response/capture", 2, ok=True)
    assert answers_by_request(subscriber) == [("a", probability_of(1)), ("z", probability_of(2))]


@pytest.mark.parametrize("lost", [["outbox.sqlite*"], ["outbox.*", "agent.json"]])
def test_what_is_captured_during_a_pause_is_never_read(agent, subscriber, tmp_path, lost):
    folder = write_captures(tmp_path / "in", 0)
    with agent(source=folder, watch=True):
        assert ask(subscriber, "pause", "p")["ok"]
        write_captures(folder, 1)
        assert ask(subscriber, "resume", "r")["ok"]
    for path in [path for pattern in lost for path in tmp_path.glob(pattern)]:
        path.unlink()
    with agent(source=folder, watch=True):
        write_captures(folder, 1, first=1)
        subscriber.wait("prediction")
    assert answers_by_request(subscriber) == [(None, probability_of(1))]


def test_a_clone_that_drops_its_id_keeps_a_pause_even_one_from_an_earlier_release(tmp_path):
    (tmp_path / "agent.json").write_text('{"format":1,"device_id":"original","paused":true}')
    StateFile(tmp_path)
    (tmp_path / "agent.json").unlink()
    clone = StateFile(tmp_path).current
    assert (clone.paused, clone.device_id == "original") == (True, False)
    assert StateFile(tmp_path).current == clone


def test_a_pause_that_cannot_be_saved_holds_but_is_an_error(broker, subscriber, camera, tmp_path):
    no_room = ["sh", "-c", 'trap "" XFSZ; ulimit -f 0; exec "$@" 2>/dev/null', "sh"]
    with Kiosk(tmp_path, broker, launcher=no_room, source=camera.url):
        subscriber.wait("health", camera="ok")
        assert [ask(subscriber, "pause", name)["error"] for name in "ab"] == ["not_saved"] * 2
        subscriber.wait("health", state="paused")


@pytest.mark.parametrize("damage", [b"", b'{"format":1,"device_id":"lobby","pau', b"\0" * 60])
def test_damaged_state_is_a_pause_until_someone_resumes(agent, subscriber, camera, tmp_path, damage):
    (tmp_path / "agent.json").write_bytes(damage)
    with agent():
        pass
    with agent():
        health = subscriber.wait("health", state="paused")[-1]
        assert [alert["kind"] for alert in health["alerts"]] == ["state_damaged"]
        assert camera.connections == 0
        assert ask(subscriber, "resume", "r")["ok"]
        subscriber.wait("health", state="running", alerts=[])


def test_a_restart_reopens_the_camera_and_keeps_a_pause(agent, subscriber, camera):
    camera.frame = empty()
    with agent():
        wait_for(lambda: camera.viewers)
        assert ask(subscriber, "restart", "a")["ok"]
        wait_for(lambda: camera.connections == 2)
        subscriber.wait("status", 3, state="online")
        assert ask(subscriber, "pause", "b")["ok"]
        assert ask(subscriber, "restart", "c")["ok"]
        subscriber.wait("status", 5, state="online")
        assert ask(subscriber, "capture", "d")["error"] == "not_triggered"
        assert (subscriber.messages("health")[-1]["state"], camera.connections) == ("paused", 2)
        assert not [status for status in subscriber.messages("status") if status["state"] != "online"]
