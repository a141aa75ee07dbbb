from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from irisedge.cli.console import print_stderr
from irisedge.core.errors import IrisEdgeError

if TYPE_CHECKING:
    from irisedge.settings import KioskSettings


def collect(
    settings: KioskSettings,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder of images, with manifest.csv.")],
    subject: Annotated[
        str | None, typer.Option(metavar="ID", help="A code, not the volunteer's name.")
    ] = None,
    sex: Annotated[str | None, typer.Option(help="female or male, as the volunteer states it.")] = None,
    eye: Annotated[str | None, typer.Option(help="left or right, unless the files say.")] = None,
    frames: Annotated[int, typer.Option(min=1, max=100, help="How many frames to keep, at most.")] = 6,
    timeout_s: Annotated[float, typer.Option(min=0, help="Give up waiting after this long.")] = 30,
    remove: Annotated[str | None, typer.Option(metavar="ID", help="Delete this volunteer instead.")] = None,
) -> None:
    """Save a consenting volunteer's best frames, for training."""
    from irisedge.cli.frame_selection import best_frames
    from irisedge.cli.live_view import read_only_source
    from irisedge.cli.volunteers import MANIFEST, add_volunteer, check_volunteer, remove_volunteer
    from irisedge.sources.manifest import SEXES
    from irisedge.sources.pairing import SIDES

    if (remove is None) == (subject is None):
        raise IrisEdgeError("give either --subject with --sex, or --remove")
    if subject is None:
        count = remove_volunteer(out, remove or "")
        print_stderr(f"Removed {remove} and {count} images. Retrain any model that was trained on them.")
        return
    label = SEXES.get((sex or "").lower())
    if label is None:
        raise IrisEdgeError("--sex must be female or male")
    if eye and eye.lower() not in SIDES:
        raise IrisEdgeError("--eye must be left or right")
    check_volunteer(out, subject, label)
    with read_only_source(settings) as source:
        best = best_frames(source, frames, timeout_s, print_stderr)
    count = add_volunteer(out, subject, label, SIDES.get((eye or "").lower()), best)
    print_stderr(f"Saved {count} frames of {subject}, listed in {out / MANIFEST}.")
