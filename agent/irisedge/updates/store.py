"""The folder of pushed models.

A model is synced under its hash before the record names it, and removed only after a record without it
has been synced. So a kill at any moment leaves a record whose models are whole.
"""

import contextlib
import logging
from pathlib import Path

from irisedge.core.errors import IrisEdgeError, SettingsError, describe
from irisedge.core.files import is_present, read_limited, write_atomically
from irisedge.core.limits import MEGABYTE, MODEL_BYTES
from irisedge.core.logs import ThrottledWarning
from irisedge.updates.crash_marker import GuardedPredictor
from irisedge.updates.messages import Cause, UpdateError, digest
from irisedge.updates.record import UpdateRecord
from irisedge.updates.signing import parse

log = logging.getLogger(__name__)

# Twice, because losing the record would lose the sequence numbers that stop a replay.
COPIES = ("record.json", "record.copy.json")
RECORD_BYTES = 16 * MEGABYTE


class Store:
    """Model files, and the record of updates."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        copies = [_read_record(folder / name) for name in COPIES]
        self.record = self._saved = copies[0] or copies[1] or UpdateRecord()
        self._needs_repair = copies[0] != copies[1]
        self._warn = ThrottledWarning(log)

    @property
    def is_saved(self) -> bool:
        return self.record == self._saved

    def path(self, model: str) -> Path:
        return self.folder / f"{model}.onnx"

    def load(self, model: str) -> GuardedPredictor:
        """The bytes that are hashed are the bytes that are loaded."""
        try:
            data = read_limited(self.path(model), MODEL_BYTES)
            if digest(data) != model:
                raise IrisEdgeError(f"{self.path(model)}: its content has changed")
            predictor = GuardedPredictor.from_bytes(data)
            predictor.check_known_answers()  # onnxruntime may have been upgraded since the trial
            return predictor
        except IrisEdgeError as error:
            raise UpdateError(Cause.CORRUPT_FILE, str(error)) from None

    def commit(self, record: UpdateRecord) -> None:
        """Takes effect only if it can be written."""
        if record != self._saved or self._needs_repair:
            self.folder.mkdir(parents=True, exist_ok=True)
            write_atomically(self.folder / COPIES[0], record.encode())
            with contextlib.suppress(OSError):
                write_atomically(self.folder / COPIES[1], record.encode())
        self.record = self._saved = record
        self._needs_repair = False

    def commit_or_defer(self, record: UpdateRecord) -> None:
        """Takes effect even on a full disk, and is written by the next call that finds room."""
        try:
            self.commit(record)
        except OSError as error:
            self.record = record
            self._warn(f"cannot save the state of updates: {describe(error)}")

    def update(self, **fields: object) -> None:
        """`commit_or_defer` the record with these fields changed."""
        self.commit_or_defer(self.record.model_copy(update=fields))

    def prune(self, downloading: str | None) -> None:
        needed = {downloading, *(entry.id for entry in (*self.record.on_disk, *self._saved.on_disk))}
        with contextlib.suppress(OSError):
            for path in self.folder.iterdir():
                if path.suffix in (".onnx", ".part", ".tmp") and path.stem not in needed:
                    path.unlink()


def _read_record(path: Path) -> UpdateRecord | None:
    if not is_present(path):
        return None
    try:
        return parse(UpdateRecord, read_limited(path, RECORD_BYTES), RECORD_BYTES)
    except UpdateError as error:
        if error.fault.reason == Cause.NEWER_FORMAT:
            raise SettingsError(f"{path}: {error.fault.detail}") from None
        log.warning("%s: %s", path, error.fault.detail)
    except IrisEdgeError as error:
        log.warning("%s", error)
    return None
