from typing import TYPE_CHECKING, Annotated

import typer

from irisedge.cli.console import print_stderr
from irisedge.cli.process import exit_now, stop_on_signals

if TYPE_CHECKING:
    from irisedge.settings import KioskSettings


def preview(
    settings: KioskSettings,
    port: Annotated[int, typer.Option(min=0, max=65_535, help="On 127.0.0.1; 0 takes a free one.")] = 8765,
) -> None:
    """Serve a live page for aiming, focusing and exposing the camera.

    The hints follow the limits of --model, else of the kiosk's own model, else of the starter.
    """
    from irisedge.cli.live_view import read_only_source
    from irisedge.cli.preview.feed import PreviewFeed
    from irisedge.cli.preview.server import serve_preview
    from irisedge.model.predictor import Predictor

    stop = stop_on_signals()
    with read_only_source(settings) as source:
        feed = PreviewFeed(source, Predictor.load(settings.model or "starter"))
        with serve_preview(feed, port) as url:
            print(url, flush=True)
            print_stderr("Open that page on this host, or through `ssh -L`. Ctrl-C stops it.")
            feed.follow(stop)
    exit_now()
