import contextlib
import threading

import pytest
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from irisedge import Settings, run_agent
from support.broker import needs_mosquitto
from support.films import StreamCamera, empty, eye
from support.processes import wait_for
from support.schemas import check_message


@pytest.fixture
def camera():
    with StreamCamera(eye()) as running:
        yield running


@pytest.fixture
def agent(broker, subscriber, camera, tmp_path):
    @contextlib.contextmanager
    def running(**settings):
        usual = {"model": "starter", "state_dir": tmp_path, "device_id": "lobby", "source": camera.url}
        stop, starts = (
            threading.Event(),
            len([got for got in subscriber.messages("status") if "online" in str(got)]),
        )
        thread = threading.Thread(
            target=run_agent, args=(Settings(**broker.settings, **usual, **settings), None, stop)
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
