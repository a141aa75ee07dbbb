"""One experiment of a sweep, summed up."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from irisedge.model.card import Figures
from irisedge.model.summary import percent
from irisedge_training.dataset.labels import Labels
from irisedge_training.evaluation.figures import figures_of
from irisedge_training.evaluation.outcomes import Outcomes
from irisedge_training.recipe import Recipe, describe_splits
from irisedge_training.sweep.grid import Point
from irisedge_training.sweep.run import Sweep, SweepProtocol, held_out, on_second

COLUMNS = {
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced",
    "left_accuracy": "left",
    "right_accuracy": "right",
    "female_accuracy": "women",
    "male_accuracy": "men",
    "second_accuracy": "second database",
}


@dataclass(frozen=True)
class SweepResult:
    """One point of the grid, with its outcomes and figures."""

    point: Point
    recipe: Recipe
    held_out: Outcomes
    on_second: Outcomes
    figures: Figures
    fields: dict[str, Any]  # as `--json` prints them


def results_of(
    points: Sequence[tuple[Point, Recipe]], sweep: Sweep, protocol: SweepProtocol
) -> list[SweepResult]:
    labels, results = sweep.dataset.labels, []
    for (point, recipe), outcomes in zip(points, sweep.outcomes, strict=True):
        method = describe_splits(recipe, labels) + ", left and right eyes apart" * protocol.eyes_apart
        figures = figures_of(held_out(outcomes), labels, method)
        fields = point | figures.to_json() | accuracy_by_part(outcomes, labels)
        results.append(SweepResult(point, recipe, held_out(outcomes), on_second(outcomes), figures, fields))
    return results


def result_table(results: Sequence[SweepResult]) -> list[list[str]]:
    """The header, and then a row for each result."""
    first = results[0]
    shown = {name: heading for name, heading in COLUMNS.items() if first.fields[name] is not None}
    rows = (
        [*map(str, one.point.values()), *(percent(one.fields[name]) for name in shown)] for one in results
    )
    return [[*first.point, *shown.values()], *rows]


def accuracy_by_part(outcomes: Outcomes, labels: Labels) -> dict[str, float | None]:
    first = held_out(outcomes)
    sides = np.array([labels.rows[image].eye for image in first.image])
    parts = {
        "left": first.where(sides == "left"),
        "right": first.where(sides == "right"),
        "second": on_second(outcomes),
    }
    return {
        f"{name}_accuracy": round(float(part.correct(labels).mean()), 4) if len(part.image) else None
        for name, part in parts.items()
    }
