"""Outcomes grouped by a column of the manifest, and by whether another model agrees."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from irisedge.core.errors import IrisEdgeError
from irisedge.model.card import Figures
from irisedge.sources.manifest import Row
from irisedge_training.arrays import Scores
from irisedge_training.dataset.labels import Labels, column_name
from irisedge_training.evaluation.figures import figures_of
from irisedge_training.evaluation.outcomes import Outcomes

FEW_VALUES = 12
MAX_GROUPS = 200
LEFT_OUT = "leave-one-source-out"
BLANK, OTHERS = "(blank)", "(all others)"


def columns_to_show(labels: Labels, asked: Sequence[str] = ()) -> list[str]:
    """Unless it is asked for, a column of many different words is left out: it may hold names."""
    present = list(dict.fromkeys(name for row in labels.rows for name in _cells(row)))
    wanted = [column_name(name) for name in asked]
    for name in wanted:
        if name not in present:
            raise IrisEdgeError(f"--by {name}: {labels.files} has only {', '.join(present)}")
    return wanted or [
        name for name in present if name != "subject" and 1 < len(set(_groups(labels, name))) <= FEW_VALUES
    ]


def breakdown(outcomes: Outcomes, labels: Labels, column: str) -> dict[str, Figures]:
    groups = np.array(_groups(labels, column))[outcomes.image]
    return {str(name): figures_of(outcomes.where(groups == name), labels, "") for name in np.unique(groups)}


def by_source(outcomes: Outcomes, labels: Labels) -> dict[str, Figures]:
    """Worst first: by the accuracy for whichever sex fares worse."""
    sources = labels.source[outcomes.image]
    figures = {
        str(name): figures_of(outcomes.where(sources == name), labels, LEFT_OUT)
        for name in np.unique(sources)
    }

    def worse_sex(name: str) -> float:
        return min(
            share
            for share in (figures[name].female_accuracy, figures[name].male_accuracy)
            if share is not None
        )

    return {name: figures[name] for name in sorted(figures, key=worse_sex)}


def agreement(first: Outcomes, second: Outcomes, labels: Labels) -> tuple[Scores, Scores]:
    """Bobeldyk & Ross's Table 2: the mean and the deviation over trials of the share of images in each cell.

    Rows are the first model right and wrong, and columns the second. Both must come from the same splits.
    """
    cells = 2 * ~first.correct(labels) + ~second.correct(labels)
    by_trial = (cells[first.trial == trial] for trial in np.unique(first.trial))
    shares = np.array([np.bincount(trial, minlength=4) / len(trial) for trial in by_trial]).reshape(-1, 2, 2)
    return shares.mean(axis=0), shares.std(axis=0)


def _cells(row: Row) -> dict[str, str]:
    return {"subject": row.subject, "sex": row.sex, "eye": row.eye or "", **row.extra}


def _groups(labels: Labels, column: str) -> list[str]:
    values = [_cells(row).get(column) or BLANK for row in labels.rows]
    counts = Counter(values)
    if (
        len(counts) > FEW_VALUES
        and column != "subject"
        and (quartiles := _quartiles(set(counts) - {BLANK}, values))
    ):
        return [quartiles.get(value, BLANK) for value in values]
    common = dict(counts.most_common(MAX_GROUPS))
    return [value if value in common else OTHERS for value in values]


def _quartiles(distinct: set[str], values: Sequence[str]) -> dict[str, str] | None:
    """For a column of numbers, such as ages."""
    try:
        numbers = {value: float(value) for value in distinct}
    except ValueError:
        return None
    if not np.isfinite(list(numbers.values())).all():
        return None
    edges = np.quantile([numbers[value] for value in values if value in numbers], np.linspace(0, 1, 5))
    quarters = {value: int(np.searchsorted(edges[1:-1], number)) for value, number in numbers.items()}
    return {value: f"Q{q + 1}: {edges[q]:g} to {edges[q + 1]:g}" for value, q in quarters.items()}
