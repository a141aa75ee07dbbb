"""The sections that the reports of `train`, `evaluate` and `sweep` share."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import onnx

from irisedge.model.card import Figures
from irisedge.model.predictor import Predictor
from irisedge.model.summary import card_lines, decimal, figure_lines, percent
from irisedge_training.bsif.filters import IntegerBank
from irisedge_training.dataset.labels import Labels
from irisedge_training.dataset.load import Dataset
from irisedge_training.evaluation.breakdown import breakdown
from irisedge_training.evaluation.figures import figures_of
from irisedge_training.evaluation.importance import block_importance
from irisedge_training.evaluation.outcomes import Outcomes
from irisedge_training.export.code_graph import banks_in
from irisedge_training.report import plots
from irisedge_training.report.page import ReportSection, ReportTable

EXAMPLES = 8


def result_sections(
    figures: Figures,
    outcomes: Outcomes,
    others: Mapping[str, Outcomes],
    labels: Labels,
    columns: Sequence[str],
) -> Iterator[ReportSection]:
    """`others` are set beside the model: baselines, and the same model tested another way."""
    yield ReportSection("Accuracy", "Intervals are 95%, bootstrapped by subject.", figure_lines(figures))
    compared = {"the model": outcomes, **others}
    yield ReportSection(
        "Comparisons",
        "The baselines see no texture. A model that does little better may be reading only brightness, or "
        "the shape of the lids.",
        tables=[_table("", {name: figures_of(one, labels, "") for name, one in compared.items()})],
    )
    yield ReportSection("Probabilities", pictures=_curves(compared, outcomes, labels))
    tables = [_table(column, breakdown(outcomes, labels, column)) for column in columns]
    yield ReportSection("Breakdown", tables=tables)


def model_sections(model: bytes, dataset: Dataset) -> Iterator[ReportSection]:
    predictor = Predictor.from_bytes(model)
    yield ReportSection(
        "The blocks that decide",
        "The log-odds that a woman's and a man's crop each lose when they swap one block.",
        pictures=[plots.block_map(*item) for item in block_importance(predictor, dataset).items()],
    )
    yield filter_section(banks_in(onnx.load_from_string(model)))
    yield ReportSection("Model card", facts={"id": predictor.id, **card_lines(predictor.card)})


def filter_section(banks: Sequence[IntegerBank]) -> ReportSection:
    distinct = {bank.tobytes(): bank for bank in banks}
    return ReportSection("Filters", pictures=[plots.filter_bank(bank) for bank in distinct.values()])


def mistakes_section(outcomes: Outcomes, dataset: Dataset) -> ReportSection:
    """The one section that shows people's eyes."""
    labels, crops = dataset.labels, next(iter(dataset.crops.values()))
    wrong = outcomes.where(outcomes.scored & ~outcomes.correct(labels) & dataset.usable[outcomes.image])
    surest = list(dict.fromkeys(wrong.image[np.argsort(-np.abs(wrong.probability - 0.5))]))[:EXAMPLES]
    caption = ", ".join(f"{labels.rows[image].path.name} ({labels.rows[image].sex})" for image in surest)
    return ReportSection(
        "The surest mistakes", pictures=[plots.examples(list(crops[surest, 0]), caption)] if surest else []
    )


def _table(heading: str, groups: Mapping[str, Figures]) -> ReportTable:
    header = [heading, "images", "people", "accuracy", "balanced accuracy", "women", "men", "AUC"]
    rows = [
        [
            name,
            f"{one.images:,}",
            f"{one.subjects:,}",
            str(one.accuracy),
            str(one.balanced_accuracy),
            percent(one.female_accuracy),
            percent(one.male_accuracy),
            decimal(one.auc),
        ]
        for name, one in groups.items()
    ]
    return ReportTable(header, rows)


def _curves(compared: Mapping[str, Outcomes], outcomes: Outcomes, labels: Labels) -> list[plots.Picture]:
    scored = {name: one.where(one.scored) for name, one in compared.items()}
    pairs = {name: (one.probability, labels.female[one.image]) for name, one in scored.items()}
    curves = {name: pair for name, pair in pairs.items() if len(np.unique(pair[1])) == 2}
    if "the model" not in curves:
        return []
    return [
        plots.roc(curves),
        plots.reliability_diagram(*curves["the model"]),
        plots.coverage(*curves["the model"], int(outcomes.answered.sum()), len(outcomes.image)),
    ]
