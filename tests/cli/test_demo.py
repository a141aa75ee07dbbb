import re
import subprocess

import pytest

from support.dashboard import fetch
from support.films import write_captures
from support.processes import IRISEDGE, irisedge, json_lines, wait_for

KIOSK_VARIABLES = {"IRISEDGE_COUNTS_ONLY": "1", "IRISEDGE_PASSWORD_FILE": "/missing", "IRISEDGE_TYPO": "1"}


def test_it_prints_a_line_a_visit_with_both_sexes_and_says_what_they_are_worth():
    result = irisedge("demo", env=KIOSK_VARIABLES)
    assert result.returncode == 0, result.stderr
    answers = [re.fullmatch(r"Visit \d: (\w+) \(.*\)", line)[1] for line in result.stdout.splitlines()]
    assert len(answers) == 5
    assert {"female", "male"} <= set(answers)
    assert "mean nothing" in result.stderr
    assert "irisedge demo --dashboard" in result.stderr


def test_json_gives_the_messages_of_footage_that_ends_early(tmp_path):
    result = irisedge("demo", "--json", "--source", write_captures(tmp_path / "in", 3))
    topics = [line["topic"] for line in json_lines(result.stdout)]
    assert (result.returncode, topics.count("irisedge/kiosks/demo/prediction")) == (0, 3)
    assert "irisedge/kiosks/demo/status" in topics


def test_one_of_three_kiosks_raises_a_real_alert_on_the_dashboard(monkeypatch):
    for name, value in KIOSK_VARIABLES.items():
        monkeypatch.setenv(name, value)
    with subprocess.Popen([*IRISEDGE, "demo", "--dashboard"], stdout=subprocess.PIPE, text=True) as process:
        try:
            url = process.stdout.readline().strip()
            wait_for(lambda: "rotate=180" in fetch(url)[1], timeout=150, pause=1)
            metrics = fetch(f"{url}metrics")[1]
        finally:
            process.terminate()
    assert process.returncode == 0
    assert re.findall(r'_problem{device="(.*?)".*kind="(.*)"', metrics) == [("lobby-2", "camera_turned")]
    assert len(re.findall(r"^irisedge_fleet_online{.*} 1", metrics, re.MULTILINE)) == 3


@pytest.mark.parametrize("flags", [["--json"], ["--model", "missing.onnx"]])
def test_the_fleet_refuses_what_it_cannot_use(flags):
    result = irisedge("demo", "--dashboard", *flags)
    assert (result.returncode > 0, flags[-1] in result.stderr, result.stdout) == (True, True, "")
