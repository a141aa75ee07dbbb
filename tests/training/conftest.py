import json
from typing import NamedTuple

import pytest
import typer

from irisedge.cli.main import build_app
from support.models import simulated_manifest

QUICK = """
splits = 2
[[views]]
region = "periocular"
scale = 0.1
size = 5
bits = 5
block = 32
"""


class Printed(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]

    @property
    def json(self):
        [line] = self.lines
        return line


@pytest.fixture
def command(capsys):
    """Runs a command in this process, which spares each test the import of scikit-learn."""

    def run(name, *arguments):
        app = typer.main.get_command(build_app(name))
        status = app.main([name, *map(str, arguments)], standalone_mode=False)
        return Printed(status or 0, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def manifest(tmp_path_factory):
    return simulated_manifest(tmp_path_factory.mktemp("first"), subjects=20)


@pytest.fixture(scope="session")
def second(tmp_path_factory):
    return simulated_manifest(tmp_path_factory.mktemp("second"), subjects=12, first=20)


@pytest.fixture(scope="session")
def quick(tmp_path_factory):
    (path := tmp_path_factory.mktemp("recipe") / "quick.toml").write_text(QUICK)
    return path


@pytest.fixture
def train(command, manifest, quick, tmp_path):
    """Trains the quick recipe into `tmp_path / "model.onnx"`."""

    def run(*options, on=manifest):
        return command("train", on, "--recipe", quick, "--out", tmp_path / "model.onnx", "--json", *options)

    return run
