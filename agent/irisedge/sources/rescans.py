"""Runs a folder's rescans a slice at a time, and seldom enough that a quiet folder costs almost nothing."""

import time
from collections.abc import Callable, Iterator

SLICE_S = 0.02


class Rescan:
    """A repeating job. `job` yields after each small step."""

    def __init__(self, job: Callable[[], Iterator[None]], min_pause_s: float, cpu_share: float) -> None:
        self.cpu_share = cpu_share
        self._job, self._min_pause_s = job, min_pause_s
        self._steps: Iterator[None] | None = None
        self._due_at = self._cpu_s = 0.0

    @property
    def is_running(self) -> bool:
        return self._steps is not None

    def hasten(self) -> None:
        """The next round starts as soon as no round is running."""
        self._due_at = 0

    def step(self) -> None:
        now = time.monotonic()
        if self._steps is None:
            if now < self._due_at:
                return
            self._steps, self._cpu_s, self._due_at = self._job(), 0, now
        started = time.thread_time()
        has_more = any(time.monotonic() > now + SLICE_S for _ in self._steps)
        self._cpu_s += time.thread_time() - started
        if not has_more:
            self._steps = None
            if self._due_at:
                self._due_at = time.monotonic() + max(self._min_pause_s, self._cpu_s / self.cpu_share)
