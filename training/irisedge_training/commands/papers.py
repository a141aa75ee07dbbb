from pathlib import Path
from typing import Annotated

import typer

from irisedge_training.commands import options


def papers(
    manifest: options.Manifest,
    second: options.Second = None,
    only: Annotated[
        list[str] | None, typer.Option(help="Keep this recipe or classifier. May be repeated.")
    ] = None,
    cache: Annotated[
        Path | None, typer.Option(help="Keep crops, codes and results here, to resume from.")
    ] = None,
    scheduler: options.Scheduler = None,
    sex_labels: options.SexLabels = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
) -> None:
    """Run every recipe and classifier of both papers, and print a Markdown table of their accuracies."""
    from irisedge_training.parallel import thread_pool
    from irisedge_training.sweep.cache import SweepCache
    from irisedge_training.sweep.papers import markdown, run_papers
    from irisedge_training.sweep.run import SweepProtocol, SweepResources

    labels = options.read_labels([manifest, second], sex_labels)
    protocol = SweepProtocol(manifest, second, labels.names_every_eye, seed)
    with thread_pool(jobs, show_progress=True):
        lines, errors = run_papers(
            labels, protocol, SweepResources(SweepCache(cache), jobs, scheduler), only or ()
        )
    options.print_errors(errors)
    print(*markdown(lines, labels), sep="\n")
    options.exit_if_errors(errors)
