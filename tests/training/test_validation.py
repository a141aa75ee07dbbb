from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

from irisedge import read_image
from irisedge.core.errors import IrisEdgeError
from irisedge.model.card import SexRates
from irisedge.sources.manifest import Row
from irisedge.vision.crop import Crop, cut
from irisedge.vision.finder import eye_at
from irisedge.vision.located import locate_eyes
from irisedge_training.dataset.augment import mirrored, working_copy
from irisedge_training.dataset.infrared import as_infrared
from irisedge_training.dataset.labels import Labels
from irisedge_training.dataset.load import load
from irisedge_training.dataset.observe import CropPlan
from irisedge_training.dataset.splits import Split, eyes_apart, folds, random_splits
from irisedge_training.evaluation.breakdown import agreement, breakdown, columns_to_show
from irisedge_training.evaluation.calibration import HeldOutScores, fit_calibration, probabilities
from irisedge_training.evaluation.cross_validation import CrossValidator
from irisedge_training.evaluation.figures import figures_of
from irisedge_training.evaluation.outcomes import Outcomes
from irisedge_training.named_recipes import RECIPES
from irisedge_training.recipe import crop_plan
from support.data import real_data
from support.models import drawn_subject, read_rows, write_rows


def people(women, men, images=2):
    rows = [
        Row(
            Path("x"),
            f"s{n}",
            "female" if n < women else "male",
            ("left", "right")[i % 2],
            extra={"age": str(20 + n), "name": f"N{n}"},
        )
        for n in range(women + men)
        for i in range(images)
    ]
    return Labels(tuple(rows), (Path("m.csv"),) * len(rows))


def outcomes(probability, answered=None):
    probability = np.array(probability, float)
    answered = ~np.isnan(probability) if answered is None else np.array(answered)
    return Outcomes(np.arange(len(probability)), np.zeros(len(probability), int), probability, answered)


@settings(max_examples=30)
@given(st.integers(5, 40), st.integers(5, 40), st.sampled_from([0.6, 0.8]), st.integers(0, 99))
def test_splits_are_disjoint_stratified_and_complete(women, men, share, seed):
    labels = people(women, men)
    splits = random_splits(labels, labels.all_images, share, 2, seed)
    inner = folds(labels, splits[0].train, seed)
    for split in (*splits, *inner, *eyes_apart(labels, splits)):
        assert not set(labels.subject[split.train]) & set(labels.subject[split.test])
        assert set(labels.female[split.test]) == {True, False}
    assert list(map(len, labels.subjects_by_sex(splits[0].train))) == [
        round(share * women),
        round(share * men),
    ]
    assert sorted(np.concatenate([fold.test for fold in inner])) == sorted(splits[0].train)
    assert all(
        len({labels.rows[i].eye for i in (*one.train, *one.test)}) == 1 for one in eyes_apart(labels, splits)
    )


def test_a_split_that_shares_a_subject_cannot_be_made():
    with pytest.raises(IrisEdgeError, match="subject 's1' is also among those trained on"):
        Split(people(2, 2), np.arange(3), np.arange(3, 8))


def test_nothing_that_is_fitted_depends_on_the_test_images(manifest):
    recipe, labels = RECIPES["tapia-mbsif"], Labels.read([manifest])
    dataset = load(labels, crop_plan(recipe, len(labels.rows), 0, False))
    [split] = random_splits(labels, labels.all_images, 0.6, 1, 0)
    spoiled = {crop: pixels.copy() for crop, pixels in dataset.crops.items()}
    for pixels in spoiled.values():
        pixels[split.test] = 255 - pixels[split.test]
    seen = [
        replace(one, view=replace(one.view, quality=replace(one.view.quality, iris_radius=3)))
        if index in split.test
        else one
        for index, one in enumerate(dataset.observations)
    ]

    def fitted(data):
        validator = CrossValidator(data, recipe, {})
        [batch] = validator.batches([split])
        return batch.banks[0], validator.fit(batch.learner, batch)[0]

    (bank, fit), (other_bank, other) = (
        fitted(dataset),
        fitted(replace(dataset, crops=spoiled, observations=tuple(seen))),
    )
    assert np.array_equal(bank, other_bank)
    assert (fit.job.setting, fit.gates) == (other.job.setting, other.gates)
    assert fit.calibration.model_dump() == pytest.approx(other.calibration.model_dump(), abs=0.02)
    assert fit.outcomes.scored.any()
    assert not other.outcomes.scored.any()


