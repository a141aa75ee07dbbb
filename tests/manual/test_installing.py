"""The package as users get it: outside the checkout, in a new environment."""

import shutil
import subprocess
import sys
import tomllib

import pytest

from support.data import ROOT
from support.films import write_captures

SOURCES = ("agent", "training", "deploy", "pyproject.toml", "README.md", "LICENSE", ".gitignore")


def call(*command, cwd):
    return subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)


def must(*command, cwd):
    result = call(*command, cwd=cwd)
    assert result.returncode == 0, result.stderr
    return result


@pytest.mark.timeout(500)
def test_a_wheel_runs_a_kiosk_and_a_git_url_with_its_extra_runs_the_demo(tmp_path, broker, subscriber):
    clone, bin_folder = tmp_path / "clone", tmp_path / "venv/bin"
    clone.mkdir()
    for name in SOURCES:
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, clone / name)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for step in (["init"], ["add", "."], ["commit", "-m", "all"]):
        must(*git, *step, cwd=clone)
    must(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, cwd=clone)
    must(sys.executable, "-m", "venv", "--without-pip", "venv", cwd=tmp_path)
    pip = [sys.executable, "-m", "pip", "--python", bin_folder / "python"]
    install = [*pip, "install", "--no-compile", "--constraint", ROOT / "constraints.txt"]
    irisedge = bin_folder / "irisedge"

    must(*install, *tmp_path.glob("*.whl"), cwd=tmp_path)
    agent = ["run", "--source", write_captures(tmp_path / "in", 2), "--model", "starter", *broker.flags]
    imports = must(bin_folder / "python", "-X", "importtime", irisedge, *agent, cwd=tmp_path).stderr
    subscriber.wait("prediction", 2)
    assert "onnxruntime" in imports
    assert "irisedge_training" not in imports
    assert "fleet" in must(irisedge, "--help", cwd=tmp_path).stdout
    for command, extra in [(["demo"], "[demo]"), (["train", "m.csv", "--out", "m.onnx"], "[train]")]:
        refused = call(irisedge, *command, cwd=tmp_path)
        [line] = refused.stderr.splitlines()
        assert (refused.returncode, extra in line) == (1, True)

    must(*pip, "uninstall", "--yes", "irisedge", cwd=tmp_path)
    must(*install, f"irisedge[demo] @ git+file://localhost{clone}", cwd=tmp_path)
    shutil.rmtree(clone)
    assert "Visit 1: " in must(irisedge, "demo", "--visits", 1, cwd=tmp_path).stdout


def test_the_base_install_resolves_to_wheels_for_64_bit_raspberry_pi_os(tmp_path):
    needs = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    platforms = [
        f"--platform=manylinux_2_{minor}_aarch64" for minor in range(17, 37)
    ]  # Debian 12 has glibc 2.36
    download = ["download", "--only-binary=:all:", *platforms]
    must(
        sys.executable, "-m", "pip", *download, "--constraint", ROOT / "constraints.txt", *needs, cwd=tmp_path
    )
    native = {path.name.partition("-")[0] for path in tmp_path.glob("*aarch64.whl")}
    assert native >= {"numpy", "onnxruntime", "opencv_python_headless", "cryptography", "pydantic_core"}
