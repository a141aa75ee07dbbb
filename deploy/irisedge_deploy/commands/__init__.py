"""`irisedge fleet`. As with the agent's commands, heavy modules are imported inside each function."""

import typer

from irisedge_deploy.commands.accounts import credentials, keygen, revoke
from irisedge_deploy.commands.enrolment import enrol, forget, list_kiosks
from irisedge_deploy.commands.kiosks import compare, pause, restart, resume, status
from irisedge_deploy.commands.rollouts import promote, push, rollback, set_settings, unpin

fleet = typer.Typer(help="Sign models, roll them out, and see the fleet.", no_args_is_help=True)
for command in (
    keygen,
    push,
    status,
    compare,
    promote,
    rollback,
    unpin,
    pause,
    resume,
    restart,
    credentials,
    revoke,
    enrol,
    forget,
):
    fleet.command()(command)
fleet.command("set")(set_settings)
fleet.command("list")(list_kiosks)
