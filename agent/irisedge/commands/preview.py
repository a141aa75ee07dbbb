from typing import TYPE_CHECKING, Annotated

import typer

from irisedge.commands.console import tell
from irisedge.commands.run import stop_on_signals

if TYPE_CHECKING:
    from irisedge.settings import SourceSettings


def preview(
    settings: "SourceSettings",
    model: Annotated[str, typer.Option(help="The model whose quality limits give the hints.")] = "starter",
    port: Annotated[int, typer.Option(min=0, max=65_535, help="On 127.0.0.1; 0 takes a free one.")] = 8765,
) -> None:
    """Serve a live page for aiming and focusing the camera."""
    from irisedge.model.predictor import Predictor
    from irisedge.tools.preview import Preview, serving
    from irisedge.tools.viewing import borrowed_source

    stop = stop_on_signals()
    with borrowed_source(settings) as source:
        live = Preview(source, Predictor.load(model))
        with serving(live, port) as url:
            print(url, flush=True)
            tell("Open that page on this host, or through `ssh -L`. Ctrl-C stops it.")
            live.follow(stop)
