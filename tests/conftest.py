import os

import pytest
from hypothesis import HealthCheck, settings

import irisedge  # noqa: F401  Before any test imports onnxruntime, so that it sends no telemetry.
from support.broker import Broker, Subscriber
from support.data import ROOT
from support.released import ReleasedCheckout

FAST_FOLDERS = {"settings", "simulator", "vision", "model", "visits"}

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")

for variable in [name for name in os.environ if name.upper().startswith("IRISEDGE_")]:
    del os.environ[variable]


@pytest.fixture(autouse=True)
def _own_state_folder(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))


@pytest.fixture
def broker(tmp_path_factory):
    with Broker(tmp_path_factory.mktemp("broker")) as running:
        yield running


@pytest.fixture
def subscriber(broker):
    with Subscriber(broker) as listening:
        yield listening


@pytest.fixture(scope="session")
def released(tmp_path_factory):
    return ReleasedCheckout(tmp_path_factory.mktemp("released"))


def pytest_collection_modifyitems(items):
    for item in items:
        folder = item.path.relative_to(ROOT / "tests").parts[0]
        if folder in FAST_FOLDERS and "broker" not in item.fixturenames and "real" not in item.nodeid:
            item.add_marker("fast")


def pytest_sessionfinish(session):
    """In CI a skipped test is a failure: it means that a real part is missing."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("CI") and reporter and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
