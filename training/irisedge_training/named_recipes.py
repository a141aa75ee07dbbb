"""The named recipes, and recipes from TOML files."""

import tomllib
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from irisedge.core.errors import IrisEdgeError, describe_invalid
from irisedge.core.files import read_limited
from irisedge.core.limits import CONFIG_BYTES
from irisedge_training.bsif.spec import EYES, NATURAL, SIMULATED, FeatureSpec
from irisedge_training.dataset.augment import Augmentation
from irisedge_training.recipe import Recipe

POLAR_BLOCK = 10


def _soft(scale: float, size: int, block: int) -> FeatureSpec:
    return FeatureSpec(
        region="periocular",
        filters=SIMULATED,
        size=size,
        bits=8,
        padding=("replicate", "replicate"),
        scale=scale,
        features="soft-blocks",
        block=block,
        threshold=0.5,
        root=True,
        level=True,
        needs="cropped",
    )


def _tapia(name: str, **changes: Any) -> Recipe:
    # The rubber sheet is a ring, so its ends do meet. Its top and bottom, the pupil and the limbus, do not.
    usual = {"region": "normalized-masked", "filters": EYES, "size": 11, "padding": ("replicate", "wrap")}
    return Recipe(
        name=name, views=(FeatureSpec(**usual | changes),), classifier="rbf-svm", train_share=0.8, splits=1
    )


RECIPES = {
    recipe.name: recipe
    for recipe in (
        Recipe(
            name="default",
            views=(_soft(0.15, 5, 16), _soft(0.075, 11, 8)),
            classifier="per-eye-svm",
            augmentation=Augmentation(
                copies=5,
                roll=3,
                tilt=15,
                localization=0.04,
                shading=0.3,
                framing=1.0,
                narrow=0.3,
                infrared=0.5,
                weight=0.4,
            ),
            circles="located",
            familiarity=True,
            fit_region=True,
        ),
        Recipe(name="bobeldyk-ocular", views=(FeatureSpec(),)),
        Recipe(name="bobeldyk-iris-excluded", views=(FeatureSpec(region="iris-excluded"),)),
        Recipe(name="bobeldyk-iris-only", views=(FeatureSpec(region="iris-only"),)),
        Recipe(name="bobeldyk-normalized", views=(FeatureSpec(region="normalized", block=POLAR_BLOCK),)),
        _tapia("tapia-bsif", filters=NATURAL, padding=("wrap", "wrap"), bits=12, features="code-image"),
        _tapia("tapia-mbsif", bits=6, features="code-image"),
        _tapia("tapia-mbsif-h", bits=10, features="histogram"),
    )
}


def load_recipe(name_or_path: str) -> Recipe:
    """A TOML file may start from a named recipe with `extends`. Its paths are relative to itself."""
    if name_or_path in RECIPES:
        return RECIPES[name_or_path]
    path = Path(name_or_path)
    if path.suffix.lower() != ".toml" and not path.is_file():
        raise IrisEdgeError(
            f"{name_or_path}: not a recipe; give a .toml file, or one of {', '.join(RECIPES)}"
        )
    try:
        fields = tomllib.loads(read_limited(path, CONFIG_BYTES).decode("utf-8-sig"))
    except ValueError as error:
        raise IrisEdgeError(f"{path}: not valid TOML: {error}") from error

    base = fields.pop("extends", None)
    if base is not None and str(base) not in RECIPES:
        raise IrisEdgeError(f"{path}: extends: must be one of {', '.join(RECIPES)}")
    inherited = RECIPES[base].model_dump() if base else {}
    if base and isinstance(fields.get("augmentation"), dict):
        fields["augmentation"] = inherited["augmentation"] | fields["augmentation"]
    recipe = validate_recipe(inherited | {"name": path.stem} | fields, str(path))
    views = (
        view
        if view.filters in (NATURAL, SIMULATED, EYES)
        else view.model_copy(update={"filters": str(path.parent / view.filters)})
        for view in recipe.views
    )
    return recipe.model_copy(update={"views": tuple(views)})


def with_overrides(recipe: Recipe, **changes: Any) -> Recipe:
    """The recipe with options from the command line. One that is None was not given."""
    given = {name: value for name, value in changes.items() if value is not None}
    return validate_recipe(recipe.model_dump() | given, f"recipe {recipe.name}")


def validate_recipe(fields: dict[str, Any], source: str) -> Recipe:
    try:
        return Recipe.model_validate(fields)
    except ValidationError as error:
        # When every view is invalid, pydantic also counts the views as too few.
        causes = describe_invalid(error).split("; views: Tuple should have at least")[0]
        raise IrisEdgeError(f"{source}: {causes}") from error
