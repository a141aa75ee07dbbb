"""Logging for a process that runs for months: one line a record, and no line over and over."""

import logging
import time

from irisedge.core.text import printable

REPEAT_AFTER_S = 60


class ThrottledWarning:
    """Warns of a fault that lasts once a minute, not at each retry."""

    def __init__(self, log: logging.Logger) -> None:
        self._log = log
        self._recent: dict[str, float] = {}

    def __call__(self, text: str) -> None:
        now = time.monotonic()
        recent = {said: at for said, at in self._recent.copy().items() if now - at < REPEAT_AFTER_S}
        if text not in recent:
            self._recent = {**recent, text: now}
            self._log.warning("%s", text)


class _OneLine(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:  # noqa: N802
        return printable(super().formatMessage(record))


def log_to_stderr(level: int = logging.INFO) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_OneLine("%(levelname)s %(message)s"))
    logger = logging.getLogger("irisedge")
    logger.addHandler(handler)
    logger.setLevel(level)
    logger.propagate = False
