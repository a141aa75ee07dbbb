import cv2
import numpy as np
import onnx
import onnxruntime
import psutil
import pytest

from irisedge import IrisEdgeError, Predictor
from irisedge_training import storage
from irisedge_training.classifiers import linear
from support.models import drawn_subject, read_rows, score_eye, simulated_manifest, write_rows
from support.processes import irisedge

FUSED = """
extends = "default"
splits = 1
augmentation.copies = 3

[[views]]
region = "periocular"
scale = 0.1
filters = "eyes"
size = 7
bits = 6
features = "soft-blocks"

[[views]]
region = "normalized-masked"
size = 5
bits = 5
block = 10
padding = ["reflect", "wrap"]

[[views]]
region = "normalized-masked"
filters = "bank.mat"
size = 3
bits = 5
features = "histogram"
"""


def test_a_trained_model_finds_the_planted_signal_in_other_people(train, command, second, tmp_path):
    validation = train().json
    evaluation = command("evaluate", tmp_path / "model.onnx", second, "--json").json
    assert validation["accuracy"] > 0.85
    assert evaluation["accuracy"] > 0.85
    assert evaluation["id"] == validation["id"]


def test_the_model_runs_in_plain_onnxruntime(train, tmp_path):
    train()
    predictor, (frame, eye) = Predictor.load(tmp_path / "model.onnx"), drawn_subject(30)[0]
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    [probability] = session.run(["probability_female"], predictor.inputs(frame, eye))
    assert probability.item() == pytest.approx(score_eye(predictor, frame, eye).probability_female, abs=1e-5)


def test_regions_and_filters_fuse_into_the_same_bytes_on_any_number_of_cores(command, manifest, tmp_path):
    (tmp_path / "fused.toml").write_text(FUSED)
    command("filters", manifest.parent, "--size", 3, "--bits", 5, "--out", tmp_path / "bank.mat")
    options = ("train", manifest, "--recipe", tmp_path / "fused.toml", "--name", "fused", "--force", "--out")
    command(*options, tmp_path / "a.onnx", "--jobs", 1)
    assert irisedge(*options, tmp_path / "b.onnx", "--jobs", 3).returncode == 0
    command(*options, tmp_path / "c.onnx", "--seed", 1)
    a, b, c = ((tmp_path / f"{name}.onnx").read_bytes() for name in "abc")
    assert a == b != c
    assert str(tmp_path).encode() not in a
    assert [put.name for put in onnx.load_from_string(a).graph.input] == [
        "periocular@0.1",
        "normalized-masked@1",
    ]


def test_a_manifest_without_circles_is_located(train, tmp_path):
    figures = train(on=simulated_manifest(tmp_path / "bare", circles=False)).json
    assert "located circles" in figures["method"]
    assert figures["accuracy"] > 0.8


def test_the_spectrum_is_stated_or_unknown_and_never_guessed(train):
    unstated = train()
    assert unstated.json["spectrum"] == "unknown"
    assert "--spectrum" in unstated.err
    assert train("--spectrum", "nir").json["spectrum"] == "nir"


def test_a_model_no_better_than_chance_is_written_only_by_force(train, manifest, tmp_path, capsys):
    rows = [row | {"sex": "female" if row["site"] == "north" else "male"} for row in read_rows(manifest)]
    meaningless = write_rows(tmp_path / "m.csv", rows)
    with pytest.raises(IrisEdgeError, match=r"not written: .* no better than chance"):
        train(on=meaningless)
    assert '"balanced_accuracy"' in capsys.readouterr().out
    assert not (tmp_path / "model.onnx").exists()
    train("--force", on=meaningless)
    assert not Predictor.load(tmp_path / "model.onnx").card.is_better_than_chance


def test_the_default_recipe_narrows_its_region_to_iso_cropped_records(train, manifest, tmp_path):
    rows = []
    for number, row in enumerate(read_rows(manifest)):
        x, y, r = (float(row[f"iris_{part}"]) for part in "xyr")
        left, top = round(x - 1.6 * r), round(y - 1.2 * r)
        cv2.imwrite(
            str(tmp_path / f"{number}.png"),
            cv2.imread(row["path"])[top : round(y + 1.2 * r), left : round(x + 1.6 * r)],
        )
        rows.append(row | {"path": f"{number}.png", "iris_x": x - left, "iris_y": y - top})
    printed = train("--recipe", "default", "--splits", 1, "--force", on=write_rows(tmp_path / "m.csv", rows))
    assert "so it takes cropped" in printed.err
    assert "out_of_frame" not in printed.json["unscored"]
    assert {crop.region for crop in Predictor.load(tmp_path / "model.onnx").card.inputs} == {"cropped"}


def test_an_unreadable_image_is_named_and_the_rest_are_trained_on(train, manifest, tmp_path):
    rows = read_rows(manifest)
    (tmp_path / "corrupt.png").write_text("no picture")
    rows[0]["path"], rows[2]["path"] = "corrupt.png", "missing.png"
    printed = train(on=write_rows(tmp_path / "list.csv", rows))
    assert (printed.status, printed.json["unscored"]) == (1, {"unreadable": 2})
    assert "corrupt.png: " in printed.err
    assert "missing.png: No such file" in printed.err
    assert Predictor.load(tmp_path / "model.onnx").card.trained_on.images == len(rows) - 2


