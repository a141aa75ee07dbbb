"""Rebuilds the bundled model: `python -m irisedge_training.starter $IRIS_TEST_DATA`."""

from pathlib import Path

import typer

from irisedge.core.errors import IrisEdgeError
from irisedge.model.card import STARTER
from irisedge.model.predictor import STARTER_PATH
from irisedge.model.summary import card_lines, print_lines
from irisedge_training.bsif.banks import fixed_banks
from irisedge_training.dataset.labels import Labels
from irisedge_training.dataset.load import load
from irisedge_training.evaluation.cross_validation import CrossValidator
from irisedge_training.export.model_file import write_model
from irisedge_training.named_recipes import RECIPES
from irisedge_training.parallel import thread_pool
from irisedge_training.recipe import crop_plan
from irisedge_training.train import ModelDescription, train

VALIDATED_ON, TRAIN_ONLY = ("london", "canada", "portraits"), "generated"
NOTES = (
    "For trying the system, not for deployment. Trained in visible light, and unvalidated on near-infrared "
    "images, on which it is less sure. It may be reading make-up. Train on your own sensor with `irisedge "
    "train`. Images: Face Research Lab London Set (doi:10.6084/m9.figshare.5047666.v5) and Young Adult White "
    "Faces (doi:10.6084/m9.figshare.4220517.v1), both by DeBruine & Jones, 2017, CC BY 4.0, labelled with "
    "self-reported gender. Public-domain official portraits of members of the US Congress, from "
    "unitedstates/images, labelled from unitedstates/congress-legislators; the portraits' subjects were not "
    "asked. Generated faces of people who do not exist, from faker-js/assets-person-portrait, CC0, labelled "
    "by their prompts, and never validated on. Filters: learned from simulated eyes."
)


def rebuild(data: Path) -> None:
    recipe = RECIPES["default"]
    manifests = [data / name / "manifest.csv" for name in (*VALIDATED_ON, TRAIN_ONLY)]
    labels = Labels.read(manifests).with_sources(None, train_only=manifests[-1:])
    with thread_pool(show_progress=True):
        dataset = load(labels, crop_plan(recipe, len(labels.rows), seed=0, baselines=False))
        if dataset.errors:
            raise IrisEdgeError(dataset.errors[0])
        trained = train(
            CrossValidator(dataset, recipe, fixed_banks(recipe.views)),
            ModelDescription(STARTER, "visible", NOTES),
        )
    assert trained.model is not None, "linear SVMs can always be exported"
    print_lines(card_lines(write_model(STARTER_PATH, trained.model).card))


if __name__ == "__main__":
    try:
        typer.run(rebuild)
    except IrisEdgeError as error:
        raise SystemExit(f"irisedge: {error}") from None
