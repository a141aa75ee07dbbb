import pytest

from irisedge.cli import doctor
from irisedge.settings import Settings
from support.broker import Broker
from support.films import StreamCamera, eye, write_captures
from support.kiosk import Kiosk
from support.processes import irisedge


@pytest.fixture
def failures(broker, tmp_path, monkeypatch):
    monkeypatch.setattr(doctor, "TIMEOUT_S", 1)

    def failures(**settings):
        usual = {
            "model": "starter",
            "source": write_captures(tmp_path / "in", 1),
            "state_dir": tmp_path / "state",
        }
        found = [
            one for one in doctor.run_checks(Settings(**broker.settings | usual | settings)) if not one.ok
        ]
        assert all(finding.fix for finding in found)
        return {finding.check: finding.detail for finding in found}

    return failures


def test_a_sound_kiosk_passes_and_nothing_is_changed(failures, tmp_path):
    assert failures(delete_after=True) == {}
    assert [path.name for path in tmp_path.rglob("*")] == ["in", "000000.png"]


@pytest.mark.parametrize(
    ("settings", "check", "cause"),
    [
        ({"trusted_key": "absent.pub"}, "config", "absent.pub"),
        ({"state_dir": "/dev/null/state"}, "state", "not a folder"),
        ({"model": "absent.onnx"}, "model", "absent.onnx"),
        ({"model": None}, "model", "no model"),
        ({"source": "/dev/v4l/by-id/absent"}, "camera", "not plugged in"),
        ({"source": None}, "camera", "no source"),
    ],
)
def test_each_fault_fails_its_own_check(failures, settings, check, cause):
    found = failures(**settings)
    assert list(found) == [check]
    assert cause in found[check]


def test_a_broker_that_is_down_fails(failures, broker):
    broker.kill()
    assert "refused" in failures()["broker"]


@pytest.mark.parametrize(("version", "cause"), [("5", "denied"), ("3.1.1", "never delivered")])
def test_a_denied_publish_fails_under_both_versions(failures, tmp_path, version, cause):
    (tmp_path / "acl").write_text("topic read #\n")
    with Broker(tmp_path / "strict", f"acl_file {tmp_path}/acl") as strict:
        assert cause in failures(broker=strict.url, mqtt_version=version)["broker"]


def test_the_command_does_not_disturb_a_running_agent(broker, subscriber, tmp_path):
    with StreamCamera(eye()) as camera, Kiosk(tmp_path, broker, source=camera.url) as kiosk:
        subscriber.wait("status", state="online")
        flags = kiosk.command[kiosk.command.index("run") + 1 :]
        result = irisedge("doctor", *flags)
        assert result.returncode == 0, result.stdout
        assert "an agent is running" in result.stdout
        assert subscriber.messages("status") == [{"state": "online"}]
    result = irisedge("doctor", *flags, "--source", "absent.mp4")
    assert result.returncode == 1
    assert "FAIL camera  absent.mp4" in result.stdout
