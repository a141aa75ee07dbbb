"""What an operator is told when a kiosk is probably wrong, and what to do about it.

No text holds a figure about answers, so that an alert is as safe to send as a total.
"""

import statistics
from collections import deque
from typing import NamedTuple

from irisedge.core.terms import Reason
from irisedge.delivery.messages import Alert, AlertKind
from irisedge.service.history import WEEK_S
from irisedge.service.recent import VisitWindow
from irisedge.vision.roll import upright_rotation

BLANK_S = 20
BLANK_WHEN_IDLE = 3  # of the last ten visits came out of a blank picture: nothing is in the light's reach
BACKLOG_MESSAGES, BACKLOG_S = 20, 10
HOUR_S = 3600
FIRST_WEEK_IDLE_S = 72 * HOUR_S  # before the kiosk has seen a night and a weekend

LOOK = "Look through the camera with `irisedge preview`."
TEXTS: dict[AlertKind, tuple[str, str]] = {
    "state_damaged": (
        "The saved state was damaged, so the kiosk has paused itself.",
        "Resume it, if it may run.",
    ),
    "lens_covered": ("The picture is dark or blank.", "Uncover the lens, and check the illuminator."),
    "camera_turned": ("Eyes appear on their side or upside down.", "Turn the camera, or change `rotate`."),
    "unfamiliar_views": (
        "The views are unlike any that the model can judge.",
        f"{LOOK} If the picture is good, train on this camera.",
    ),
    "mostly_undetermined": ("Most visits get no answer.", LOOK),
    "answers_shifted": (
        "The mix of answers has shifted from this kiosk's own past.",
        f"Unless the visitors have changed, check the lens, the light and the mounting. {LOOK}",
    ),
    "no_visits": (
        "Nobody has come for unusually long.",
        f"Check that the kiosk is open and in reach. {LOOK}",
    ),
    "images_not_deleted": (
        "Eye images that were answered cannot be deleted.",
        "Let the agent's user write to the source folder.",
    ),
    "backlog": (
        "Messages are waiting in the outbox.",
        "Run `irisedge doctor`, which checks the network and the broker's access rules.",
    ),
}
ADVICE_BY_REASON = {
    Reason.BLURRED: "Clean the lens, and check its focus.",
    Reason.LOW_CONTRAST: "Clean the lens, and check the illuminator and the exposure.",
    Reason.LOW_CONFIDENCE: "Train or calibrate the model on this camera.",
    Reason.UNREADABLE: "Check the files that the camera's SDK writes.",
    Reason.MODEL_ERROR: "Push another model.",
}


class Conditions(NamedTuple):
    """The kiosk at one moment, apart from its visits."""

    time: float
    blank_s: float = 0
    undeletable: int = 0
    outbox_depth: int = 0
    refusal: str | None = None  # why the broker refused a message that still waits
    state_damaged: bool = False


class AlertMonitor:
    """An alert lasts exactly as long as its cause."""

    def __init__(self, window: VisitWindow, rotate: int = 0, mirror: bool = False) -> None:
        self._window, self._rotate, self._mirror = window, rotate, mirror
        self._backlog_since: float | None = None
        self._blank_before_visits: deque[bool] = deque(maxlen=10)
        self._was_blank, self._visits = False, window.visits
        self._alerts: dict[AlertKind, Alert] = {}

    def check(self, now: Conditions) -> list[Alert]:
        """Call often. The likeliest root cause comes first."""
        causes: dict[AlertKind, bool] = dict.fromkeys(self._window.raised, True) | {
            "state_damaged": now.state_damaged,
            "lens_covered": self._is_covered(now.blank_s),
            "no_visits": self._window.history.idle_s > self._usual_idle_s(),
            "images_not_deleted": now.undeletable > 0,
            "backlog": self._has_backlog(now) or now.refusal is not None,
        }
        # An alert keeps its first wording, since a change would tell something about the latest visit.
        self._alerts = {
            kind: self._alerts.get(kind) or self._alert(kind, now) for kind in TEXTS if causes.get(kind)
        }
        return list(self._alerts.values())

    def _alert(self, kind: AlertKind, now: Conditions) -> Alert:
        message, advice = TEXTS[kind]
        if kind == "mostly_undetermined":
            [(reason, _)] = self._window.reasons().most_common(1)
            message, advice = (
                f"Most visits get no answer, mainly for `{reason}`.",
                ADVICE_BY_REASON.get(reason, LOOK),
            )
        elif kind == "camera_turned" and (rotate := self._upright_rotation()) is not None:
            advice = f"Set rotate={rotate}, or turn the camera."
        elif kind == "backlog" and now.refusal:
            message = f"Messages are waiting in the outbox: {now.refusal}"
        return Alert(kind=kind, message=message, advice=advice)

    def _upright_rotation(self) -> int | None:
        rolls = (one.roll for one in self._window.outcomes if one.reason == Reason.ROTATED)
        return statistics.mode(upright_rotation(roll or 0, self._rotate, self._mirror) for roll in rolls)

    def _is_covered(self, blank_s: float) -> bool:
        if self._window.visits != self._visits and self._window.outcomes[-1].probability_female is not None:
            self._blank_before_visits.append(self._was_blank)
            self._was_blank = False
        self._visits = self._window.visits
        self._was_blank |= blank_s > 0
        return blank_s >= BLANK_S and sum(self._blank_before_visits) < BLANK_WHEN_IDLE

    def _has_backlog(self, now: Conditions) -> bool:
        if now.outbox_depth < BACKLOG_MESSAGES:
            self._backlog_since = None
            return False
        self._backlog_since = self._backlog_since or now.time
        return now.time - self._backlog_since >= BACKLOG_S

    def _usual_idle_s(self) -> float:
        history = self._window.history
        at_least_s = HOUR_S if history.running_s - history.idle_s > WEEK_S else FIRST_WEEK_IDLE_S
        return max(at_least_s, 2 * max(history.longest_idle_s.values(), default=0))
