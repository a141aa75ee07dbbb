"""Validation gives each image the probability that the exported model gives it on a kiosk."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from irisedge import Predictor, read_image
from irisedge.simulator import draw_face, random_person
from irisedge.vision.located import locate_eyes
from irisedge_training.bsif.banks import fixed_banks
from irisedge_training.dataset.labels import Labels
from irisedge_training.dataset.load import load
from irisedge_training.dataset.splits import Split
from irisedge_training.evaluation.cross_validation import CrossValidator
from irisedge_training.evaluation.end_to_end import evaluate
from irisedge_training.named_recipes import RECIPES, with_overrides
from irisedge_training.recipe import crop_plan
from irisedge_training.train import ModelDescription, train
from support.models import drawn_subject, read_rows, write_rows

RECIPE = with_overrides(RECIPES["default"], splits=1)


def validator_of(labels):
    return CrossValidator(
        load(labels, crop_plan(RECIPE, len(labels.rows), 0, False)), RECIPE, fixed_banks(RECIPE.views)
    )


@pytest.fixture(scope="module")
def model(manifest):
    return Predictor.from_bytes(
        train(validator_of(Labels.read([manifest])), ModelDescription("m", "simulated")).model
    )


def test_frames_of_two_eyes_score_the_same_in_train_evaluate_and_predict(model, manifest, tmp_path):
    rng, rows = np.random.default_rng(0), []
    for number, side in enumerate(("", "", "left", "right")):
        path = tmp_path / f"{number}.png"
        cv2.imwrite(str(path), draw_face(replace(random_person(rng), glasses=False), rng, size=(512, 192))[0])
        rows.append({"path": path, "subject": f"face{number}", "sex": "female", "eye": side})
    faces, known = write_rows(tmp_path / "faces.csv", rows), len(read_rows(manifest))
    validator = validator_of(Labels.read([manifest, faces]))
    labels = validator.dataset.labels
    assert len(labels.rows) == known + 4 + 2

    [validated] = validator.outcomes([Split(labels, labels.all_images[:known], labels.all_images[known:])])
    evaluated = evaluate(model, Labels.read([faces])).located
    assert evaluated.scored.all()
    assert validated.probability == pytest.approx(evaluated.probability, abs=0.002)
    assert evaluated.probability[0] == model.predict(read_image(rows[0]["path"])).probability_female


def test_confidence_falls_as_a_view_leaves_the_training_images(model):
    frame = drawn_subject(31)[0][0]
    [eye] = locate_eyes(frame).detections.eyes
    views = [model.inputs(frame, eye), model.inputs(np.full_like(frame, 99), eye)]
    near, far = (
        (model.run(view, "probability_female") - 0.5) / np.tanh(model.run(view) / 2) * 2 for view in views
    )
    assert near > 0.85
    assert 0.7 <= far < near - 0.05
