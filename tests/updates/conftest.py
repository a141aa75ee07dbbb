import pytest

from support.fleet import LightKiosk, Sender, TrialInProcess, shorten_startup_check
from support.rigged import rigged


@pytest.fixture
def sender(tmp_path, subscriber):
    return Sender(tmp_path, subscriber)


@pytest.fixture
def old_model(tmp_path):
    path = tmp_path / "old.onnx"
    path.write_bytes(rigged("old"))
    return path


@pytest.fixture
def kiosk(tmp_path, broker, sender, old_model):
    """Serves the model `old`, and trusts `sender`."""
    with LightKiosk(tmp_path, broker, model=old_model, trusted_key=sender.public) as running:
        running.wait(state="active", name="old")
        yield running


@pytest.fixture
def quick_trials(monkeypatch):
    monkeypatch.setattr("irisedge.updates.candidate.Trial", TrialInProcess)


@pytest.fixture
def quick_settings(monkeypatch):
    shorten_startup_check(monkeypatch)
