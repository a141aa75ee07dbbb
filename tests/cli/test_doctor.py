import numpy as np
import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from irisedge.cli import doctor, doctor_broker
from irisedge.settings import Settings
from support.broker import Broker, Subscriber, needs_mosquitto
from support.films import StreamCamera, eye, png, write_captures
from support.kiosk import Kiosk
from support.processes import irisedge
from support.relay import RuledRelay


@pytest.fixture
def failures(broker, tmp_path, monkeypatch):
    monkeypatch.setattr(doctor_broker, "TIMEOUT_S", 3)

    def failures(warnings=False, publish_probe=False, **settings):
        usual = {
            "model": "starter",
            "source": write_captures(tmp_path / "in", 1),
            "state_dir": tmp_path / "state",
        }
        found = [
            one
            for one in doctor.run_checks(Settings(**broker.settings | usual | settings), publish_probe)
            if not one.ok or (warnings and one.fix)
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
        ({"source": "absent/", "watch": True}, "camera", "no such folder"),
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


both_versions = pytest.mark.parametrize("version", ["5", "3.1.1"])
PREDICTION = "irisedge/kiosks/lobby/prediction"


@pytest.fixture
def key(tmp_path):
    public = Ed25519PrivateKey.generate().public_key()
    (tmp_path / "key.pub").write_bytes(public.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo))
    return tmp_path / "key.pub"


@needs_mosquitto
def test_publishing_is_proved_and_no_subscriber_sees_it(failures, broker, subscriber, key):
    subscriber.publish("irisedge/fleet/groups/default", b"{}", retain=True)
    assert failures(warnings=True, device_id="lobby", trusted_key=key) == {}
    with Subscriber(broker, "irisedge/kiosks/#") as late:
        subscriber.publish("irisedge/kiosks/lobby/end", {})
        late.wait("end")
        subscriber.wait("end")
    assert len(late.received) == 1
    assert {got.topic.rpartition("/")[2] for got in subscriber.received} == {"default", "doctor", "end"}


@both_versions
def test_a_denial_of_predictions_alone_is_named(failures, tmp_path, version):
    (tmp_path / "acl").write_text(f"topic deny {PREDICTION}\ntopic readwrite #\n")
    with Broker(tmp_path / "strict", f"acl_file {tmp_path}/acl") as strict:
        found = failures(broker=strict.url, mqtt_version=version, device_id="lobby")
    assert found == {"publish": f"publish denied: {PREDICTION}"}


@both_versions
def test_without_qos_2_only_a_probe_that_was_asked_for_is_sent(failures, tmp_path, version):
    (tmp_path / "acl").write_text(f"topic deny {PREDICTION}\ntopic readwrite #\n")
    with Broker(tmp_path / "strict", f"acl_file {tmp_path}/acl\nmax_qos 1") as strict:
        settings = {"broker": strict.url, "mqtt_version": version, "device_id": "lobby", "warnings": True}
        assert "only a real message would show" in failures(**settings)["publish"]
        assert "deni" in failures(**settings | {"warnings": False}, publish_probe=True)["publish"]
        assert failures(**settings | {"device_id": "hall"}, publish_probe=True) == {}


@both_versions
@pytest.mark.parametrize(
    ("config", "cause"), [("retain_available false", "retained"), ("max_packet_size 20000", "bytes")]
)
def test_a_broker_that_cannot_carry_models_is_named(failures, tmp_path, key, version, config, cause):
    with Broker(tmp_path / "small", config) as small:
        found = failures(broker=small.url, mqtt_version=version, trusted_key=key)
    assert list(found) == ["retain"]
    assert cause in found["retain"]


@needs_mosquitto
@both_versions
def test_a_denied_subscription_is_named(failures, broker, version):
    with RuledRelay(broker, denies_filter="fleet/groups") as relay:
        found = failures(broker=relay.url, mqtt_version=version)
    assert list(found) == ["updates"]
    assert "fleet/groups/default: subscription denied" in found["updates"]


def test_a_silent_subscription_is_a_warning(failures, key):
    assert "reading is denied" in failures(warnings=True, trusted_key=key)["updates"]


@pytest.mark.parametrize("rotate", [90, 180, 270])
def test_the_rotate_value_that_mends_a_turned_camera_is_named(broker, tmp_path, rotate):
    (tmp_path / "turned.png").write_bytes(png(np.ascontiguousarray(np.rot90(eye(), rotate // 90))))

    def camera(**more):
        settings = Settings(**broker.settings, model="starter", source=tmp_path / "turned.png", **more)
        return next(finding for finding in doctor.run_checks(settings) if finding.check == "camera")

    assert camera().fix == f"Set rotate = {rotate}."
    assert camera(rotate=rotate).ok
