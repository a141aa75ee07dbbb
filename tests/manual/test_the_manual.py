"""The docs against the code. The pages on installing and on fleets are run in tests/deploy."""

import os
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from irisedge.cli.main import build_app
from irisedge.core import limits
from irisedge.settings import Settings, load_settings
from support.data import ROOT
from support.films import eye, people, png, write_captures
from support.kiosk import Kiosk
from support.models import drawn_subject, write_model
from support.processes import irisedge, wait_for

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)


def commands(page):
    lines = (line for block in blocks(page, "sh") for line in block.replace("\\\n", " ").splitlines())
    return [line for line in lines if line.startswith("irisedge ")]


def shell(line, folder):
    env = {**os.environ, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    result = subprocess.run(line, shell=True, cwd=folder, env=env, capture_output=True, text=True)
    assert result.returncode == 0, f"{line}\n{result.stderr}"


def test_the_generated_pages_are_current():
    for path, text in runpy.run_path(str(ROOT / "docs/generate.py"))["generated"]().items():
        assert path.read_text() == text, "run `make docs`"
    reference = (ROOT / "docs/settings.md").read_text()
    assert all(f"| `{key}` |" in reference for key in Settings.model_fields)


def test_the_stated_limits_are_the_codes():
    table = (ROOT / "docs/settings.md").read_text().partition("## Limits")[2]
    for name, value in vars(limits).items():
        if name.endswith(("_BYTES", "_PIXELS")):
            spellings = f"{value:,} ", f"{value / 2**20:g} MB", f"{value / 2**10:g} KB"
            assert any(spelling in table for spelling in spellings), name


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]


@pytest.mark.parametrize("line", sorted({line for page in PAGES for line in commands(page)}))
def test_every_documented_command_parses(line):
    arguments = shlex.split(re.split(r" [|>] ", line)[0], comments=True)[1:]
    command = typer.main.get_command(build_app(arguments[0]))
    while hasattr(command, "commands"):
        command = command.commands[arguments.pop(0)]
    assert command.make_context("irisedge", arguments).params


def test_the_example_config_loads(tmp_path):
    (tmp_path / "kiosk.toml").write_text(blocks("docs/settings.md", "toml")[0])
    assert load_settings(Settings, {}, tmp_path / "kiosk.toml").device_id == "lobby-1"


def test_the_readmes_python_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("eye.png").write_bytes(png(eye()))
    exec(blocks("README.md", "python")[0], {})
    assert re.match(r"(female|male|undetermined) 0\.\d+", capsys.readouterr().out)


def test_the_sdk_example_runs(tmp_path, monkeypatch, broker, subscriber):
    monkeypatch.chdir(tmp_path)
    write_model(tmp_path / "lobby.onnx")
    settings = f'"{broker.url}", mqtt_version="{broker.version}"'
    exec(
        blocks("docs/visits.md", "python")[0].replace('"mqtt://127.0.0.1"', settings),
        {"sdk_frames": lambda: people(1)},
    )
    assert subscriber.wait("prediction")[0]["model"]["name"] == "lobby"


def test_the_watched_folder_example_runs(tmp_path, broker, subscriber):
    [line] = commands("docs/cameras.md")
    write_model(tmp_path / "lobby.onnx")
    (tmp_path / "in").mkdir()
    for side in "LR":
        (tmp_path / f"in/c41-{side}.png").write_bytes(png(eye()))
    kiosk = Kiosk(tmp_path, broker)
    kiosk.command[kiosk.command.index("run") :] = [*shlex.split(line)[1:], *broker.flags, "--source", "in"]
    with kiosk:
        [message] = subscriber.wait("prediction")
        wait_for(lambda: not any((tmp_path / "in").iterdir()))
    assert (message["request"], message["frames"]) == ("c41", 2)


def test_the_main_guide_leads_from_volunteers_to_predictions_with_the_new_model(tmp_path, broker, subscriber):
    collect, *rest = commands("docs/train.md")
    connection = "".join(f'{key} = "{value}"\n' for key, value in broker.settings.items())
    (tmp_path / "operator.toml").write_text(connection)
    (tmp_path / "kiosk.toml").write_text(connection + 'source = "camera"\n')
    camera = write_captures(tmp_path / "camera", 0)
    for number in range(1, 18):
        for side, (frame, _) in enumerate(drawn_subject(number)):
            (camera / f"{side}.png").write_bytes(png(frame))
        shell(
            collect.replace("v001", f"v{number:03}").replace("female", "female" if number % 2 else "male"),
            tmp_path,
        )
    irisedge("fleet", "keygen", "--out", tmp_path / "release")

    with Kiosk(tmp_path, broker, model=None, source=camera, watch=True, trusted_key="release.pub"):
        subscriber.wait("model", state="waiting_for_model")
        for line in rest:
            shell(line, tmp_path)
        messages = subscriber.wait("prediction", 2)
    assert {message["model"]["name"] for message in messages} == {"lobby"}
    assert all(message["probability_female"] is not None for message in messages)
    assert "v002" not in (tmp_path / "volunteers/manifest.csv").read_text()
    assert (tmp_path / "lobby.html").exists()
    for line in commands("docs/troubleshooting.md"):
        if line.split()[1] in ("doctor", "predict", "locate"):  # the others run until they are stopped
            shell(f"IRISEDGE_MODEL=lobby.onnx {line.replace('captures/', 'camera/')}", tmp_path)
