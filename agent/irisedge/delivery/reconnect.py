"""Reconnect backoff, and diagnosis of repeated disconnects, for which many brokers give no reason."""

import random
import time
from dataclasses import dataclass, field

from irisedge.delivery.connection import WINDOW

STABLE_S = 15
FIRST_DELAY_S, MAX_DELAY_S = 0.25, 10
REPEATS = 3
SIZE_GUESS_LASTS_S = 60


@dataclass
class ReconnectPolicy:
    _failures: int = 0
    _short_connections: int = 0
    _sizes_in_flight: list[int] = field(default_factory=list)
    _size_guess: tuple[int, float] | None = None

    def record_disconnect(
        self, lasted_s: float | None, acknowledged: int, largest_in_flight: int | None
    ) -> str | None:
        """Returns the likely cause, once there is one. `lasted_s` is None if the broker never accepted."""
        is_short = lasted_s is not None and lasted_s < STABLE_S
        self._failures = 0 if lasted_s is not None and not is_short else self._failures + 1
        if is_short and largest_in_flight and acknowledged < WINDOW:
            self._sizes_in_flight = [*self._sizes_in_flight[1 - REPEATS :], largest_in_flight]
            if len(self._sizes_in_flight) == REPEATS:
                size, self._sizes_in_flight = min(self._sizes_in_flight), []
                self._size_guess = (size - 1, time.monotonic() + SIZE_GUESS_LASTS_S)
                self._failures = 0
                return f"the broker hangs up on a message of {size} bytes: probably oversize, or forbidden"
            return None
        self._sizes_in_flight = []
        self._short_connections = self._short_connections + 1 if is_short else 0
        if self._short_connections >= REPEATS - 1:
            return "dropped again soon after connecting; another client probably has the same client id"
        return None

    @property
    def size_limit(self) -> int | None:
        return self._size_guess[0] if self._size_guess and time.monotonic() < self._size_guess[1] else None

    def delay_s(self) -> float:
        """Jittered, so that a fleet does not return to a restarted broker all at once."""
        ceiling = min(MAX_DELAY_S, FIRST_DELAY_S * 2.0 ** min(self._failures, 10))
        return random.uniform(ceiling / 4, ceiling)
