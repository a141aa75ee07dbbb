import pytest
from hypothesis import given
from hypothesis import strategies as st

from irisedge.core.limits import MODEL_BYTES
from irisedge.updates.messages import Deployment, Release, Wave
from irisedge_deploy.rollout import plans


def test_keygen_keeps_the_key_private_and_never_overwrites(command, tmp_path):
    assert command("keygen", "--out", tmp_path / "v1.2") is None
    key = tmp_path / "v1.2.key"
    first = key.read_bytes()
    assert "exists already" in command("keygen", "--out", tmp_path / "v1.2")
    assert (key.read_bytes(), key.stat().st_mode & 0o777) == (first, 0o600)
    assert (tmp_path / "v1.2.pub").read_text().startswith("-----BEGIN PUBLIC KEY")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("starter --key operator.key", "give either --group or --device"),
        ("starter --key operator.key --group a --device b", "give either --group or --device"),
        ("starter --key operator.key --group a/#", "--group 'a/#': must be"),
        ("starter --key operator.key --group a --waves 50,10", "must be rising percentages"),
        ("starter --key operator.key --group a --waves nan", "must be rising percentages"),
        ("starter --key operator.key --group a --canary typo --timeout 0", "--canary typo: not online"),
        ("starter --key operator.pub --group a", "operator.pub: not an unencrypted Ed25519 private key"),
        ("missing.onnx --key operator.key --group a", "missing.onnx: No such file"),
        ("operator.key --key operator.key --group a", "operator.key: not an ONNX model"),
        ("huge.onnx --key operator.key --group a", "over the limit of 64 MB"),
    ],
)
def test_bad_push_is_named_and_retains_nothing(fleet, subscriber, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    with (tmp_path / "huge.onnx").open("wb") as huge:
        huge.truncate(MODEL_BYTES + 1)
    assert cause in fleet.command("push", *arguments.split(), *fleet.broker.flags)
    assert all("/sync/" in got.topic for got in subscriber.received)


@given(st.integers(1, 300), st.lists(st.floats(0.01, 100), max_size=4).map(sorted))
def test_waves_only_grow_and_end_with_every_online_kiosk(count, percents):
    online, wave, reached = [f"k{number}" for number in range(count)], Wave(), set()
    for percent in (*percents, 100, 100):
        wave = plans.widen_wave(wave, "model", online, percent, ())
        now = {device for device in online if wave.reaches(device, "model")}
        assert reached <= now
        assert 1 <= len(now) < count * percent / 100 + 1
        reached = now
    assert reached == set(online)


@given(st.lists(st.sampled_from([b"a", b"b", b"c", "finish", "undo"]), max_size=12))
def test_no_series_of_commands_withdraws_the_model_that_it_sets(steps):
    deployment = Deployment.empty("topic")
    for step in steps:
        if isinstance(step, bytes):
            deployment = plans.start_push(deployment, Release.of(step, 1))
        else:
            deployment = plans.finish_push(deployment) if step == "finish" else plans.undo_push(deployment)
        assert deployment == type(deployment).model_validate_json(deployment.encode())
        assert not deployment.model or deployment.model.id not in deployment.withdrawn
