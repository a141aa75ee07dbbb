"""`irisedge fleet`. As with the agent's commands, heavy modules are imported inside each function."""

import typer

from irisedge_deploy.commands.accounts import credentials, keygen, revoke
from irisedge_deploy.commands.rollouts import push, rollback, status, unpin

fleet = typer.Typer(help="Sign models, roll them out, and see the fleet.", no_args_is_help=True)
for command in (keygen, push, status, rollback, unpin, credentials, revoke):
    fleet.command()(command)
