"""Reconnect backoff, and diagnosis of repeated disconnects, for which many brokers give no reason."""

import random
import time

from irisedge.delivery.operations import Operation, Publish

STABLE_S = 15
FIRST_DELAY_S, MAX_DELAY_S = 0.25, 10
REPEATS = 3
WITHHOLD_S = 60


class ReconnectPolicy:
    """Hanging up is the only way for an MQTT 3.1.1 broker to refuse a publish.

    An operation on which the broker hangs up `REPEATS` times running is withheld for a while, along with
    any as large to the same topic, so that it blocks nothing else.
    """

    def __init__(self) -> None:
        self._failures = self._short_connections = self._hang_ups = 0
        self._suspect: Operation | None = None
        self._withheld: dict[tuple[type, str], tuple[Operation, float]] = {}

    @property
    def has_suspect(self) -> bool:
        return self._suspect is not None

    def record_disconnect(self, lasted_s: float | None, unanswered: Operation | None) -> str | None:
        """Returns the likely cause, once there is one. `lasted_s` is None if the broker never accepted."""
        is_short = lasted_s is not None and lasted_s < STABLE_S
        self._failures = 0 if lasted_s is not None and not is_short else self._failures + 1
        self._hang_ups = self._hang_ups + 1 if unanswered == self._suspect else 1
        self._suspect = unanswered if is_short else None
        if self._suspect and self._hang_ups == REPEATS:
            culprit, self._suspect, self._failures = self._suspect, None, 0
            self._withheld[type(culprit), culprit.topic] = (culprit, time.monotonic() + WITHHOLD_S)
            return f"{culprit.topic}: {self.objection(culprit)}"
        self._short_connections = self._short_connections + 1 if is_short and not unanswered else 0
        if self._short_connections >= REPEATS - 1:
            return "dropped again soon after connecting; another client probably has the same client id"
        return None

    def objection(self, operation: Operation) -> str | None:
        """Why `operation` is being withheld, if it is."""
        culprit, until = self._withheld.get((type(operation), operation.topic), (operation, 0))
        if time.monotonic() >= until or operation.size < culprit.size:
            return None
        if isinstance(culprit, Publish):
            return f"the broker hangs up on a message of {culprit.size} bytes: it is forbidden, or oversize"
        return "subscription denied: the broker hangs up on it"

    def delay_s(self) -> float:
        """Jittered, so that a fleet does not return to a restarted broker all at once."""
        ceiling = min(MAX_DELAY_S, FIRST_DELAY_S * 2.0 ** min(self._failures, 10))
        return random.uniform(ceiling / 4, ceiling)
