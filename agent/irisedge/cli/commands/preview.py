from typing import TYPE_CHECKING, Annotated

import typer

from irisedge.cli.commands.run import stop_on_signals
from irisedge.cli.console import print_stderr

if TYPE_CHECKING:
    from irisedge.settings import SourceSettings


def preview(
    settings: "SourceSettings",
    model: Annotated[str, typer.Option(help="The model whose quality limits give the hints.")] = "starter",
    port: Annotated[int, typer.Option(min=0, max=65_535, help="On 127.0.0.1; 0 takes a free one.")] = 8765,
) -> None:
    """Serve a live page for aiming and focusing the camera."""
    from irisedge.cli.live_view import read_only_source
    from irisedge.cli.preview.server import Preview, serving
    from irisedge.model.predictor import Predictor

    stop = stop_on_signals()
    with read_only_source(settings) as source:
        live = Preview(source, Predictor.load(model))
        with serving(live, port) as url:
            print(url, flush=True)
            print_stderr("Open that page on this host, or through `ssh -L`. Ctrl-C stops it.")
            live.follow(stop)
