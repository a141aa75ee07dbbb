from dataclasses import asdict
from typing import TYPE_CHECKING

import typer

from irisedge.commands.console import AsJson, print_json, printable

if TYPE_CHECKING:
    from irisedge.settings import Settings


def doctor(settings: "Settings", as_json: AsJson = False) -> None:
    """Check a kiosk's config, state, model, camera and broker."""
    import logging

    from irisedge.tools.doctor import examine

    logging.disable()  # the findings say it all
    all_ok = True
    for finding in examine(settings):
        all_ok &= finding.ok
        if as_json:
            print_json(asdict(finding))
            continue
        print(printable(f"{'ok' if finding.ok else 'FAIL':5}{finding.check:8}{finding.detail}"), flush=True)
        if finding.fix:
            print(printable(f"{'':5}{'fix':8}{finding.fix}"), flush=True)
    if not all_ok:
        raise typer.Exit(1)
