"""Floors well under the figures in docs/recipes.md, on real photographs."""

import numpy as np

from support.data import real_data
from support.models import read_rows, write_rows


def test_the_default_recipe_holds_up_on_another_camera(command, tmp_path):
    london, canada, model = (
        real_data("london/manifest.csv"),
        real_data("canada/manifest.csv"),
        tmp_path / "m.onnx",
    )
    validation = command("train", london, "--out", model, "--json").json
    assert validation["accuracy"] >= 0.85
    assert command("evaluate", model, canada, "--json").json["accuracy"] >= 0.8


def test_the_papers_recipe_reaches_its_floor(command, tmp_path):
    options = ("--recipe", "bobeldyk-ocular", "--out", tmp_path / "m.onnx", "--json")
    assert command("train", real_data("london/manifest.csv"), *options).json["accuracy"] >= 0.8


def test_shuffling_the_sexes_among_subjects_gives_chance(train, tmp_path):
    rows = read_rows(real_data("london/manifest.csv"))
    sexes = {row["subject"]: row["sex"] for row in rows}
    shuffled = dict(zip(sexes, np.random.default_rng(0).permutation(list(sexes.values())), strict=True))
    manifest = write_rows(tmp_path / "m.csv", [row | {"sex": shuffled[row["subject"]]} for row in rows])
    low, high = train("--splits", 5, "--force", on=manifest).json["balanced_accuracy_interval"]
    assert low < 0.5 < high
