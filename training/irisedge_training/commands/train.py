from pathlib import Path
from typing import Annotated

import typer

from irisedge.cli.console import AsJson, print_stderr
from irisedge.core.errors import IrisEdgeError
from irisedge.core.limits import MEGABYTE, MODEL_BYTES
from irisedge.core.terms import Spectrum
from irisedge_training.commands import options

SPECTRUM_HELP = "The light that the images were taken in. By default visible if they have colour, else nir."


def train(
    manifests: Annotated[list[Path], typer.Argument(help="CSVs with the columns path, subject and sex.")],
    out: options.Out,
    recipe: options.RecipeName = "default",
    classifier: Annotated[str | None, typer.Option(help="In place of the recipe's, such as rbf-svm.")] = None,
    name: options.Name = None,
    spectrum: Annotated[Spectrum | None, typer.Option(help=SPECTRUM_HELP)] = None,
    notes: Annotated[str, typer.Option(help="Free text for the model card.")] = "",
    target_accuracy: options.TargetAccuracy = None,
    splits: options.Splits = None,
    report: options.Report = None,
    by: options.By = None,
    show_images: options.ShowImages = False,
    sex_labels: options.SexLabels = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    as_json: AsJson = False,
) -> None:
    """Train on labelled images, validate on subject-disjoint splits, and write one model file."""
    from irisedge.core.text import printable
    from irisedge_training import train as training
    from irisedge_training.bsif.banks import fixed_banks
    from irisedge_training.capacity import check_capacity
    from irisedge_training.commands.output import by_columns, show
    from irisedge_training.dataset.load import load
    from irisedge_training.dataset.spectrum import guess_spectrum
    from irisedge_training.dataset.splits import require_subjects
    from irisedge_training.evaluation.breakdown import columns_to_show
    from irisedge_training.evaluation.cross_validation import CrossValidator
    from irisedge_training.evaluation.figures import figures_of
    from irisedge_training.export.model_file import write_model
    from irisedge_training.named_recipes import load_recipe, with_overrides
    from irisedge_training.parallel import thread_pool
    from irisedge_training.recipe import crop_plan

    options.check_outputs([out, report], [*manifests, Path(recipe)])
    options.check_target(target_accuracy)
    name = options.model_name(name, out)
    chosen = with_overrides(load_recipe(recipe), classifier=classifier, splits=splits)
    labels = options.read_labels(manifests, sex_labels)
    columns = columns_to_show(labels, by or ())
    require_subjects(labels, labels.all_images)
    plan = crop_plan(chosen, len(labels.rows), seed, baselines=report is not None)
    check_capacity(chosen, plan, len(labels.rows))

    with thread_pool(jobs, show_progress=True):
        banks = fixed_banks(chosen.views)
        dataset = load(labels, plan)
        options.print_errors(dataset.errors)
        description = training.ModelDescription(name, spectrum or guess_spectrum(dataset), printable(notes))
        trained = training.train(CrossValidator(dataset, chosen, banks, seed, target_accuracy), description)
        written = write_model(out, trained.model) if trained.model else None
        if report:
            from irisedge_training.report.reports import write_training_report

            write_training_report(report, name, trained, dataset, columns, show_images)

    facts = {
        "model": written and str(out),
        "id": written and written.id,
        "recipe": chosen.name,
        "classifier": chosen.classifier,
        "spectrum": description.spectrum,
        "unscored": dataset.reasons,
    }
    others = {title: figures_of(outcomes, labels, title) for title, outcomes in trained.compared.items()}
    show(
        trained.figures, facts, others | by_columns(trained.outcomes, labels, columns if by else ()), as_json
    )
    if spectrum is None and description.spectrum == "nir":
        print_stderr("The images are grey, so the card says nir. If that is wrong, give --spectrum.")
    if chosen.classifier == "per-eye-svm" and not any(row.eye for row in labels.rows):
        print_stderr("With an eye column in the manifest, this recipe is usually more accurate.")
    if written is None:
        raise IrisEdgeError(
            f"{out}: not written: {chosen.classifier} on so many features is evaluation-only, since its "
            f"random features would not fit in {MODEL_BYTES // MEGABYTE} MB; "
            "use fewer bits, larger blocks or linear-svm"
        )
    options.exit_if_errors(dataset.errors)
