"""Every recipe and classifier of both papers, each under its paper's protocol, as one Markdown table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from irisedge.core.errors import IrisEdgeError
from irisedge_training.classifiers.trees import ENSEMBLES
from irisedge_training.dataset.labels import Labels
from irisedge_training.evaluation.baselines import baselines
from irisedge_training.evaluation.figures import figures_of
from irisedge_training.evaluation.outcomes import Outcomes
from irisedge_training.named_recipes import RECIPES, with_overrides
from irisedge_training.recipe import Recipe
from irisedge_training.sweep.results import accuracy_by_part
from irisedge_training.sweep.run import SweepProtocol, SweepResources, held_out, run_sweep

HEADER = (
    "Recipe",
    "Classifier",
    "Left",
    "Right",
    "Both (95% interval)",
    "Second database",
    "The paper, on different data",
)
# What each paper states in its text or tables, on its own near-infrared images. The rest is only in plots.
PUBLISHED = {
    ("bobeldyk-ocular", "linear-svm"): "85.7 (best of the grid)",
    ("bobeldyk-iris-excluded", "linear-svm"): "82.7 (left)",
    ("bobeldyk-iris-only", "linear-svm"): "73.0 (left)",
    ("bobeldyk-normalized", "linear-svm"): "almost 20 below ocular",
    ("tapia-bsif", "rbf-svm"): "61.7 left, 67.0 right, classifier not named",
    ("tapia-mbsif", "rbf-svm"): "94.3 left, 91.7 right, classifier not named",
    ("tapia-mbsif-h", "rbf-svm"): "94.7 left, 92.0 right, classifier not named",
}


@dataclass(frozen=True)
class PaperResult:
    recipe: str
    classifier: str
    outcomes: Outcomes


def groups() -> list[list[Recipe]]:
    """Recipes that can share their crops. The ensembles run on standard BSIF, as in the paper's Figure 4."""
    bobeldyk, tapia = (
        [one for name, one in RECIPES.items() if name.startswith(paper)] for paper in ("bobeldyk", "tapia")
    )
    return [
        [
            with_overrides(recipe, classifier=name)
            for recipe in bobeldyk
            for name in ("linear-svm", "quadratic-svm")
        ],
        [*tapia, *(with_overrides(RECIPES["tapia-bsif"], classifier=name) for name in ENSEMBLES)],
        [RECIPES["default"]],
    ]


def run_papers(
    labels: Labels, protocol: SweepProtocol, resources: SweepResources, only: Sequence[str] = ()
) -> tuple[list[PaperResult], list[str]]:
    """With an error for each image that could not be read. `only` keeps some recipes or classifiers."""
    names = dict.fromkeys(name for group in groups() for one in group for name in (one.name, one.classifier))
    if unknown := [name for name in only if name not in names]:
        raise IrisEdgeError(f"--only {unknown[0]}: must be one of {', '.join(names)}")
    lines: list[PaperResult] = []
    errors: dict[str, None] = {}
    simple: dict[str, Outcomes] = {}
    for group in groups():
        recipes = [one for one in group if not only or one.name in only or one.classifier in only]
        if not recipes:
            continue
        group_protocol = replace(protocol, eyes_apart=protocol.eyes_apart and recipes[0].name != "default")
        sweep = run_sweep(labels, recipes, group_protocol, resources)
        lines += (
            PaperResult(one.name, one.classifier, result)
            for one, result in zip(recipes, sweep.outcomes, strict=True)
        )
        simple = simple or baselines(sweep.dataset, group_protocol.splits(sweep.dataset, recipes[0]))
        errors |= dict.fromkeys(sweep.dataset.errors)
    return lines + [PaperResult(name, "logistic", outcomes) for name, outcomes in simple.items()], list(
        errors
    )


def markdown(lines: Sequence[PaperResult], labels: Labels) -> Iterator[str]:
    yield f"| {' | '.join(HEADER)} |"
    yield "|---|---|--:|--:|--:|--:|---|"
    for line in lines:
        parts = accuracy_by_part(line.outcomes, labels).values()
        left, right, second = ("" if share is None else f"{100 * share:.1f}" for share in parts)
        both = figures_of(held_out(line.outcomes), labels, "").accuracy
        cells = (
            f"`{line.recipe}`" if line.recipe in RECIPES else line.recipe,
            line.classifier,
            left,
            right,
            f"{100 * both.value:.1f} ({100 * both.low:.0f} to {100 * both.high:.0f})",
            second,
            PUBLISHED.get((line.recipe, line.classifier), ""),
        )
        yield f"| {' | '.join(cells)} |"
