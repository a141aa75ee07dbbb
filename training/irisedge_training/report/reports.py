"""Which sections each command's report has."""

from collections.abc import Sequence
from pathlib import Path

from irisedge.model.card import Figures
from irisedge.model.predictor import Predictor
from irisedge_training.bsif.banks import bank_for, fixed_banks
from irisedge_training.dataset.labels import Labels, manifest_names
from irisedge_training.dataset.load import Dataset, load
from irisedge_training.dataset.observe import CropPlan
from irisedge_training.dataset.splits import MIN_OF_EACH_SEX, folds
from irisedge_training.evaluation.baselines import baselines
from irisedge_training.evaluation.end_to_end import Evaluation
from irisedge_training.report.page import ReportSection, write_page
from irisedge_training.report.sections import (
    filter_section,
    mistakes_section,
    model_sections,
    reason_section,
    result_sections,
    source_section,
)
from irisedge_training.report.sweep_sections import sweep_sections
from irisedge_training.sweep.grid import describe
from irisedge_training.sweep.results import SweepResult
from irisedge_training.sweep.run import SweepProtocol, held_out
from irisedge_training.train import TrainingResult

SELECTION_WARNING = "It was picked by its test figures, so they flatter it: confirm it on other people."


def write_training_report(
    path: Path,
    name: str,
    trained: TrainingResult,
    dataset: Dataset,
    columns: Sequence[str],
    show_images: bool,
) -> None:
    others = trained.compared | baselines(dataset, trained.splits)
    sections = [
        source_section(trained.unseen, dataset.labels),
        *result_sections(
            trained.figures,
            trained.outcomes,
            others,
            dataset.labels,
            columns,
            f"Accuracy on held-out people of {dataset.labels.set_names}",
        ),
        reason_section("Images with no score, by reason", trained.unscored),
        *([mistakes_section(trained.outcomes, dataset)] if show_images else []),
        *(model_sections(trained.model, dataset) if trained.model else [filter_section(trained.banks)]),
    ]
    write_page(path, f"Training of {name}" + ("" if trained.model else " (evaluation only)"), sections)


def write_evaluation_report(
    path: Path,
    model: bytes,
    result: Evaluation,
    figures: Figures,
    labels: Labels,
    columns: Sequence[str],
    show_images: bool,
) -> None:
    card = Predictor.from_bytes(model).card
    dataset = load(labels, CropPlan(card.inputs, baselines=True))
    others, labels = dict(result.compared), dataset.labels
    # There is no training set here, so the baselines are cross-validated on these images, if they are enough.
    if min(map(len, labels.subjects_by_sex(dataset.usable_among(labels.all_images)))) >= MIN_OF_EACH_SEX:
        others |= baselines(dataset, folds(labels, labels.all_images, seed=0))
    sections = [
        *result_sections(figures, result.located, others, labels, columns, f"Accuracy on {labels.set_names}"),
        reason_section("Undetermined, by reason", result.reasons),
        *([mistakes_section(result.located, dataset)] if show_images else []),
        *model_sections(model, dataset),
    ]
    write_page(path, f"Evaluation of {card.name} on {labels.set_names}", sections)


def write_sweep_report(
    path: Path,
    results: Sequence[SweepResult],
    dataset: Dataset,
    protocol: SweepProtocol,
    columns: Sequence[str],
) -> None:
    labels = dataset.labels
    ranked = sorted(results, key=lambda result: -result.figures.balanced_accuracy.value)
    best, first = ranked[0], manifest_names(labels.manifests)[protocol.first]
    summary = {
        "settings": describe(best.point),
        f"balanced accuracy on {first}": str(best.figures.balanced_accuracy),
    }
    splits, views = protocol.splits(dataset, best.recipe), best.recipe.views
    others = {name: held_out(outcomes) for name, outcomes in baselines(dataset, splits).items()}
    if protocol.second:
        others[f"on {manifest_names(labels.manifests)[protocol.second]}"] = best.on_second
    training = dataset.usable_among(splits[0].train)
    sections = [
        ReportSection("The best experiment", SELECTION_WARNING, summary),
        *sweep_sections(ranked, labels),
        *result_sections(
            best.figures,
            best.held_out,
            others,
            labels,
            columns,
            f"Accuracy of the best experiment on held-out people of {first}",
        ),
        filter_section(
            [bank_for(view, fixed_banks(views), dataset, training, protocol.seed) for view in views]
        ),
    ]
    write_page(path, f"Sweep of {best.recipe.name} on {first}", sections)
