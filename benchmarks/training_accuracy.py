"""The accuracy figures of docs/recipes.md that `irisedge papers` does not print."""

import numpy as np

from irisedge.model.graph import SCORE, Graph
from irisedge.model.predictor import Predictor
from irisedge_training.bsif.banks import fixed_banks, float_bank
from irisedge_training.dataset.labels import Labels
from irisedge_training.dataset.load import load
from irisedge_training.dataset.splits import random_splits
from irisedge_training.evaluation.cross_validation import CrossValidator
from irisedge_training.evaluation.end_to_end import evaluate
from irisedge_training.evaluation.figures import figures_of
from irisedge_training.evaluation.outcomes import Outcomes
from irisedge_training.export.model_file import build_graph
from irisedge_training.named_recipes import RECIPES, with_overrides
from irisedge_training.parallel import thread_pool
from irisedge_training.recipe import crop_plan
from irisedge_training.train import EXACT, ModelDescription, train
from real_images import DATA, require_real

require_real("london", "canada")
LONDON, CANADA = (Labels.read([DATA / name / "manifest.csv"]) for name in ("london", "canada"))
IDENTITY = ModelDescription("benchmark", "visible")
KERNELS = [
    RECIPES["tapia-mbsif"],
    RECIPES["tapia-mbsif-h"],
    with_overrides(RECIPES["bobeldyk-iris-only"], classifier="quadratic-svm"),
]


def show(label, outcomes, labels=LONDON):
    one = figures_of(outcomes, labels, "")
    print(
        f"{label:52}{one.accuracy!s:>24}{one.person_accuracy.value:8.1%}{one.auc:7.3f}{one.calibration_error:7.3f}"
        f"{one.answered:9.1%}{one.answered_accuracy:8.1%}{one.accuracy_with_abstentions_wrong:8.1%}",
        flush=True,
    )


def study_of(recipe):
    return CrossValidator(
        load(LONDON, crop_plan(recipe, len(LONDON.rows), 0, False)), recipe, fixed_banks(recipe.views)
    )


def through_graphs(validator, splits):
    """Each split's test images, scored by that split's exported graph."""
    [batch] = validator.batches(splits)
    for split, fit in zip(splits, validator.fit(batch.learner, splits), strict=True):
        graph = Graph(
            build_graph(validator.recipe, batch.banks, batch.learner.head(fit.job)).SerializeToString()
        )
        inputs = (
            {crop.name: validator.dataset.crops[crop][image, 0] for crop in validator.recipe.inputs}
            for image in split.test
        )
        scores = np.where(fit.outcomes.scored, [graph.run(one, SCORE) for one in inputs], np.nan)
        yield Outcomes.of_scores(split.test, split.trial, scores, fit.calibration)


def main():
    print(f"{'':52}{'an image':>24}{'person':>8}{'AUC':>7}{'ECE':>7}{'answered':>9}{'right':>8}{'of all':>8}")
    for name in ("default", "bobeldyk-ocular"):
        validator = study_of(recipe := RECIPES[name])
        trained = train(validator, IDENTITY)
        show(f"{name}, london", trained.outcomes)
        show("  -> canada, end to end", evaluate(Predictor.from_bytes(trained.model), CANADA).located, CANADA)
        many = random_splits(LONDON, LONDON.all_images, recipe.train_share, 20, seed=1)
        show("  20 other splits, integer graphs", Outcomes.joined(through_graphs(validator, many)))
        floats = {key: float_bank(*key) for key in validator.banks}
        show(
            "  the same, float filters and weights",
            Outcomes.joined(CrossValidator(validator.dataset, recipe, floats).outcomes(many)),
        )
    for recipe in KERNELS:
        trained = train(study_of(with_overrides(recipe, splits=5)), IDENTITY)
        show(f"{recipe.name}, {recipe.classifier}, exact", trained.compared[EXACT])
        show(f"  as exported, {len(trained.model) / 1e6:.1f} MB", trained.outcomes)


if __name__ == "__main__":
    with thread_pool():
        main()
