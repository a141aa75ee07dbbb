"""Checks of a kiosk's set-up, made with the agent's own code. None changes what the agent keeps."""

import contextlib
import os
import shutil
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from irisedge.cli.doctor_broker import check_broker
from irisedge.cli.finding import CheckError, Finding, run_check
from irisedge.cli.live_view import JudgedFrame, hint, next_frames, read_only_source
from irisedge.core.errors import IrisEdgeError
from irisedge.core.files import is_present
from irisedge.core.limits import MEGABYTE, MODEL_BYTES
from irisedge.core.terms import Reason
from irisedge.model.gates import Gates
from irisedge.model.predictor import Predictor
from irisedge.service.state import FolderInUseError, lock_state_folder, read_state
from irisedge.settings import Settings
from irisedge.settings.source_kind import classify_source
from irisedge.updates.keys import read_public_key
from irisedge.updates.messages import UpdateError
from irisedge.updates.remote_settings import settings_in_force
from irisedge.updates.store import Store
from irisedge.vision.roll import upright_rotation

MIN_FREE_BYTES = 3 * MODEL_BYTES


def run_checks(settings: Settings, publish_probe: bool = False) -> Iterator[Finding]:
    """With `publish_probe`, an empty message is sent on the topic of predictions."""
    with contextlib.suppress(IrisEdgeError, OSError):  # the checks of the state folder say why
        settings = settings_in_force(settings)
    checks: dict[str, tuple[Callable[[Settings], str], str]] = {
        "config": (_config, "Correct the setting that names this file."),
        "state": (_state, "Set state_dir to a folder that this user owns."),
        "model": (_model, "Set model to a file from `irisedge train`, or to `starter`."),
        "camera": (_camera, "Set source to a camera, a stream, a video or a folder that exists."),
    }
    for name, (check, usual_fix) in checks.items():
        yield run_check(name, partial(check, settings), usual_fix)
    yield from check_broker(settings, _is_running(settings), publish_probe)


def _config(settings: Settings) -> str:
    keys = [read_public_key(path) for path in settings.trusted_key]
    return f"valid; {len(keys)} trusted keys" + ("" if keys else ", so no model update will be taken")


def _state(settings: Settings) -> str:
    folder = settings.state_dir.absolute()
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise IrisEdgeError(f"{existing}: not a folder that this user can write to")
    read_state(folder)
    free = shutil.disk_usage(existing).free
    if free < MIN_FREE_BYTES:
        fix = f"Free at least {MIN_FREE_BYTES // MEGABYTE} MB, for the outbox and for model updates."
        raise CheckError(f"{folder}: only {free // MEGABYTE} MB free", fix)
    return f"{folder}: {free // MEGABYTE:,} MB free" + ("; an agent is running" * _is_running(settings))


def _model(settings: Settings) -> str:
    given = Predictor.load(settings.model) if settings.model else None
    store = Store(settings.state_dir / "models")
    if active := store.record.active:
        try:
            pushed = store.load(active.id)
        except UpdateError as error:
            raise CheckError(
                str(error), "Restart the agent, which falls back and fetches it again."
            ) from None
        pushed.check_known_answers()
        return f"{pushed.card.name} ({pushed.card.spectrum}), pushed, gives its known answers"
    if given:
        return f"{given.card.name} ({given.card.spectrum}) gives its known answers"
    if settings.trusted_key:
        return "none yet; the agent waits for `irisedge fleet push`"
    raise CheckError("no model is set, and none can be pushed", "Set model, or trusted_key.")


def _camera(settings: Settings) -> str:
    _check_folder(settings)
    with read_only_source(settings) as source:
        deadline = time.monotonic() + settings.stall_s + 1
        while not source.ended and time.monotonic() < deadline:
            if views := next_frames(source, Gates()):
                return _describe_view(views[0], settings)
            if settings.watch and source.state == "ok":
                return "the folder can be read"
            if source.fault:
                break
        if source.ended:
            return "the source holds no readable frame yet"
        if source.state == "failing" and _is_running(settings):
            return "held by the running agent; see `camera` in its health topic"
        fix = "Check the cable and the source setting, and that no other program holds the camera."
        raise CheckError(f"{source.state}: {source.fault or 'no frame came'}", fix)


def _describe_view(view: JudgedFrame, settings: Settings) -> str:
    height, width = view.frame.shape
    size, location = f"{width}x{height} frames", view.location
    if location.reason == Reason.ROTATED and location.quality:
        rotate = upright_rotation(location.quality.roll, settings.rotate, settings.mirror)
        if rotate is not None:
            raise CheckError(f"{size}, with the eye on its side or upside down", f"Set rotate = {rotate}.")
    return f"{size}. {hint(location.reason)}"


def _check_folder(settings: Settings) -> None:
    if not settings.source or classify_source(settings.source) not in ("folder", "file"):
        return
    path = Path(settings.source)
    if settings.watch and not (is_present(path) and path.is_dir()):
        raise CheckError(f"{path}: no such folder", "Create or mount it. The agent waits until it is there.")
    folder = path if path.is_dir() else path.parent
    if settings.delete_after and path.exists() and not os.access(folder, os.W_OK):
        fix = "Let this user write to the folder. On an installed kiosk, run the installer again."
        raise CheckError(f"{folder}: delete_after cannot delete the eye images there", fix)


def _is_running(settings: Settings) -> bool:
    if not settings.state_dir.is_dir():
        return False
    try:
        with lock_state_folder(settings.state_dir):
            return False
    except FolderInUseError:
        return True
    except IrisEdgeError:  # the check of the state folder says why
        return False
