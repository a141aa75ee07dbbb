import hashlib
import os
from pathlib import Path
from typing import Annotated

import typer

from irisedge.cli.batch import Fields, Paths, run_batch
from irisedge.cli.console import AsJson
from irisedge.core.errors import IrisEdgeError


def locate(
    paths: Paths,
    as_json: AsJson = False,
    overlay: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also draw each image's circles and mask, into DIR.")
    ] = None,
) -> None:
    """Print the circles and the quality of the eye in each image."""
    import cv2

    from irisedge.model import location
    from irisedge.sources.images import read_images
    from irisedge.vision.overlay import draw_overlay

    if overlay:
        _check_apart(overlay, paths)
        overlay.mkdir(parents=True, exist_ok=True)

    def find(path: Path) -> list[Fields]:
        results = []
        for number, image in enumerate(read_images(path)):
            found = location.locate(image.frame)
            results.append(found.to_json() | {"side": found.side or image.side})
            if overlay:
                picture = cv2.imencode(".png", draw_overlay(image.frame, found.eyes))[1]
                (overlay / _overlay_name(path, number)).write_bytes(picture.tobytes())
        return results

    run_batch(paths, find, None if as_json else _summarize)


def _check_apart(overlay: Path, paths: list[Path]) -> None:
    for path in paths:
        if overlay.resolve().is_relative_to(path.resolve()):
            raise IrisEdgeError(
                f"{overlay}: inside {path}, where overlays would be taken for images next time"
            )


def _overlay_name(path: Path, number: int) -> str:
    """Data sets repeat a name in each subject's folder, so the name also depends on the whole path."""
    tag = hashlib.sha256(os.fsencode(path.absolute()) + bytes([number])).hexdigest()[:8]
    return f"{path.stem}.{tag}.png"


def _summarize(fields: Fields) -> str:
    parts = [
        f"{name} at ({circle['x']:.1f}, {circle['y']:.1f}) radius {circle['r']:.1f}"
        for name in ("iris", "pupil")
        if (circle := fields[name])
    ]
    if fields["other"]:
        parts.append(f"other eye: {_summarize(fields['other'])}")
    return ", ".join([*parts, fields["reason"]] if fields["reason"] else parts)
