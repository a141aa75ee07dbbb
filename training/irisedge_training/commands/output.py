"""Figures on standard output, in words or as JSON."""

from collections.abc import Mapping, Sequence
from typing import Any

from irisedge.cli.console import print_json
from irisedge.core.text import printable
from irisedge.model.card import Figures
from irisedge.model.summary import figure_lines, print_lines, source_lines
from irisedge_training.dataset.labels import Labels
from irisedge_training.evaluation.breakdown import breakdown
from irisedge_training.evaluation.outcomes import Outcomes
from irisedge_training.sweep.results import SweepResult, result_table


def by_columns(outcomes: Outcomes, labels: Labels, columns: Sequence[str]) -> dict[str, Figures]:
    return {
        f"{column}={value}": figures
        for column in columns
        for value, figures in breakdown(outcomes, labels, column).items()
    }


def show(
    figures: Figures,
    facts: Mapping[str, Any],
    others: Mapping[str, Figures],
    as_json: bool,
    by_source: Mapping[str, Figures] = {},
) -> None:
    """`others` are figures to compare with: of a part of the images, or by another method."""
    if as_json:
        groups = {"others": others, "by_source": by_source}
        nested = {key: {name: one.to_json() for name, one in group.items()} for key, group in groups.items()}
        print_json({**facts, **figures.to_json(), **nested})
        return
    words = {name.replace("_", " "): _words(value) for name, value in facts.items() if value}
    compared = {name: f"{one.accuracy} of {one.images:,} images" for name, one in others.items()}
    print_lines(source_lines(by_source) | words | figure_lines(figures) | compared)


def _words(value: Any) -> str:
    return (
        ", ".join(f"{name} {count}" for name, count in value.items())
        if isinstance(value, dict)
        else str(value)
    )


def print_results(results: Sequence[SweepResult]) -> None:
    header, *rows = result_table(results)
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    for row in (header, *rows):
        print(printable("  ".join(cell.rjust(width) for cell, width in zip(row, widths, strict=True))))
