"""Every combination of some changes to a recipe."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

from irisedge.core.errors import IrisEdgeError
from irisedge_training.bsif.filters import BITS, SIZES
from irisedge_training.bsif.spec import FeatureSpec
from irisedge_training.named_recipes import POLAR_BLOCK, validate_recipe
from irisedge_training.recipe import Recipe

Point = dict[str, str | int | float]

MAX_POINTS = 5000


def grid(base: Recipe, axes: Mapping[str, Sequence[str]]) -> list[tuple[Point, Recipe]]:
    """An axis is `classifier`, or a field of every view. Size and bits default to the papers' ranges."""
    values = {name: list(dict.fromkeys(given)) for name, given in axes.items() if given}
    # The classifier varies fastest, so that neighbours share their codes.
    for name, usual in (("size", SIZES), ("bits", BITS), ("classifier", [base.classifier])):
        values[name] = values.pop(name, list(map(str, usual)))
    combinations = list(itertools.islice(itertools.product(*values.values()), MAX_POINTS + 1))
    if len(combinations) > MAX_POINTS:
        raise IrisEdgeError(f"a sweep can have at most {MAX_POINTS:,} experiments")

    choices = [dict(zip(values, combination, strict=True)) for combination in combinations]
    # 3x3 filters allow at most 8 bits. If nothing else is left, the recipe's own error says so.
    possible = [one for one in choices if not (one["size"] == "3" and one["bits"] in map(str, BITS[4:]))]
    recipes = [_recipe(base, choice) for choice in possible or choices]
    return [(_point(recipe, list(values)), recipe) for recipe in recipes]


def describe(point: Point) -> str:
    return ", ".join(f"{name} {value}" for name, value in point.items())


def _recipe(base: Recipe, choice: Mapping[str, str]) -> Recipe:
    changes: dict[str, Any] = dict(choice)
    classifier = changes.pop("classifier")
    if "padding" in changes:
        above_and_below, _, at_the_sides = changes["padding"].partition("/")
        changes["padding"] = (above_and_below, at_the_sides or above_and_below)
    views = [
        view.model_dump() | _block(view, choice.get("region", view.region)) | changes for view in base.views
    ]
    return validate_recipe(base.model_dump() | {"views": views, "classifier": classifier}, "sweep")


def _block(view: FeatureSpec, region: str) -> dict[str, int]:
    """The unwrapped iris is only 20 pixels high, so the paper gives it smaller blocks."""
    return {"block": POLAR_BLOCK} if region.startswith("normalized") and not view.crop.is_polar else {}


def _point(recipe: Recipe, names: Sequence[str]) -> Point:
    view = recipe.views[0]
    fields = view.model_dump() | {"padding": "/".join(view.padding), "classifier": recipe.classifier}
    return {name: fields[name] for name in names}
