from typing import get_args

import pytest

from irisedge import IrisEdgeError, Predictor
from irisedge_training.classifiers import trees
from irisedge_training.export.model_file import TOLERANCE
from irisedge_training.named_recipes import RECIPES, load_recipe
from irisedge_training.recipe import Classifier
from support.data import ROOT
from support.models import drawn_subject


def gives_a_probability(path):
    return Predictor.load(path).predict(drawn_subject(31)[0][0]).probability_female is not None


@pytest.mark.parametrize("name", RECIPES)
def test_every_named_recipe_trains_exports_and_runs(train, name, tmp_path):
    assert train("--recipe", name, "--splits", 1, "--force").json["recipe"] == name
    assert gives_a_probability(tmp_path / "model.onnx")


@pytest.mark.parametrize("name", get_args(Classifier))
def test_every_classifier_trains_exports_and_runs(train, name, tmp_path, monkeypatch):
    monkeypatch.setattr(trees, "ROUNDS", 10)
    monkeypatch.setitem(
        trees.ENSEMBLES, "random-forest", (trees.RandomForestClassifier, ({"n_estimators": 20},))
    )
    figures = train("--classifier", name, "--force").json
    assert figures["auc"] > 0.7
    assert ("with the exact kernel" in figures["others"]) == (name in ("rbf-svm", "quadratic-svm"))
    assert Predictor.load(tmp_path / "model.onnx").card.quantization_error < TOLERANCE / 4
    assert gives_a_probability(tmp_path / "model.onnx")


def test_a_kernel_svm_too_large_to_ship_is_evaluated_and_says_so(train, tmp_path, capsys):
    (tmp_path / "large.toml").write_text(
        'classifier = "rbf-svm"\n[[views]]\nscale = 0.2\nbits = 12\nblock = 16'
    )
    with pytest.raises(IrisEdgeError, match="evaluation-only"):
        train("--recipe", tmp_path / "large.toml")
    assert '"accuracy"' in capsys.readouterr().out
    assert not (tmp_path / "model.onnx").exists()


def test_a_recipe_file_changes_only_what_it_names(tmp_path):
    (path := tmp_path / "mine.toml").write_text('\ufeffextends = "default"\r\naugmentation.noise = 9\r\n')
    recipe, default = load_recipe(str(path)), RECIPES["default"]
    assert (recipe.name, recipe.views) == ("mine", default.views)
    assert (recipe.augmentation.noise, recipe.augmentation.copies) == (9, default.augmentation.copies)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("views = [", "not valid TOML"),
        ("", "views: Field required"),
        ('extends = "paper"', "extends: must be one of"),
        ("[[views]]\nbitz = 8", "views.0.bitz: Extra inputs are not permitted$"),
        ("[[views]]\nsize = 3\nbits = 9", "3x3 filters allow at most 8 bits"),
        ("[[views]]\nsize = 8", "must be odd"),
        ("[[views]]\nscale = nan", "scale"),
        ('[[views]]\nregion = "normalized"\nscale = 0.2', "larger than the 4x48 crop"),
        ("[[views]]\nblock = 2", "histogram bins is over the limit"),
        ('[[views]]\nfilters = "gone.mat"', None),
    ],
)
def test_a_bad_recipe_is_refused_with_its_file_and_field(train, tmp_path, text, cause):
    (path := tmp_path / "mine.toml").write_text(text)
    with pytest.raises(IrisEdgeError, match=f"mine.toml: .*{cause}" if cause else "gone.mat: No such file"):
        train("--recipe", path)


def test_the_documented_recipe_trains(train, tmp_path):
    example = (ROOT / "docs/recipes.md").read_text().partition("```toml")[2].partition("```")[0]
    (tmp_path / "mine.toml").write_text(example)
    assert train("--recipe", tmp_path / "mine.toml", "--splits", 1).json["auc"] > 0.9
