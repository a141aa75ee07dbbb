from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from irisedge.cli.console import AsJson, print_json, print_stderr
from irisedge_training.commands import options

EYES_HELP = (
    "Train each eye on its own, as the papers do. By default apart, if the manifest has an eye column."
)


def _list_of(what: str) -> Any:
    return typer.Option(help=f"{what}, with commas between.", show_default=False)


def sweep(
    manifest: options.Manifest,
    recipe: options.RecipeName = "bobeldyk-ocular",
    sizes: Annotated[str, _list_of("Filter sizes (by default 3 to 17)")] = "",
    bits: Annotated[str, _list_of("Numbers of filters (by default 5 to 12)")] = "",
    regions: Annotated[str, _list_of("Regions, such as ocular or normalized")] = "",
    scales: Annotated[str, _list_of("Scales of the crop")] = "",
    filters: Annotated[str, _list_of("natural, simulated, eyes, or folders of photographs")] = "",
    paddings: Annotated[str, _list_of("Paddings, such as zero or replicate/wrap")] = "",
    features: Annotated[str, _list_of("blocks, soft-blocks, histogram or code-image")] = "",
    classifiers: Annotated[str, _list_of("Classifiers, such as linear-svm")] = "",
    eyes: Annotated[Literal["apart", "together"] | None, typer.Option(help=EYES_HELP)] = None,
    splits: options.Splits = None,
    second: options.Second = None,
    report: options.Report = None,
    by: options.By = None,
    cache: Annotated[Path, typer.Option(help="Keeps crops, codes and results, to resume from.")] = Path(
        "irisedge-cache"
    ),
    scheduler: options.Scheduler = None,
    sex_labels: options.SexLabels = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    as_json: AsJson = False,
) -> None:
    """Validate every combination of some changes to a recipe. Run it again to resume."""
    from irisedge_training.commands.output import print_results
    from irisedge_training.evaluation.breakdown import columns_to_show
    from irisedge_training.named_recipes import load_recipe, with_overrides
    from irisedge_training.parallel import thread_pool
    from irisedge_training.sweep.cache import SweepCache
    from irisedge_training.sweep.grid import grid
    from irisedge_training.sweep.results import results_of
    from irisedge_training.sweep.run import SweepProtocol, SweepResources, run_sweep

    options.check_outputs([report], [manifest, second, Path(recipe)])
    axes = {
        "region": regions,
        "scale": scales,
        "filters": filters,
        "padding": paddings,
        "features": features,
        "size": sizes,
        "bits": bits,
        "classifier": classifiers,
    }
    listed = {
        name: [value.strip() for value in text.split(",") if value.strip()] for name, text in axes.items()
    }
    points = grid(with_overrides(load_recipe(recipe), splits=splits), listed)
    labels = options.read_labels([manifest, second], sex_labels)
    columns = columns_to_show(labels, by or ())
    protocol = SweepProtocol(manifest, second, eyes == "apart" if eyes else labels.names_every_eye, seed)

    with thread_pool(jobs, show_progress=True):
        done = run_sweep(
            labels,
            [recipe for _, recipe in points],
            protocol,
            SweepResources(SweepCache(cache), jobs, scheduler),
        )
        options.print_errors(done.dataset.errors)
        results = results_of(points, done, protocol)
        if report:
            from irisedge_training.report.reports import write_sweep_report

            write_sweep_report(report, results, done.dataset, protocol, columns)

    if as_json:
        for result in results:
            print_json(result.fields)
    else:
        print_results(results)
    print_stderr(
        f"{done.resumed} of {len(results)} experiments came from {cache}, which holds crops of people's eyes."
    )
    options.exit_if_errors(done.dataset.errors)
