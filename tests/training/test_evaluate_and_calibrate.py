import cv2
import numpy as np
import onnx
import pytest

from irisedge import IrisEdgeError, Predictor, read_image
from irisedge_training.export.model_file import attach_card
from support.models import read_rows, write_rows


@pytest.fixture
def model(train, tmp_path):
    train()
    return tmp_path / "model.onnx"


def test_evaluate_agrees_with_predict_image_for_image(command, second):
    rows, starter = read_rows(second), Predictor.load("starter")
    answers = [starter.predict(read_image(row["path"])).sex for row in rows]
    figures = command("evaluate", "starter", second, "--json").json
    right = np.mean([answer == row["sex"] for answer, row in zip(answers, rows, strict=True)])
    assert figures["accuracy_with_abstentions_wrong"] == pytest.approx(right, abs=1e-4)
    assert sum(figures["undetermined"].values()) == answers.count("undetermined")


def test_the_manifests_circles_do_not_rescue_a_missed_eye(command, model, second, tmp_path):
    cv2.imwrite(str(tmp_path / "blank.png"), np.full((120, 160), 99, np.uint8))
    rows = read_rows(second)[:4]
    rows[0]["path"], rows[1]["path"] = "blank.png", "gone.png"
    printed = command("evaluate", model, write_rows(tmp_path / "m.csv", rows), "--json")
    assert (printed.status, printed.json["scored"]) == (1, 0.5)
    assert printed.json["undetermined"].items() >= {"no_eye": 1, "unreadable": 1}.items()
    assert printed.json["accuracy"] <= 0.5


def test_evaluating_on_the_training_images_is_called_out(command, model, manifest, second):
    assert "say nothing about other people" in command("evaluate", model, manifest).err
    assert not command("evaluate", model, second, "--json").json["trained_on_these"]


def test_figures_break_down_by_any_column(command, model, second):
    others = command("evaluate", model, second, "--by", "Site", "--json").json["others"]
    assert {name: one["images"] for name, one in others.items()} == {
        "with the manifest's circles": 24,
        "site=north": 12,
        "site=south": 12,
    }


def test_one_image_is_enough_to_evaluate_and_report(command, second, tmp_path):
    one = write_rows(tmp_path / "m.csv", read_rows(second)[:1])
    assert command("evaluate", "starter", one, "--json", "--report", tmp_path / "r.html").json["auc"] is None
    assert "Model card" in (tmp_path / "r.html").read_text()


def test_calibrate_repairs_a_threshold_and_limits_that_do_not_suit_the_camera(
    command, model, second, tmp_path
):
    card = Predictor.load(model).card
    unsuited = {
        "calibration": card.calibration.model_copy(update={"offset": 50}),
        "limits": card.limits.model_copy(update={"min_iris_radius": 25.5}),
    }
    model.write_bytes(attach_card(onnx.load(model), card.model_copy(update=unsuited)))
    figures = command("calibrate", model, second, "--target-accuracy", 0.95, "--json").json
    assert figures["others"]["before calibration"]["accuracy"] < 0.5
    assert figures["accuracy"] > 0.85

    old, new = Predictor.load(model), Predictor.load(tmp_path / "model-calibrated.onnx")
    assert command("evaluate", figures["model"], second, "--json").json["accuracy"] > 0.85
    assert new.run(new.sample_inputs(), "score") == old.run(old.sample_inputs(), "score")
    assert (new.card.calibration.refitted_on.images, new.card.calibration.target_accuracy) == (24, 0.95)


def test_calibrating_on_the_training_images_is_refused(command, model, manifest):
    with pytest.raises(IrisEdgeError, match="was trained on these images"):
        command("calibrate", model, manifest)


def test_calibrating_on_too_few_people_is_refused(command, model, second, tmp_path):
    with pytest.raises(IrisEdgeError, match="too few subjects: 2 women and 2 men"):
        command("calibrate", model, write_rows(tmp_path / "m.csv", read_rows(second)[:8]))


def test_calibrate_says_when_the_model_reads_nothing_on_this_camera(command, model, second, tmp_path):
    rows = [row | {"sex": "female" if row["site"] == "north" else "male"} for row in read_rows(second)]
    with pytest.raises(IrisEdgeError, match="no better than chance"):
        command("calibrate", model, write_rows(tmp_path / "m.csv", rows))
    assert not (tmp_path / "model-calibrated.onnx").exists()
