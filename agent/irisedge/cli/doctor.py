"""Checks of a kiosk's set-up, made with the agent's own code. None changes what the agent keeps."""

import os
import secrets
import shutil
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from irisedge.cli.live_view import hint, next_frames, read_only_source
from irisedge.core.errors import IrisEdgeError, describe
from irisedge.core.limits import MEGABYTE, MODEL_BYTES
from irisedge.delivery.client import MqttClient, Refused
from irisedge.delivery.topics import Topics
from irisedge.model.gates import Gates
from irisedge.model.predictor import Predictor
from irisedge.service.state import FolderInUseError, lock_state_folder, read_state
from irisedge.settings import Settings
from irisedge.updates.keys import read_public_key
from irisedge.updates.messages import UpdateError
from irisedge.updates.store import Store

TIMEOUT_S = 5
PROBE_BYTES = 1024  # more than any prediction or health message
MIN_FREE_BYTES = 3 * MODEL_BYTES


@dataclass(frozen=True)
class Finding:
    """The result of one check. A failed one has a `fix`."""

    check: str
    ok: bool
    detail: str
    fix: str | None = None


class CheckError(Exception):
    """A failed check, with advice more specific than its usual one."""

    def __init__(self, detail: str, fix: str) -> None:
        super().__init__(detail)
        self.fix = fix


def run_checks(settings: Settings) -> Iterator[Finding]:
    checks: dict[str, tuple[Callable[[Settings], str], str]] = {
        "config": (_config, "Correct the setting that names this file."),
        "state": (_state, "Set state_dir to a folder that this user owns."),
        "model": (_model, "Set model to a file from `irisedge train`, or to `starter`."),
        "camera": (_camera, "Set source to a camera, a stream, a video or a folder that exists."),
        "broker": (_broker, "Check the broker's URL, the network, tls_ca and this kiosk's credentials."),
    }
    for name, (check, usual_fix) in checks.items():
        try:
            yield Finding(name, True, check(settings))
        except CheckError as error:
            yield Finding(name, False, str(error), error.fix)
        except (IrisEdgeError, OSError) as error:
            yield Finding(name, False, describe(error), usual_fix)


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
    with read_only_source(settings) as source:
        deadline = time.monotonic() + settings.stall_s + 1
        while not source.ended and time.monotonic() < deadline:
            if views := next_frames(source, Gates()):
                height, width = views[0].frame.shape
                return f"{width}x{height} frames. {hint(views[0].location.reason)}"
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


def _broker(settings: Settings) -> str:
    state = read_state(settings.state_dir) if settings.state_dir.is_dir() else None
    token = secrets.token_hex(8)
    device = settings.device_id or (state.device_id if state else f"doctor-{token}")
    topic, probe = Topics(settings.prefix).kiosk(device, "doctor"), token.encode().ljust(PROBE_BYTES)
    returned = threading.Event()
    fix = f"Let this user read and write {topic.removesuffix('doctor')}# at the broker, up to 1 KB."
    with MqttClient(settings, f"doctor-{token}") as client:
        client.subscribe(topic, lambda message: returned.set() if message.payload == probe else None)
        client.wait_connected(TIMEOUT_S)
        started = time.monotonic()
        try:
            client.publish(topic, probe).result(TIMEOUT_S)
        except (Refused, TimeoutError) as error:
            raise CheckError(str(error) or f"{topic}: the broker did not acknowledge", fix) from None
        if not returned.wait(TIMEOUT_S):  # all that MQTT 3.1.1 shows of a denial
            raise CheckError(f"{topic}: acknowledged, but never delivered", fix)
        return f"{client.address}: round trip in {1000 * (time.monotonic() - started):.0f} ms"


def _is_running(settings: Settings) -> bool:
    if not settings.state_dir.is_dir():
        return False
    try:
        with lock_state_folder(settings.state_dir):
            return False
    except FolderInUseError:
        return True