def test_an_eye_that_the_localizer_misses_is_trained_on_but_counts_as_wrong(manifest, tmp_path):
    row = read_rows(manifest)[0]
    labels = Labels.read([write_rows(tmp_path / "m.csv", [row, row | {"iris_r": 15}])])
    found, missed = load(labels, CropPlan((Crop(scale=0.1),))).observations
    assert (found.reason, missed.reason) == (None, "no_eye")
    assert missed.view.quality.iris_radius == 15


@pytest.mark.parametrize("roll", [0, 15])
def test_a_mirrored_copy_is_the_mirror_image_lids_and_all(roll):
    frame, eye = drawn_subject(0)[0]
    source = working_copy(frame, replace(eye_at(frame, eye.iris, eye.pupil), roll=roll), 0.2)
    crops = [Crop(scale=0.2, level=True), Crop(region="normalized-masked")]
    plain, flipped = cut(*source, crops), cut(*mirrored(*source), crops)
    assert np.abs(plain[0][:, ::-1].astype(int) - flipped[0]).max() <= 2
    assert np.mean((np.roll(plain[1][:, ::-1], 121, axis=1) == 0) == (flipped[1] == 0)) > 0.97


def test_an_infrared_copy_has_a_pale_iris_around_a_dark_pupil_and_keeps_the_skins_pattern():
    frame = read_image(read_rows(real_data("london/manifest.csv"))[0]["path"])
    [eye] = locate_eyes(frame).detections.eyes
    y, x = np.indices(frame.shape)
    outward = np.hypot(x - eye.iris.x, y - eye.iris.y) / eye.iris.r
    ring, skin = (outward > 0.65) & (outward < 0.85) & (y > eye.iris.y), y > eye.iris.y + 1.5 * eye.iris.r
    copy = np.mean(
        [as_infrared(frame / np.float32(255), eye, np.random.default_rng(seed)) for seed in range(9)], axis=0
    )
    assert copy[ring].mean() / copy[skin].mean() > 1.2 * frame[ring].mean() / frame[skin].mean()
    assert np.median(copy[outward < 0.25]) < 0.5 * copy[ring].mean()
    assert np.corrcoef(copy[skin], frame[skin])[0, 1] > 0.98


def test_figures_count_misses_as_wrong_and_fuse_each_person():
    tested = outcomes(
        [0.9, 0.4, 0.8, np.nan, 0.1, 0.52, np.nan, np.nan, 0.2, 0.2], [1, 1, 1, 0, 1, 0, 0, 0, 1, 1]
    )
    figures = figures_of(replace(tested, answered=tested.answered.astype(bool)), people(2, 3), "")
    assert (figures.scored, figures.accuracy.value, figures.person_accuracy.value) == (0.7, 0.5, 0.8)
    assert (figures.answered, figures.answered_accuracy, figures.auc) == pytest.approx((0.6, 5 / 6, 11 / 12))
    assert figures.male_answers == SexRates(right=0.5, wrong=0, people=3)


def test_more_images_of_the_same_people_do_not_narrow_the_interval():
    by_person = np.random.default_rng(0).random(40)
    few, many = (figures_of(outcomes(by_person.repeat(n)), people(20, 20, n), "").accuracy for n in (1, 25))
    assert few == many
    assert 0.25 < few.high - few.low < 0.36


def test_a_few_people_all_right_do_not_prove_perfection():
    accuracy = figures_of(outcomes([0.9] * 10 + [0.1] * 10), people(5, 5), "").accuracy
    assert (accuracy.value, accuracy.low) == pytest.approx((1, 0.6915), abs=1e-4)


