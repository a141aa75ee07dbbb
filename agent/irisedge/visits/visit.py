"""When a visit ends. No pixel, no model and no clock is touched here."""

from dataclasses import dataclass

CLOSED_S = 3.0  # a closed eye, or a damaged picture, holds a visit open for this long


@dataclass(eq=False)
class Visit:
    """One person's stay in view. It counts time in frames seen, so a stall adds nothing to an absence."""

    is_answered: bool = False
    unseen_s: float = 0.0  # since an eye was last open
    absent_s: float | None = None  # since the first frame with no sign of the person

    def update(self, step_s: float, is_open: bool, is_closed: bool) -> None:
        """Take one frame, `step_s` after the one before it."""
        self.unseen_s = 0.0 if is_open else self.unseen_s + step_s
        if is_open or (is_closed and self.unseen_s < CLOSED_S):
            self.absent_s = None
        else:
            self.absent_s = 0.0 if self.absent_s is None else self.absent_s + step_s

    def has_ended(self, leave_s: float) -> bool:
        return self.absent_s is not None and self.absent_s >= leave_s
