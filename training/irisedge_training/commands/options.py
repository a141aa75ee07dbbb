"""Options and checks that the training commands share."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from irisedge.cli.console import print_stderr
from irisedge.core.errors import IrisEdgeError

if TYPE_CHECKING:
    from irisedge.model.card import Figures
    from irisedge_training.dataset.labels import Labels

MAX_ERRORS_SHOWN = 20

Model = Annotated[str, typer.Argument(help="A model file, or starter.")]
Manifest = Annotated[Path, typer.Argument(help="A CSV with the columns path, subject and sex.")]
Out = Annotated[Path, typer.Option(help="The model file to write.")]
Name = Annotated[str | None, typer.Option(help="The model's name in messages. By default, the file's.")]
RecipeName = Annotated[str, typer.Option(help="A named recipe, or a TOML file.")]
Report = Annotated[Path | None, typer.Option(help="Write an HTML report to this file.")]
By = Annotated[list[str] | None, typer.Option(help="Break the figures down by this column. May be repeated.")]
ShowImages = Annotated[
    bool, typer.Option("--show-images", help="Put crops of the worst mistakes in the report.")
]
SexLabels = Annotated[str | None, typer.Option(help="What other labels mean, as in 0=female,1=male.")]
Jobs = Annotated[int | None, typer.Option(min=1, max=1024, help="Cores to use. By default, all.")]
Seed = Annotated[
    int, typer.Option(min=0, max=2**32 - 1, help="Decides the splits and all else that is random.")
]
Splits = Annotated[int | None, typer.Option(help="How many validation splits, in place of the recipe's.")]
TargetAccuracy = Annotated[
    float | None,
    typer.Option(help="Abstain as often as it takes for the answers to be this accurate, such as 0.95."),
]
Force = Annotated[bool, typer.Option("--force", help="Write the model even if it is no better than chance.")]
Second = Annotated[Path | None, typer.Option(help="Also train on all of MANIFEST, and test on this one.")]
Scheduler = Annotated[str | None, typer.Option(help="Run on the Dask cluster at this address.")]


def read_labels(manifests: Sequence[Path | None], sex_labels: str | None) -> Labels:
    from irisedge.sources.manifest import parse_sex_labels
    from irisedge_training.dataset.labels import Labels

    given = [path for path in manifests if path]
    if len({path.resolve() for path in given}) < len(given):
        raise IrisEdgeError(f"{given[-1]}: the same manifest is given twice")
    return Labels.read(given, parse_sex_labels(sex_labels) if sex_labels else None)


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    """Before the work, so that none of it is lost to a slip in a path."""
    taken = {path.resolve() for path in inputs if path}
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise IrisEdgeError(f"{path}: this command already uses that file; write to another")
        if path.exists() and not path.is_file():
            raise IrisEdgeError(f"{path}: not a regular file")
        if not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
            raise IrisEdgeError(f"{path}: {path.parent} is not a folder that can be written to")
        taken.add(path.resolve())


def check_target(target_accuracy: float | None) -> None:
    if target_accuracy is not None and not 0.5 < target_accuracy < 0.9999:
        raise IrisEdgeError(
            f"--target-accuracy: must be between 0.5 and 1, such as 0.95, not {target_accuracy:g}"
        )


def model_name(name: str | None, out: Path) -> str:
    from irisedge.model.card import MAX_NAME

    name = out.stem[:MAX_NAME] if name is None else name
    if not 0 < len(name) <= MAX_NAME or not name.isprintable():
        raise IrisEdgeError(f"--name: must be 1 to {MAX_NAME} printable characters")
    return name


def refuse_chance(figures: Figures, out: Path, advice: str) -> None:
    if not figures.is_better_than_chance:
        raise IrisEdgeError(
            f"{out}: not written: the model is no better than chance on held-out people, with a balanced "
            f"accuracy of {figures.balanced_accuracy}. {advice} --force writes it anyway"
        )


def print_errors(errors: Sequence[str]) -> None:
    for error in errors[:MAX_ERRORS_SHOWN]:
        print_stderr(f"irisedge: {error}")
    if len(errors) > MAX_ERRORS_SHOWN:
        print_stderr(f"irisedge: {len(errors) - MAX_ERRORS_SHOWN:,} more images could not be read")


def exit_if_errors(errors: Sequence[str]) -> None:
    """An unreadable image does not stop the work, but a script should hear of it."""
    if errors:
        raise typer.Exit(1)
