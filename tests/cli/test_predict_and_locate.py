import cv2
import pytest

from irisedge import Predictor, locate
from irisedge.cli.main import BUILT_IN
from support.films import empty, eye, png, write_captures
from support.processes import irisedge, json_lines


def test_predict_prints_what_the_python_api_gives_in_order_on_all_cores(tmp_path):
    folder = write_captures(tmp_path / "in", 40)
    result = irisedge("predict", folder, "--json")
    model = Predictor.load("starter")
    assert json_lines(result.stdout) == [
        {"path": str(path), **model.predict(eye(number % 3)).to_json()}
        for number, path in enumerate(sorted(folder.iterdir()))
    ]
    assert "starter model" in result.stderr
    assert result.returncode == 0


@pytest.mark.parametrize("command", ["predict", "locate"])
def test_each_bad_file_is_one_line_and_stops_nothing(tmp_path, command):
    (tmp_path / "empty.png").touch()
    (tmp_path / "good.png").write_bytes(png(eye()))
    for suffix in (".png", ".jpg", ".tif", ".jp2"):
        (tmp_path / f"half{suffix}").write_bytes(cv2.imencode(suffix, eye())[1].tobytes()[:3000])
    result = irisedge(command, tmp_path / "absent\x1b[2J.png", tmp_path, "--json")
    assert [fields["path"] for fields in json_lines(result.stdout)] == [str(tmp_path / "good.png")]
    faults = [line for line in result.stderr.splitlines() if "starter model" not in line]
    assert [line.split(": ")[1].rpartition("/")[2] for line in faults] == [
        r"absent\x1b[2J.png", "empty.png", "half.jp2", "half.jpg", "half.png", "half.tif",
    ]  # fmt: skip
    assert result.returncode == 1


def test_a_corrupt_model_is_one_line(tmp_path):
    (tmp_path / "m.onnx").write_bytes(b"rubbish")
    result = irisedge("predict", write_captures(tmp_path / "in", 1), "--model", tmp_path / "m.onnx")
    [line] = result.stderr.splitlines()
    assert "m.onnx: " in line
    assert (result.returncode, result.stdout) == (1, "")


def test_locate_gives_circles_and_an_overlay_for_each_image(tmp_path):
    for subject, frame in {"a": eye(), "b": empty()}.items():
        (tmp_path / "in" / subject).mkdir(parents=True)
        (tmp_path / "in" / subject / "1.png").write_bytes(png(frame))
    found, blank = json_lines(
        irisedge("locate", tmp_path / "in", "--json", "--overlay", tmp_path / "out").stdout
    )
    assert found == {"path": str(tmp_path / "in/a/1.png"), **locate(eye()).to_json()}
    assert found["iris"] == pytest.approx({"x": 160, "y": 135, "r": 46}, abs=3)
    assert (blank["reason"], blank["iris"], blank["pupil"]) == ("no_eye", None, None)
    assert len(list((tmp_path / "out").glob("1.*.png"))) == 2


def test_help_lists_every_command_and_loads_no_heavy_library():
    result = irisedge("--help", env={"PYTHONPROFILEIMPORTTIME": "1"})
    listed = {line.split()[0] for line in result.stdout.partition("Commands:")[2].strip().splitlines()}
    assert listed >= {*BUILT_IN, "train", "evaluate", "calibrate", "filters", "sweep", "fleet"}
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "cv2", "pydantic", "onnxruntime", "sklearn", "cryptography"}


def test_bench_times_each_stage():
    times = {row["stage"]: row for row in json_lines(irisedge("bench", "--seconds", 0, "--json").stdout)}
    assert {"find the eye", "graph", "frame to answer, cold", "store a prediction"} <= set(times)
    assert all(0 < row["median_ms"] <= row["p99_ms"] for row in times.values())
