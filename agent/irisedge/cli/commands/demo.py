from typing import Annotated

import typer

from irisedge.cli.commands.predict import STARTER_NOTE, Model
from irisedge.cli.commands.run import stop_on_signals
from irisedge.cli.console import print_stderr


def demo(
    visits: Annotated[int, typer.Option(min=1, help="Stop after this many predictions.")] = 5,
    source: Annotated[str, typer.Option(help="A video, a folder or a camera.")] = "simulator",
    model: Model = "starter",
) -> None:
    """Try the agent, with a built-in broker and a simulated camera."""
    import logging

    from irisedge.cli.demo.show import show
    from irisedge.core.logs import log_to_stderr

    log_to_stderr(logging.WARNING)
    if model == "starter":
        print_stderr(STARTER_NOTE)
    if source == "simulator":
        print_stderr("The camera is simulated. Drawn eyes have no sex, so the answers on them mean nothing.")
    shown = show(source, model, visits, stop_on_signals())
    print_stderr(f"Done: {shown} {'visit' if shown == 1 else 'visits'}.")
