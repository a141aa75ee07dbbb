"""Training on several cameras or sites, and validating on each one left out."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from irisedge import IrisEdgeError, Predictor
from irisedge.sources.manifest import Row
from irisedge_training.dataset.labels import Labels, manifest_names
from irisedge_training.dataset.splits import folds, random_splits, source_splits
from support.models import read_rows, write_rows


def people_at(**sites):
    """Each site lists its people's numbers. The odd ones are women."""
    listed = [(Path(f"{site}.csv"), number) for site, numbers in sites.items() for number in numbers]
    rows = tuple(Row(Path("x"), f"s{number}", "female" if number % 2 else "male") for _, number in listed)
    return Labels(rows, tuple(manifest for manifest, _ in listed))


@settings(max_examples=25, derandomize=True)
@given(st.integers(0, 30), st.integers(20, 40))
def test_a_source_is_tested_whole_by_models_that_saw_neither_it_nor_its_people(start, size):
    labels = people_at(a=range(30), b=range(start, start + size))
    splits = source_splits(labels, labels.all_images)
    for split in splits:
        assert not set(labels.source[split.train]) & set(labels.source[split.test])
        assert not set(labels.subject[split.train]) & set(labels.subject[split.test])
    assert sorted(np.concatenate([split.test for split in splits])) == list(labels.all_images)


def test_the_sexes_weigh_the_same_within_each_source():
    labels = people_at(a=[*range(0, 40, 2), 1, 3], b=[*range(101, 141, 2), 100])
    weights = labels.weights(labels.all_images)
    for source in "ab":
        women, men = (
            weights[(labels.source == source) & (labels.female == sex)].sum() for sex in (True, False)
        )
        assert women == pytest.approx(men)


def test_a_train_only_manifest_is_in_every_training_set_and_no_test_set():
    labels = people_at(a=range(20), b=range(20, 40), drawn=range(40, 60)).with_sources(
        None, [Path("drawn.csv")]
    )
    images = labels.all_images
    for split in (
        *source_splits(labels, images),
        *random_splits(labels, images, 0.6, 2, 0),
        *folds(labels, images, 0),
    ):
        assert set(range(40, 60)) <= set(split.train)


def test_sources_of_one_sex_each_cannot_be_left_out():
    labels = people_at(women=range(1, 40, 2), men=range(0, 40, 2))
    assert not source_splits(labels, labels.all_images)


def test_a_source_is_named_by_its_folder_and_names_never_clash():
    paths = [Path("lobby/manifest.csv"), Path("x/gate.csv"), Path("y/gate.csv")]
    assert list(manifest_names(paths).values()) == ["lobby", "gate", "gate (3)"]


def test_the_card_and_the_output_lead_with_the_worst_source(command, train, manifest, second, tmp_path):
    rows = read_rows(second)
    for row in rows[:4]:
        row["sex"] = "male" if row["sex"] == "female" else "female"
    printed = train(write_rows(tmp_path / "mislabelled.csv", rows), "--force").json
    card = Predictor.load(tmp_path / "model.onnx").card
    assert list(printed["by_source"]) == list(card.by_source) == ["mislabelled", manifest.parent.name]
    assert card.answer_rates.female == card.unseen_sources.female_answers
    assert not card.answer_rates.own_sensor
    assert command("inspect", tmp_path / "model.onnx").out.splitlines()[2].startswith("worst unseen source")


def test_a_column_can_name_the_sources(train, tmp_path):
    assert set(train("--source-column", "Site").json["by_source"]) == {"north", "south"}
    assert not train().json["by_source"]
    assert Predictor.load(tmp_path / "model.onnx").card.answer_rates.own_sensor
    with pytest.raises(IrisEdgeError, match=r"--source-column camera: .*line 2 has no such value"):
        train("--source-column", "camera")
