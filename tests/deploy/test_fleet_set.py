"""Remote settings and requests, from the operator's side."""

import cv2
import pytest

from support.films import eye, write_captures
from support.kiosk import Kiosk
from support.processes import irisedge, json_lines, wait_for
from support.rigged import rigged


def set_(fleet, *arguments):
    return fleet.signed("set", *arguments, "--soak", 0)


def test_settings_add_up_go_in_waves_and_outlast_pushes_and_pins(fleet, broker, capsys):
    kiosks = fleet.add(3)
    assert set_(fleet, "Rotate = 180", "leave-s=2") is None
    assert "wave 1: 1 of 1 done" in capsys.readouterr().err
    assert set_(fleet, "mirror=true", "--unset", "leave_s") is None
    assert set_(fleet, "rotate=90", "--device", "k1") is None
    assert fleet.push(rigged("pinned"), "--device", "k1") is None
    assert fleet.signed("unpin", "--device", "k1") is None
    assert fleet.push(rigged("new")) is None
    assert [kiosk.remote.settings.rotate for kiosk in kiosks] == [180, 90, 180]
    capsys.readouterr()
    fleet.command("status", "--device", "k1", *broker.flags)
    assert " mirror=true rotate=90 " in capsys.readouterr().out
    assert set_(fleet, "--unset", "rotate", "--device", "k1") is None
    kiosks[1].wait_settings(rotate=180, mirror=True)


def test_kiosk_that_does_not_come_up_halts_the_change_and_the_canary_goes_back(fleet, capsys):
    kiosks = fleet.add(2)
    set_(fleet, "rotate=180")
    kiosks[1].camera = lambda settings: "failing" if settings.width else "ok"
    assert set_(fleet, "width=800", "height=600", "--canary", "k0").startswith("halted in wave 2")
    assert "k1: rolled_back (unhealthy: the camera was still failing)" in capsys.readouterr().err
    for kiosk in kiosks:
        kiosk.wait_settings(rotate=180)


def test_canary_that_a_rotation_blinds_during_the_soak_halts_the_change(fleet, capsys):
    canary, other = fleet.add(2)
    rollout = fleet.in_background(fleet.signed, "set", "rotate=180", "--canary", "k0", "--soak", 100)
    canary.wait_settings(rotate=180)
    canary.visit(8)
    assert rollout.result().startswith("halted in wave 1")
    assert "k0: rolled_back (unhealthy: most views were refused" in capsys.readouterr().err
    canary.wait_settings()
    assert not any(report.settings.values for report in other.reports)


def test_kiosk_names_the_privacy_setting_that_it_will_not_loosen(fleet, capsys):
    [kiosk] = fleet.add(counts_only=True)
    assert set_(fleet, "counts_only=false").startswith("halted in wave 1")
    assert "looser_privacy: counts_only" in capsys.readouterr().err
    kiosk.wait_settings()


def test_settings_that_a_wipe_removed_from_the_broker_are_not_dropped_in_silence(fleet, broker):
    [kiosk] = fleet.add()
    set_(fleet, "rotate=180")
    broker.wipe()
    assert fleet.push(rigged("new")) is None
    assert "report rotate=180" in set_(fleet, "mirror=true")
    assert set_(fleet, "mirror=true", "rotate=180") is None
    kiosk.wait_settings(rotate=180, mirror=True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "give at least one KEY=VALUE"),
        ("broker=mqtt://localhost", "broker can only be set on the kiosk"),
        ("--unset trusted_key", "trusted_key can only be set on the kiosk"),
        ("rotation=90", "did you mean rotate?"),
        ("rotate=45", "rotate: Input should be 0, 90, 180 or 270"),
        ("leave_s=nan", "leave_s: Input should be"),
        ("rotate", "rotate has no value"),
        ("rotate=90 ROTATE=180", "rotate is given twice"),
        ("group=a/b", "group: must be"),
        ("group=north", "use --device"),
        ("rotate=90 --timeout 0", "nothing was published"),
    ],
)
def test_bad_change_is_named_and_publishes_nothing(fleet, subscriber, arguments, cause):
    assert cause in set_(fleet, *arguments.split())
    assert all("/sync/" in got.topic for got in subscriber.received)


def test_real_agent_undoes_a_wrong_rotation_and_a_port_in_use_and_obeys_requests(
    fleet, broker, subscriber, tmp_path
):
    def run(*arguments):
        return fleet.command(*arguments, "--device", "lobby", *broker.flags)

    camera = write_captures(tmp_path / "camera", 0)
    flags = {"source": camera, "watch": True, "trusted_key": fleet.sender.public, "stall_s": 0.5}
    with Kiosk(tmp_path, broker, model=fleet.file(rigged("old")), **flags) as agent:
        subscriber.wait("model", state="active")
        assert set_(fleet, "rotate=90", "--device", "lobby") is None
        cv2.imwrite(str(camera / "turned.png"), cv2.rotate(eye(), cv2.ROTATE_90_COUNTERCLOCKWISE))
        assert subscriber.wait("prediction")[0]["sex"] == "female"
        assert set_(fleet, "rotate=270", "--device", "lobby") is None
        for number in range(8):
            cv2.imwrite(str(camera / f"{number}.png"), cv2.rotate(eye(), cv2.ROTATE_90_COUNTERCLOCKWISE))
        wait_for(lambda: subscriber.messages("model")[-1]["settings"]["state"] == "rolled_back")
        assert set_(fleet, "rotate=90", "--device", "lobby") is None
        assert set_(fleet, f"metrics_port={broker.port}", "--device", "lobby").startswith("halted")

        assert run("pause") is None
        started = agent.log().count(" is ready")
        assert run("restart") is None
        wait_for(lambda: agent.log().count(" is ready: paused") and agent.log().count(" is ready") > started)
        wait_for(lambda: run("resume", "--timeout", 2) is None)
        assert agent.stop() == 0
        assert run("pause") == "1 of 1 kiosks of device lobby did not pause"
    with agent:
        wait_for(lambda: subscriber.messages("status")[-1]["state"] == "online")
        [row] = json_lines(irisedge("fleet", "status", "--json", *broker.flags).stdout)
    assert (row["settings"], row["activity"], row["alerts"]) == ({"rotate": 90}, "running", [])
