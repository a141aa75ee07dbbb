"""When a visit starts and ends. No pixel, no model and no clock is touched here.

Visits are told apart by presence alone, never by comparing irises.
"""

from dataclasses import dataclass

CLOSED_S = 3.0  # a closed eye holds a visit open for this long
SILENCE_S = 2.0  # without any frame, after which someone else may be there


@dataclass
class Visit:
    """One person's stay in front of the camera. Times are on the source's clock."""

    began: float
    seen_at: float
    sightings: int = 0
    empty_since: float | None = None
    answered: bool = False


class VisitTracker:
    """Holds the open visit. A method that ends it returns it."""

    def __init__(self, leave_s: float) -> None:
        self.visit: Visit | None = None
        self.time = 0.0
        self._leave_s = leave_s

    def advance(self, time: float) -> Visit | None:
        """Call first for every frame. Ends the visit if the stream broke off before this one."""
        previous, self.time = self.time, time
        return None if 0 <= time - previous <= SILENCE_S else self.end()

    def eye_seen(self) -> Visit:
        """Returns the open visit, which this may have started."""
        visit = self.visit = self.visit or Visit(self.time, self.time)
        visit.seen_at, visit.empty_since = self.time, None
        visit.sightings += 1
        return visit

    def no_eye(self, closed: bool) -> Visit | None:
        if (visit := self.visit) is None:
            return None
        if closed and self.time - visit.seen_at < CLOSED_S:
            visit.empty_since = None
        elif visit.empty_since is None:
            visit.empty_since = self.time
        elif self.time - visit.empty_since >= self._leave_s:
            return self.end()
        return None

    def end(self) -> Visit | None:
        visit, self.visit = self.visit, None
        return visit
