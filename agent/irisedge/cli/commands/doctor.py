from dataclasses import asdict
from typing import TYPE_CHECKING

import typer

from irisedge.cli.console import AsJson, print_json
from irisedge.core.text import printable

if TYPE_CHECKING:
    from irisedge.settings import Settings


def doctor(settings: "Settings", as_json: AsJson = False) -> None:
    """Check a kiosk's config, state, model, camera and broker."""
    import logging

    from irisedge.cli.doctor import run_checks

    logging.disable()  # the findings say it all
    all_ok = True
    for finding in run_checks(settings):
        all_ok &= finding.ok
        if as_json:
            print_json(asdict(finding))
            continue
        print(printable(f"{'ok' if finding.ok else 'FAIL':5}{finding.check:8}{finding.detail}"), flush=True)
        if finding.fix:
            print(printable(f"{'':5}{'fix':8}{finding.fix}"), flush=True)
    if not all_ok:
        raise typer.Exit(1)