def test_a_duplicate_image_under_another_subject_is_refused_by_name(train, manifest, tmp_path):
    rows = read_rows(manifest)
    cv2.imwrite(str(tmp_path / "copy.bmp"), cv2.imread(rows[0]["path"]))
    rows[5]["path"] = "copy.bmp"
    with pytest.raises(
        IrisEdgeError, match=r"line 7: .*copy.bmp \(subject 's2'\) is the same image as .*000-left"
    ):
        train(on=write_rows(tmp_path / "list.csv", rows))


def test_a_subject_with_another_sex_in_a_second_manifest_is_refused(train, manifest, tmp_path):
    other = write_rows(tmp_path / "other.csv", [read_rows(manifest)[0] | {"sex": "female"}])
    with pytest.raises(
        IrisEdgeError, match=r"subject 's0' is female here, but male in .*manifest.csv, line 2"
    ):
        train(other)


def test_too_few_subjects_are_refused(train, manifest, tmp_path):
    with pytest.raises(IrisEdgeError, match=r"few\.csv: too few subjects: 4 women and 5 men"):
        train(on=write_rows(tmp_path / "few.csv", read_rows(manifest)[:18]))


def test_the_fewest_subjects_allowed_are_enough(train, manifest, tmp_path):
    assert train(on=write_rows(tmp_path / "few.csv", read_rows(manifest)[:20:2])).status == 0


def test_numeric_labels_need_their_mapping_and_then_give_the_same_figures(train, manifest, tmp_path):
    rows = [row | {"sex": int(row["sex"] == "male")} for row in read_rows(manifest)]
    numeric = write_rows(tmp_path / "numeric.csv", rows)
    with pytest.raises(IrisEdgeError, match="--sex-labels"):
        train(on=numeric)
    assert train("--sex-labels", "0=female,1=male", on=numeric).json == train().json


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--out", "/no/such/model.onnx"), "/no/such is not a folder"),
        (("--out", "."), "not a regular file"),
        (("--recipe", "bobeldyk"), "not a recipe.*bobeldyk-ocular"),
        (("--classifier", "svm"), "classifier: Input should be 'linear-svm'"),
        (("--target-accuracy", 95), "between 0.5 and 1"),
        (("--by", "age"), "--by age: .* has only subject, sex, eye, site"),
        (("--name", ""), "--name"),
    ],
)
def test_a_bad_option_is_refused(train, options, cause):
    with pytest.raises(IrisEdgeError, match=cause):
        train(*options)


def test_an_output_never_replaces_an_input(train, manifest):
    with pytest.raises(IrisEdgeError, match="already uses that file"):
        train("--report", manifest)


def test_a_failure_is_one_line_and_a_status(tmp_path):
    result = irisedge("train", tmp_path / "gone.csv", "--out", tmp_path / "model.onnx")
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr == f"irisedge: {tmp_path}/gone.csv: No such file or directory\n"


@pytest.mark.parametrize(
    ("recipe", "cause"),
    [
        ('extends = "tapia-mbsif"', "rbf-svm takes at most 10,000 images"),
        ('extends = "bobeldyk-ocular"\nclassifier = "adaboost"', "adaboost takes at most 100,000,000 values"),
        ("[[views]]\nscale = 4\n" * 16, "needs [0-9,.]+ GB for 30,000 images"),
    ],
    ids=["kernel", "trees", "memory"],
)
def test_work_that_could_not_finish_is_refused_before_any_image_is_read(train, tmp_path, recipe, cause):
    rows = [{"path": "gone.png", "subject": number, "sex": "FM"[number % 2]} for number in range(30_000)]
    (tmp_path / "large.toml").write_text(recipe)
    with pytest.raises(IrisEdgeError, match=cause):
        train("--recipe", tmp_path / "large.toml", on=write_rows(tmp_path / "list.csv", rows))


def test_without_an_eye_column_one_svm_serves_both_eyes_and_the_user_is_told(train, manifest, tmp_path):
    bare = write_rows(tmp_path / "bare.csv", [row | {"eye": ""} for row in read_rows(manifest)])
    printed = train("--classifier", "per-eye-svm", on=bare)
    assert "With an eye column" in printed.err
    assert printed.json["auc"] == train(on=bare).json["auc"]


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ({"iris_r": 1e9}, "the iris circle on line 2 does not suit a 160x120 image"),
        ({"iris_x": -1e30}, "the iris circle on line 2 does not suit"),
        ({"pupil_x": 80, "pupil_y": 66, "pupil_r": 40}, "the pupil on line 2 is not inside the iris"),
    ],
)
def test_an_impossible_circle_is_named_and_the_rest_are_trained_on(train, manifest, tmp_path, cells, cause):
    first, *rest = read_rows(manifest)
    printed = train(on=write_rows(tmp_path / "list.csv", [first | cells, *rest]))
    assert (printed.status, printed.json["unscored"]) == (1, {"unreadable": 1})
    assert f"000-left.png: {cause}" in printed.err


def test_crops_and_codes_in_temporary_files_give_the_same_model(train, monkeypatch):
    monkeypatch.setattr(linear, "SHARD_ROWS", 20)
    in_memory = train().json["id"]
    monkeypatch.setattr(storage, "MAX_BYTES_IN_MEMORY", 0)
    assert train().json["id"] == in_memory


def test_an_array_in_a_file_gives_its_memory_back_and_keeps_its_values(monkeypatch):
    monkeypatch.setattr(storage, "MAX_BYTES_IN_MEMORY", 0)
    array = storage.allocate((64, 1 << 20), np.uint8)
    array[:] = 7
    before = psutil.Process().memory_info().rss
    storage.page_out(array[1:])
    assert before - psutil.Process().memory_info().rss > 0.9 * array.nbytes
    assert (array == 7).all()
