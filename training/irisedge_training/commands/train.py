from pathlib import Path
from typing import Annotated

import typer

from irisedge.cli.console import AsJson, print_stderr
from irisedge.core.errors import IrisEdgeError
from irisedge.core.limits import MEGABYTE, MODEL_BYTES
from irisedge.core.terms import Spectrum
from irisedge_training.commands import options

SPECTRUM_HELP = "The light that the images were taken in, for the card. It is never guessed."
SOURCE_HELP = "The column that names each image's camera or site. By default, each manifest is one source."
TRAIN_ONLY_HELP = "One more manifest to train on, but never to validate on. May be repeated."
NO_SIGNAL = "Check the labels, or add people."


def train(
    manifests: Annotated[list[Path], typer.Argument(help="CSVs with the columns path, subject and sex.")],
    out: options.Out,
    recipe: options.RecipeName = "default",
    classifier: Annotated[str | None, typer.Option(help="In place of the recipe's, such as rbf-svm.")] = None,
    name: options.Name = None,
    spectrum: Annotated[Spectrum, typer.Option(help=SPECTRUM_HELP)] = "unknown",
    source_column: Annotated[str | None, typer.Option(help=SOURCE_HELP)] = None,
    train_only: Annotated[list[Path] | None, typer.Option(help=TRAIN_ONLY_HELP)] = None,
    force: options.Force = False,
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
    """Train on labelled images, validate on held-out people and sources, and write one model file."""
    from irisedge.core.text import printable
    from irisedge_training import train as training
    from irisedge_training.bsif.banks import fixed_banks
    from irisedge_training.capacity import check_capacity
    from irisedge_training.commands.output import by_columns, show
    from irisedge_training.dataset.load import load
    from irisedge_training.dataset.splits import require_subjects
    from irisedge_training.evaluation.breakdown import by_source, columns_to_show
    from irisedge_training.evaluation.cross_validation import CrossValidator
    from irisedge_training.evaluation.figures import figures_of
    from irisedge_training.export.model_file import write_model
    from irisedge_training.named_recipes import load_recipe, with_overrides
    from irisedge_training.parallel import thread_pool
    from irisedge_training.recipe import crop_plan, fitted_to

    extra = train_only or []
    options.check_outputs([out, report], [*manifests, *extra, Path(recipe)])
    options.check_target(target_accuracy)
    name = options.model_name(name, out)
    asked = with_overrides(load_recipe(recipe), classifier=classifier, splits=splits)
    labels = options.read_labels([*manifests, *extra], sex_labels).with_sources(source_column, extra)
    columns = columns_to_show(labels, by or ())
    require_subjects(labels, labels.all_images)
    check_capacity(asked, crop_plan(asked, len(labels.rows), seed, baselines=False), len(labels.rows))

    with thread_pool(jobs, show_progress=True):
        banks = fixed_banks(asked.views)
        chosen = fitted_to(asked, labels)
        dataset = load(labels, crop_plan(chosen, len(labels.rows), seed, baselines=report is not None))
        options.print_errors(dataset.errors)
        description = training.ModelDescription(name, spectrum, printable(notes))
        trained = training.train(CrossValidator(dataset, chosen, banks, seed, target_accuracy), description)
        is_wanted = force or trained.figures.is_better_than_chance
        written = write_model(out, trained.model) if trained.model and is_wanted else None
        if report:
            from irisedge_training.report.reports import write_training_report

            write_training_report(report, name, trained, dataset, columns, show_images)

    facts = {
        "model": written and str(out),
        "id": written and written.id,
        "recipe": chosen.name,
        "classifier": chosen.classifier,
        "regions": ", ".join(dict.fromkeys(view.region for view in chosen.views)),
        "spectrum": spectrum,
        "unscored": trained.unscored,
    }
    others = {title: figures_of(outcomes, labels, title) for title, outcomes in trained.compared.items()}
    others |= by_columns(trained.outcomes, labels, columns if by else ())
    sources = by_source(trained.unseen, labels) if trained.unseen else {}
    show(trained.figures, facts, others, as_json, sources)

    if chosen != asked:
        print_stderr(f"The images do not show the recipe's whole region, so it takes {facts['regions']}.")
    if spectrum == "unknown":
        print_stderr("The card says that the spectrum is unknown. State it with --spectrum nir or visible.")
    if chosen.classifier == "per-eye-svm" and not any(row.eye for row in dataset.labels.rows):
        print_stderr("With an eye column in the manifest, this recipe is usually more accurate.")
    if len(names := set(labels.source[labels.testable])) > 1 and (skipped := names - set(sources)):
        print_stderr(
            printable(
                f"Not left out in turn, since too few people would remain: {', '.join(sorted(skipped))}."
            )
        )
    if trained.model is None:
        raise IrisEdgeError(
            f"{out}: not written: {chosen.classifier} on so many features is evaluation-only, since its "
            f"random features would not fit in {MODEL_BYTES // MEGABYTE} MB; "
            "use fewer bits, larger blocks or linear-svm"
        )
    if not force:
        options.refuse_chance(trained.figures, out, NO_SIGNAL)
    options.exit_if_errors(dataset.errors)
