"""The sections that the reports of `train`, `evaluate` and `sweep` share."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import onnx

from irisedge.model.card import Figures
from irisedge.model.predictor import Predictor
from irisedge.model.summary import card_lines, decimal, figure_lines, percent
from irisedge_training.bsif.filters import IntegerBank
from irisedge_training.dataset.labels import Labels
from irisedge_training.dataset.load import Dataset
from irisedge_training.evaluation.breakdown import breakdown, by_source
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
    title: str,
) -> Iterator[ReportSection]:
    """`others` are set beside the model: baselines, and the same model tested another way."""
    yield ReportSection(title, "Intervals are 95%, bootstrapped by subject.", figure_lines(figures))
    compared = {plots.MODEL: outcomes, **others}
    yield ReportSection(
        "Comparisons",
        "The baselines see no texture. A model that does little better may be reading only brightness, or "
        "the shape of the lids.",
        tables=[_table("", {name: figures_of(one, labels, "") for name, one in compared.items()})],
    )
    yield ReportSection("Probabilities", pictures=_curves(compared, outcomes, labels))
    tables = [_table(column, breakdown(outcomes, labels, column)) for column in columns]
    yield ReportSection("Breakdown", tables=tables)


def source_section(unseen: Outcomes | None, labels: Labels) -> ReportSection:
    """Empty, and so left out of the page, for a model with one source."""
    return ReportSection(
        "Accuracy on a source that was left out",
        "Each source is scored by a model that was trained on the others. Expect the worst on a new camera.",
        tables=[replace(_table("source", by_source(unseen, labels)), first_is="worst")] if unseen else [],
    )


def reason_section(title: str, reasons: Mapping[str, int]) -> ReportSection:
    return ReportSection(title, facts={reason: f"{count:,}" for reason, count in reasons.items()})


def model_sections(model: bytes, dataset: Dataset) -> Iterator[ReportSection]:
    predictor = Predictor.from_bytes(model)
    yield ReportSection(
        "Block importance",
        "How much the log-odds change when one block is swapped between a woman's crop and a man's.",
        pictures=[plots.block_map(*item) for item in block_importance(predictor, dataset).items()],
    )
    yield filter_section(banks_in(onnx.load_from_string(model)))
    yield ReportSection(
        "Model card",
        "Its figures are from when the model was trained or calibrated.",
        {"id": predictor.id, **card_lines(predictor.card)},
    )


def filter_section(banks: Sequence[IntegerBank]) -> ReportSection:
    distinct = {bank.tobytes(): bank for bank in banks}
    return ReportSection("Filters", pictures=[plots.filter_bank(bank) for bank in distinct.values()])


def mistakes_section(outcomes: Outcomes, dataset: Dataset) -> ReportSection:
    """The one section that shows people's eyes."""
    labels, crops = dataset.labels, next(iter(dataset.crops.values()))
    wrong = outcomes.where(outcomes.scored & ~outcomes.correct(labels) & dataset.usable[outcomes.image])
    surest: dict[int, float] = {}
    for entry in np.argsort(-np.abs(wrong.probability - 0.5)):
        surest.setdefault(wrong.image[entry], wrong.probability[entry])

    def picture(image: int, female: float) -> plots.Picture:
        row, answer = labels.rows[image], "female" if female > 0.5 else "male"
        caption = f"{row.path.name}\nTruth: {row.sex}\nAnswer: {answer}, {max(female, 1 - female):.1%}"
        return plots.example(crops[image, 0], caption)

    return ReportSection(
        "The surest mistakes", pictures=[picture(*one) for one in list(surest.items())[:EXAMPLES]]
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
    if plots.MODEL not in curves:
        return []
    return [
        plots.roc(curves),
        plots.reliability_diagram(*curves[plots.MODEL]),
        plots.coverage(*curves[plots.MODEL], int(outcomes.answered.sum()), len(outcomes.image)),
    ]
