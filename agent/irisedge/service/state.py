"""The state folder: one agent at a time, and the few facts that it keeps between starts."""

import contextlib
import logging
import os
import secrets
import time
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel, FiniteFloat, ValidationError

from irisedge.core.errors import IrisEdgeError, SettingsError, describe
from irisedge.core.files import lock_folder, write_atomically
from irisedge.core.logs import ThrottledWarning
from irisedge.settings.section import Name

log = logging.getLogger(__name__)

FORMAT = 1
RETRY_S = 2
STATE_FILE = "agent.json"
# Written from the first pause on. Deleting `agent.json`, as one does to give a clone its own id, must neither
# switch a paused camera on nor let what was captured during a pause be read.
PAUSE_COPY = "agent.copy.json"
OUTBOX_FILE = "outbox.sqlite"


class _Header(BaseModel):
    format: int = FORMAT


class AgentState(_Header):
    """What `agent.json` holds."""

    device_id: Name
    paused: bool = False  # so that a restart does not switch the camera back on
    resumed_at: FiniteFloat | None = None  # nothing that was captured before this is ever read
    was_damaged: bool = False  # and has not been resumed since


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


def refuse_newer_format(path: Path, text: bytes, known: int) -> None:
    if (found := _Header.model_validate_json(text).format) > known:
        raise SettingsError(f"{path}: format {found} is from a newer irisedge; this one reads {known}")


def read_state(folder: Path) -> AgentState | None:
    return _read(folder / STATE_FILE)


def _read(path: Path) -> AgentState | None:
    """A damaged file may have recorded a pause, so it reads as one."""
    try:
        text = path.read_bytes()
        refuse_newer_format(path, text, FORMAT)
        return AgentState.model_validate_json(text)
    except FileNotFoundError:
        return None
    except ValidationError:
        log.warning("%s is damaged, so the kiosk stays paused until it is resumed", path)
        return AgentState(device_id=_new_device_id(), paused=True, was_damaged=True)


class StateFile:
    """`agent.json`. A change holds at once, and is written as soon as the disk takes it."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / STATE_FILE
        found = read_state(folder)
        self.current = found or _first_state(folder)
        self._copy = folder / PAUSE_COPY
        lacks_copy = self._has_been_paused and not self._copy.exists()
        self._saved = None if self.current.was_damaged or lacks_copy else found
        self._retry_at = 0.0
        self._warn = ThrottledWarning(log)
        self.update()

    @property
    def _has_been_paused(self) -> bool:
        return self.current.paused or self.current.resumed_at is not None

    def update(self, **changes: object) -> bool:
        """True if the state is now on the disk."""
        self.current = self.current.model_copy(update=changes)
        if self.current != self._saved:
            try:
                for path in (self._path, self._copy) if self._has_been_paused else (self._path,):
                    write_atomically(path, self.current.model_dump_json().encode())
                self._saved = self.current
            except OSError as error:
                self._warn(f"{describe(error)}; a restart would forget this state")
                self._retry_at = time.monotonic() + RETRY_S
        return self.current == self._saved

    def tick(self) -> None:
        if self._retry_at and time.monotonic() >= self._retry_at:
            self._retry_at = 0
            self.update()


def _first_state(folder: Path) -> AgentState:
    copy, device_id = _read(folder / PAUSE_COPY), _new_device_id()
    return copy.model_copy(update={"device_id": device_id}) if copy else AgentState(device_id=device_id)


def _new_device_id() -> str:
    return f"kiosk-{secrets.token_hex(6)}"
