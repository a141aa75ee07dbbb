import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
DATA = Path(os.environ.get("IRIS_TEST_DATA") or ROOT / "data").absolute()


def real_data(relative):
    """A path among the real images, which are other people's work and so not in the repository."""
    path = DATA / relative
    if not path.exists():
        pytest.skip(f"no {relative} in {DATA}; set IRIS_TEST_DATA")
    return path
