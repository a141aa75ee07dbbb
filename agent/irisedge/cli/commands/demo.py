from typing import Annotated

import typer

from irisedge.cli.commands.predict import STARTER_NOTE, Model
from irisedge.cli.console import AsJson, print_stderr
from irisedge.cli.process import exit_now, stop_on_signals

DEFAULT_VISITS = 5
FLEET_NOTE = (
    "Open the page below. In about 20 s, lobby-2 will report its camera upside down. Ctrl-C stops it."
)
NEXT_STEPS = """
Try next (in a checkout, as .venv/bin/irisedge):
  irisedge demo --dashboard              three kiosks, a fault, and the fleet's page
  irisedge demo --json                   the MQTT messages themselves
  irisedge demo --source footage.mp4     your own film, folder or camera
  irisedge preview --source simulator    the page for aiming and focusing a camera"""


def demo(
    visits: Annotated[
        int | None,
        typer.Option(min=1, help=f"Stop after this many predictions.  [default: {DEFAULT_VISITS}]"),
    ] = None,
    source: Annotated[str, typer.Option(help="A video, a folder or a camera.")] = "simulator",
    model: Model = "starter",
    as_json: AsJson = False,
    dashboard: Annotated[
        bool, typer.Option("--dashboard", help="Run three simulated kiosks and their page, until stopped.")
    ] = False,
    port: Annotated[int, typer.Option(min=0, max=65_535, help="Of that page; 0 takes a free one.")] = 0,
) -> None:
    """Try the agent, with a built-in broker and a simulated camera."""
    import logging

    from irisedge.cli.demo.fleet import run_fleet
    from irisedge.cli.demo.single_kiosk import show_visits
    from irisedge.core.logs import log_to_stderr
    from irisedge.model.predictor import Predictor

    if dashboard and (visits or as_json or source != "simulator"):
        raise typer.BadParameter("--dashboard takes no --visits, --json or --source")
    if model == "starter":
        print_stderr(STARTER_NOTE)
    if source == "simulator":
        print_stderr("The camera is simulated. Drawn eyes have no sex, so the answers on them mean nothing.")
    if dashboard:
        Predictor.load(model)  # a bad file should end the demo now, and not just its kiosks
        print_stderr(FLEET_NOTE)
        run_fleet(model, port)
    else:
        log_to_stderr(logging.WARNING)
        shown = show_visits(source, model, visits or DEFAULT_VISITS, as_json, stop_on_signals())
        for line in f"Done: {shown} {'visit' if shown == 1 else 'visits'}.\n{NEXT_STEPS}".splitlines():
            print_stderr(line)
    exit_now()
