"""The state folder: one agent at a time, and the few facts that it keeps between starts."""

import contextlib
import logging
import os
import secrets
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel, ValidationError

from irisedge.core.errors import IrisEdgeError, SettingsError, describe
from irisedge.core.files import lock_folder, write_atomically
from irisedge.settings.section import Name

log = logging.getLogger(__name__)

FORMAT = 1
STATE_FILE = "agent.json"
OUTBOX_FILE = "outbox.sqlite"


class _Header(BaseModel):
    format: int = FORMAT


class AgentState(_Header):
    device_id: Name
    paused: bool = False  # so that a restart does not switch the camera back on


class FolderInUseError(IrisEdgeError):
    pass


@contextlib.contextmanager
def lock_state_folder(folder: Path) -> Iterator[None]:
    """Create the folder if need be, and keep every other agent out of it."""
    with contextlib.ExitStack() as lock:
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            lock.enter_context(lock_folder(folder, wait=False))
        except BlockingIOError:
            raise FolderInUseError(f"{folder}: another agent is using this state folder") from None
        except OSError as error:
            raise SettingsError(f"state_dir: {describe(error)}") from None
        if not os.access(folder, os.W_OK) and not os.statvfs(folder).f_flag & os.ST_RDONLY:
            raise SettingsError(f"state_dir: {folder}: this user may not write there")
        yield


def read_state(folder: Path) -> AgentState | None:
    path = folder / STATE_FILE
    try:
        text = path.read_bytes()
        if (found := _Header.model_validate_json(text).format) > FORMAT:
            raise SettingsError(f"{path}: format {found} is from a newer irisedge; this one reads {FORMAT}")
        return AgentState.model_validate_json(text)
    except FileNotFoundError:
        return None
    except ValidationError:
        log.warning("%s is damaged, and starts afresh", path)
        return None


def open_state(folder: Path) -> AgentState:
    if state := read_state(folder):
        return state
    state = AgentState(device_id=f"kiosk-{secrets.token_hex(6)}")
    save_state(folder, state)
    return state


def save_state(folder: Path, state: AgentState) -> None:
    try:
        write_atomically(folder / STATE_FILE, state.model_dump_json().encode())
    except OSError as error:
        log.warning("%s; it holds only until the agent stops", describe(error))
