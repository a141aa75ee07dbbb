"""Crops, codes and results kept between runs.

An entry's name is a hash of all that it depends on, the format's version included, so nothing stale is ever
read. Entries are written whole or not at all, and one that cannot be read is simply made again.
"""

import hashlib
import io
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter

from irisedge.core.files import write_atomically
from irisedge.core.limits import MEGABYTE
from irisedge_training.bsif.codes import Codes, Padding
from irisedge_training.bsif.features import encode_all
from irisedge_training.bsif.filters import IntegerBank
from irisedge_training.dataset.labels import Labels
from irisedge_training.dataset.load import Dataset, load
from irisedge_training.dataset.observe import CropPlan, Observation

Arrays = Mapping[str, NDArray[Any]]

FORMAT = 4
MAX_CODE_BYTES = 2048 * MEGABYTE  # the papers' whole grid would take 20 GB for every 400 images
OBSERVATIONS = TypeAdapter(tuple[Observation, ...])


def key_of(*parts: object) -> str:
    digest = hashlib.sha256(f"{FORMAT} {version('irisedge')}".encode())
    for part in parts:
        digest.update(
            np.ascontiguousarray(part).data if isinstance(part, np.ndarray) else ascii(part).encode()
        )
        digest.update(repr(getattr(part, "shape", "")).encode())
    return digest.hexdigest()[:32]


@dataclass(frozen=True)
class SweepCache:
    """A folder of arrays, each named by a hash of its inputs."""

    folder: Path | None  # None keeps nothing

    def get(self, kind: str, key: str) -> Arrays | None:
        if self.folder is None:
            return None
        try:
            with (self.folder / f"{kind}-{key}.npz").open("rb") as file:
                return dict(np.load(file, allow_pickle=False))
        except OSError, ValueError, EOFError, zipfile.BadZipFile:
            return None

    def put(self, kind: str, key: str, arrays: Arrays) -> None:
        if self.folder is None:
            return
        if not self.folder.exists():  # It will hold people's eyes.
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            (self.folder / ".gitignore").write_text("*\n")
        file = io.BytesIO()
        np.savez(file, allow_pickle=False, **arrays)
        write_atomically(self.folder / f"{kind}-{key}.npz", file.getvalue(), mode=0o600)

    def dataset(self, labels: Labels, plan: CropPlan) -> tuple[Dataset, str]:
        """With a key that changes when any image, circle or request does."""
        key = key_of(plan, [(_stamp(row.path), row.eye, row.iris, row.pupil) for row in labels.rows])
        if stored := self.get("crops", key):
            observations = OBSERVATIONS.validate_json(stored["observations"].tobytes())
            return Dataset.of(labels, observations, {crop: stored[crop.name] for crop in plan.crops}), key
        dataset = load(labels, plan)
        described = np.frombuffer(OBSERVATIONS.dump_json(dataset.observations), np.uint8)
        self.put(
            "crops",
            key,
            {"observations": described} | {crop.name: crops for crop, crops in dataset.crops.items()},
        )
        return dataset, key

    def encode(
        self, crops: NDArray[np.uint8], bank: IntegerBank, padding: Padding, threshold: float
    ) -> Codes:
        if self.folder is None:
            return encode_all(crops, bank, padding, threshold)
        key = key_of(crops, bank, padding, threshold)
        if stored := self.get("codes", key):
            return stored["codes"]
        codes = encode_all(crops, bank, padding, threshold)
        if codes.nbytes + sum(path.stat().st_size for path in self.folder.glob("codes-*")) <= MAX_CODE_BYTES:
            self.put("codes", key, {"codes": codes})
        return codes


def _stamp(path: Path) -> tuple[object, ...]:
    try:
        status = path.stat()
    except OSError:
        return (path,)
    return path.resolve(), status.st_size, status.st_mtime_ns, status.st_ctime_ns
