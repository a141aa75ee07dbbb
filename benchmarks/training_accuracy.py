"""The accuracy figures of docs/recipes.md that `irisedge papers` does not print."""

from irisedge.model.predictor import Predictor
from irisedge_training.bsif.banks import fixed_banks
from irisedge_training.dataset.labels import Labels
from irisedge_training.dataset.load import load
from irisedge_training.evaluation.cross_validation import CrossValidator
from irisedge_training.evaluation.end_to_end import evaluate
from irisedge_training.evaluation.figures import figures_of
from irisedge_training.named_recipes import RECIPES, with_overrides
from irisedge_training.parallel import thread_pool
from irisedge_training.recipe import crop_plan
from irisedge_training.train import EXACT, ModelDescription, train
from real_images import DATA, require_real

require_real("london", "canada")
LONDON, CANADA = (Labels.read([DATA / name / "manifest.csv"]) for name in ("london", "canada"))
DESCRIPTION = ModelDescription("benchmark", "visible")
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


def validator_of(recipe):
    return CrossValidator(
        load(LONDON, crop_plan(recipe, len(LONDON.rows), 0, False)), recipe, fixed_banks(recipe.views)
    )


def main():
    print(f"{'':52}{'an image':>24}{'person':>8}{'AUC':>7}{'ECE':>7}{'answered':>9}{'right':>8}{'of all':>8}")
    for name in ("default", "bobeldyk-ocular"):
        validator = validator_of(recipe := RECIPES[name])
        trained = train(validator, DESCRIPTION)
        show(f"{name}, london", trained.outcomes)
        show("  -> canada, end to end", evaluate(Predictor.from_bytes(trained.model), CANADA).located, CANADA)
    for recipe in KERNELS:
        trained = train(validator_of(with_overrides(recipe, splits=5)), DESCRIPTION)
        show(f"{recipe.name}, {recipe.classifier}, exact", trained.compared[EXACT])
        show(f"  as exported, {len(trained.model) / 1e6:.1f} MB", trained.outcomes)


if __name__ == "__main__":
    with thread_pool():
        main()
