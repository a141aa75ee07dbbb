"""`preview` and `collect` on a kiosk that the fleet has changed."""

import json
import subprocess
from urllib.request import urlopen

import numpy as np
import pytest

from irisedge import read_image
from irisedge.cli.deployed import as_deployed
from irisedge.settings import KioskSettings
from irisedge.updates.messages import SettingsRelease, digest
from irisedge.updates.record import InstalledModel, SettingsLayers
from irisedge.updates.store import Store
from support.films import eye, png
from support.processes import IRISEDGE, irisedge, wait_for
from support.rigged import REFUSES_ALL, rigged


@pytest.fixture
def store(tmp_path):
    """Of a kiosk whose camera hangs upside down, which its group's settings mend."""
    (tmp_path / "turned.png").write_bytes(png(eye()[::-1, ::-1].copy()))
    (tmp_path / "kiosk.toml").write_text(
        'source = "turned.png"\nstate_dir = "."\ngroup = "north"\nrotate = 90'
    )
    store, release = (
        Store(tmp_path / "models"),
        SettingsRelease(values={"rotate": 180, "triggered": True}, push=1),
    )
    store.update(settings=SettingsLayers(group=release, group_name="north"))
    return store


def hint(folder, *flags):
    def view():
        with urlopen(f"{url}/view") as response:
            return json.load(response)

    command = [*IRISEDGE, "preview", "--config", folder / "kiosk.toml", "--port", "0", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = process.stdout.readline().strip().rstrip("/")
            return wait_for(lambda: "picture" in (shown := view()) and shown)["text"]
        finally:
            process.terminate()


def test_the_preview_applies_remote_settings_unless_a_flag_tries_another_value(store, tmp_path):
    assert "Good" in hint(tmp_path)
    assert "set rotate = 180" in hint(tmp_path, "--rotate", "0")


def test_the_preview_judges_by_the_pushed_model_unless_another_is_named(store, tmp_path):
    model = rigged("strict", **REFUSES_ALL)
    store.path(digest(model)).write_bytes(model)
    store.update(models=(InstalledModel(id=digest(model), push=1),))
    assert hint(tmp_path) == "Move closer"
    assert "Good" in hint(tmp_path, "--model", "starter")


def test_collect_saves_the_picture_that_the_agent_sees(store, tmp_path):
    volunteer = "--subject", "a", "--sex", "female", "--out", tmp_path / "set"
    done = irisedge("collect", "--config", tmp_path / "kiosk.toml", *volunteer)
    assert "rotate=180 applies" in done.stderr
    [saved] = (tmp_path / "set").rglob("*.png")
    assert np.array_equal(read_image(saved), eye())


def test_a_state_folder_that_cannot_be_read_is_named(tmp_path, capsys):
    local = KioskSettings(state_dir=tmp_path / ("x" * 300))
    assert as_deployed(local, ()) == local
    assert "no remote setting" in capsys.readouterr().err
