"""Where a watched folder remembers which files it has taken."""

from collections.abc import Iterable
from typing import Protocol


class ReceiptStore(Protocol):
    """The agent keeps receipts in the same transaction as predictions. A tool keeps none."""

    @property
    def is_saved(self) -> bool:
        """Whether all that was recorded is on the disk."""

    def receipts(self, prefix: str) -> set[str]: ...

    def record(self, *, receipts: Iterable[str]) -> bool: ...

    def forget_receipts(self, keys: Iterable[str]) -> None: ...


class NoReceipts:
    is_saved = False

    def receipts(self, prefix: str) -> set[str]:
        return set()

    def record(self, *, receipts: Iterable[str]) -> bool:
        return False

    def forget_receipts(self, keys: Iterable[str]) -> None:
        pass
