"""What the first release stored opens whole."""

import json
import statistics

from support.broker import Broker, Subscriber
from support.data import real_data
from support.films import write_captures
from support.kiosk import Kiosk
from support.processes import irisedge, json_lines, wait_for


def test_a_released_model_gives_the_answers_that_it_gave(released):
    """Loading checks that its graph is exact. The circles that it is given come from a newer localizer."""
    command = ("predict", real_data("canada/images"), "--model", released.starter, "--json")
    before, after = (json_lines(irisedge(*command, env=env).stdout) for env in (released.env, {}))
    assert len(before) == 74
    pairs = [
        (then["probability_female"], now["probability_female"])
        for then, now in zip(before, after, strict=True)
    ]
    assert statistics.median(abs(then - now) for then, now in pairs) < 0.01
    assert all((then > 0.5) == (now > 0.5) for then, now in pairs if abs(then - 0.5) > 0.1)


def test_a_released_state_folder_keeps_its_id_model_backlog_and_receipts(released, tmp_path):
    captures, key = write_captures(tmp_path / "in", 0), tmp_path / "release"
    flags = {"source": captures, "watch": True, "model": None, "device_id": None, "trusted_key": f"{key}.pub"}
    irisedge("fleet", "keygen", "--out", key, env=released.env)
    with Broker(tmp_path / "broker") as broker:
        with Subscriber(broker) as subscriber, Kiosk(tmp_path, broker, env=released.env, **flags) as kiosk:
            subscriber.wait("model", state="waiting_for_model")
            push = ("fleet", "push", released.starter, "--key", f"{key}.key", "--group", "default")
            pushed = irisedge(*push, *broker.flags, env=released.env)
            assert pushed.returncode == 0, pushed.stderr
            [status] = subscriber.wait("model", state="active")[-1:]
            broker.kill()
            write_captures(captures, 3)
            wait_for(lambda: (kiosk.state / "outbox.sqlite-wal").read_bytes().count(b'"sequence":3'))
            assert kiosk.stop() == 0
        device = json.loads((kiosk.state / "agent.json").read_text())["device_id"]

        broker.start()  # with nothing retained, so the model can only come from the folder
        with Subscriber(broker) as subscriber, Kiosk(tmp_path, broker, **flags) as kiosk:
            subscriber.wait("prediction", 3)
            write_captures(captures, 1, first=3)
            subscriber.wait("prediction", 4)
            [now] = subscriber.wait("model", state="active")[-1:]
            assert kiosk.stop() == 0
            messages = subscriber.messages("prediction")
    assert [message["sequence"] for message in messages] == [1, 2, 3, 1]
    assert {(message["device"], message["model"]["id"]) for message in messages} == {
        (device, status["active"])
    }
    assert now["group_sequence"] == status["group_sequence"] > 0