def test_calibration_error_tells_true_probabilities_from_overconfident_ones():
    labels = people(2000, 2000, 1)
    scores = np.random.default_rng(0).normal(
        2 * labels.female - 1.0
    )  # whose true log-odds are twice the score
    assert figures_of(outcomes(expit(2 * scores)), labels, "").calibration_error < 0.03
    assert figures_of(outcomes(expit(8 * scores)), labels, "").calibration_error > 0.08


@pytest.mark.parametrize("target", [0.9, 0.97])
def test_calibration_recovers_the_true_odds_and_a_band_that_meets_its_target(target):
    female = np.arange(8000) % 4 < 2
    fitted_on, fresh = np.random.default_rng(0).normal(2 * female - 1.0, size=(2, 8000)) + 3
    calibration = fit_calibration(HeldOutScores(fitted_on, female), target)
    assert (calibration.slope, calibration.offset) == pytest.approx((2, -6), rel=0.06)
    tested = Outcomes.decided(np.arange(8000), 0, probabilities(calibration, fresh), calibration)
    assert np.mean(((tested.probability > 0.5) == female)[tested.answered]) == pytest.approx(
        target, abs=0.012
    )


def test_a_rare_sex_does_not_move_the_threshold():
    female = np.arange(20_000) % 10 == 0
    assert (
        abs(
            fit_calibration(
                HeldOutScores(np.random.default_rng(0).normal(2 * female - 1.0), female), None
            ).offset
        )
        < 0.1
    )


def test_by_default_a_model_abstains_below_70_percent_and_one_with_no_signal_never_answers():
    rng, female = np.random.default_rng(0), np.arange(4000) % 2 == 0
    for signal, least, most in ((1.0, 0.75, 0.85), (-0.05, 0, 0)):
        scores = rng.normal(signal * (2 * female - 1))
        calibration = fit_calibration(HeldOutScores(scores, female), None)
        tested = Outcomes.decided(np.arange(4000), 0, probabilities(calibration, scores), calibration)
        assert calibration.least_confidence == 0.7
        assert least <= tested.answered.mean() <= most


def test_held_out_sources_lower_the_confidence_and_leave_the_threshold():
    rng, female = np.random.default_rng(0), np.arange(4000) % 2 == 0
    people = HeldOutScores(rng.normal(2 * female - 1.0), female)
    drifted = HeldOutScores(rng.normal(2 * female - 1.0) + 1.5 * (np.arange(4000) < 2000), female)
    usual, modest = fit_calibration(people, None), fit_calibration(people, None, drifted)
    assert modest.slope < 0.6 * usual.slope
    assert modest.offset / modest.slope == pytest.approx(usual.offset / usual.slope)


def test_a_percentage_is_rounded_once():
    figures = figures_of(outcomes([0.9] * 40), people(20, 0), "")
    nearly = figures_of(outcomes([0.9] * 71 + [0.1] * 3), people(37, 0), "")
    assert (str(figures.accuracy)[:6], str(nearly.accuracy)[:5]) == ("100.0%", "95.9%")


def test_numbers_break_down_by_quartile_and_names_only_when_asked_for():
    labels = people(10, 10)
    assert columns_to_show(labels) == ["sex", "eye", "age"]
    assert columns_to_show(labels, ["Name"]) == ["name"]
    groups = breakdown(outcomes([0.9] * 40), labels, "age")
    assert [(one.images, one.accuracy.value) for one in groups.values()] == [
        (10, 1),
        (10, 1),
        (10, 0),
        (10, 0),
    ]


def test_the_agreement_table_has_the_first_model_in_its_rows():
    means, _ = agreement(outcomes([0.9, 0.9, 0.9, 0.1]), outcomes([0.9, 0.1, 0.1, 0.1]), people(2, 0))
    assert means.tolist() == [[0.25, 0.5], [0, 0.25]]
