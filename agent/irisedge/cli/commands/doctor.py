from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from irisedge.cli.console import AsJson, print_json
from irisedge.core.text import printable

if TYPE_CHECKING:
    from irisedge.settings import Settings

PublishProbe = Annotated[
    bool,
    typer.Option(
        "--publish-probe",
        help="Send an empty message on the topic of predictions, which subscribers will get.",
    ),
]


def doctor(settings: Settings, as_json: AsJson = False, publish_probe: PublishProbe = False) -> None:
    """Check a kiosk's config, state, model, camera and broker."""
    import logging

    from irisedge.cli.doctor import run_checks
    from irisedge.cli.service_sandbox import is_root_on_a_kiosk, rerun_as_service

    if is_root_on_a_kiosk(settings.state_dir):
        raise typer.Exit(rerun_as_service())
    logging.disable()  # the findings say it all
    all_ok = True
    for finding in run_checks(settings, publish_probe):
        all_ok &= finding.ok
        if as_json:
            print_json(asdict(finding))
            continue
        verdict = "FAIL" if not finding.ok else "warn" if finding.fix else "ok"
        print(printable(f"{verdict:5}{finding.check:8}{finding.detail}"), flush=True)
        if finding.fix:
            print(printable(f"{'':5}{'fix':8}{finding.fix}"), flush=True)
    if not all_ok:
        raise typer.Exit(1)
