from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from irisedge.cli.process import stop_on_signals

if TYPE_CHECKING:
    from irisedge.settings import BrokerSettings


def dashboard(
    settings: BrokerSettings,
    database: Annotated[Path, typer.Option(metavar="FILE", help="Holds the totals.")] = Path(
        "dashboard.sqlite"
    ),
    port: Annotated[int, typer.Option(min=0, max=65_535, help="0 takes a free one.")] = 8780,
    host: Annotated[str, typer.Option(help="Any but loopback needs --page-password-file.")] = "127.0.0.1",
    page_password_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Holds the password that readers must give.")
    ] = None,
) -> None:
    """Store the fleet's totals, and serve its page, /counts.csv and /metrics."""
    stop = stop_on_signals()

    import logging

    from irisedge.core.logs import log_to_stderr
    from irisedge_deploy.dashboard.server import run_dashboard

    log_to_stderr(logging.WARNING)
    run_dashboard(settings, database, (host, port), page_password_file, stop)
