"""Finds the subcommand, and turns whatever a user can put right into one line and an exit status."""

import os
import sys
from importlib.metadata import EntryPoint, entry_points, version
from typing import Annotated

import typer

from irisedge.cli.console import print_stderr
from irisedge.cli.flags import Command, with_setting_flags
from irisedge.core.errors import IrisEdgeError, describe
from irisedge.core.limits import IMAGE_PIXELS

GROUP = "irisedge.commands"
BUILT_IN = ("demo", "run", "predict", "locate", "inspect", "doctor", "preview", "watch", "collect", "bench")
EXTRA_BY_MODULE = {
    "amqtt": "demo",
    "prometheus_client": "metrics",
    **dict.fromkeys(("flask", "waitress", "werkzeug"), "dashboard"),
    **dict.fromkeys(("dask", "distributed"), "cluster"),
    **dict.fromkeys(
        (
            "imblearn",
            "jinja2",
            "joblib",
            "matplotlib",
            "onnx",
            "scipy",
            "skl2onnx",
            "sklearn",
            "threadpoolctl",
        ),
        "train",
    ),
}


def main() -> None:
    _configure_libraries()
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        build_app(sys.argv[1] if len(sys.argv) > 1 else None)(prog_name="irisedge")
    except (IrisEdgeError, OSError) as error:
        print_stderr(f"irisedge: {describe(error)}")
        sys.exit(error.exit_status if isinstance(error, IrisEdgeError) else 1)
    except ModuleNotFoundError as error:
        extra = EXTRA_BY_MODULE.get((error.name or "").partition(".")[0])
        if extra is None:
            raise
        print_stderr(f'irisedge: this needs an extra: {sys.executable} -m pip install "irisedge[{extra}]"')
        sys.exit(1)


def build_app(wanted: str | None = None) -> typer.Typer:
    """Only the wanted command is imported, so a kiosk never loads training or deploy code."""
    commands = {name: EntryPoint(name, f"irisedge.cli.commands.{name}:{name}", GROUP) for name in BUILT_IN}
    if wanted not in commands:
        commands |= {entry.name: entry for entry in entry_points(group=GROUP)}
    app = typer.Typer(
        callback=_options,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,  # they print local variables, which hold frames and secrets
        rich_markup_mode=None,
    )
    if wanted in commands:
        _add(app, wanted, commands[wanted].load())
    else:
        for name, entry in commands.items():
            command = entry.load()
            text = command.info.help if isinstance(command, typer.Typer) else command.__doc__
            app.command(name, help=text)(lambda: None)  # only ever listed
    return app


def _add(app: typer.Typer, name: str, command: Command | typer.Typer) -> None:
    if isinstance(command, typer.Typer):
        for member in command.registered_commands:
            member.callback = member.callback and with_setting_flags(member.callback)
        app.add_typer(command, name=name)
    else:
        app.command(name)(with_setting_flags(command))


def _print_version(asked: bool) -> None:
    if asked:
        print(version("irisedge"))
        raise typer.Exit


def _options(
    _version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Sex prediction from iris-camera frames, for unattended kiosks."""


def _configure_libraries() -> None:
    """OpenCV and NumPy read these once, as they are imported."""
    os.environ["OPENCV_IO_MAX_IMAGE_PIXELS"] = str(IMAGE_PIXELS)  # refuses from the header, before decoding
    # A frame is too small for threads to pay. Batch commands use a process for each core.
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # OpenCV's own messages repeat ours, and can hold a camera's URL with its password.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "OFF")
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
