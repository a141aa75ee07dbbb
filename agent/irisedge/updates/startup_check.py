"""Whether the agent has come up healthy with new settings. Pure."""

from typing import Literal

from irisedge.core.terms import CameraState

SETTLE_S = 1.0
MAX_STALL_S = 10  # the longest that a stall is waited for
CAMERA_TIMEOUT_S = 30


class StartupCheck:
    """The working loop must run and, if the settings concern the camera, frames must keep arriving.

    A kiosk that is paused or waits for a request has its camera closed. Its verdict is `camera_unused`
    until it opens the camera.
    """

    def __init__(self, needs_camera: bool, stall_s: float, now: float) -> None:
        self.verdict: Literal["pending", "camera_unused", "healthy", "unhealthy"] = "pending"
        self.camera_fault: CameraState = "opening"
        self._needs_camera = needs_camera
        self._steady_s = min(stall_s, MAX_STALL_S) + SETTLE_S  # long enough for a stall to show
        self._camera: CameraState | None = None
        self._since = self._observed_at = now
        self._open_s = 0.0

    def observe(self, camera: CameraState, now: float) -> None:
        if self.verdict in ("healthy", "unhealthy"):
            return
        state = camera if self._needs_camera else "closed"
        has_served_a_request = (self._camera, state) == ("ok", "closed")
        if state != self._camera:
            self._camera, self._since = state, now
        if state != "closed":
            self._open_s += now - self._observed_at
        if state not in ("ok", "closed", "opening"):
            self.camera_fault = state
        self._observed_at, lasted_s = now, now - self._since
        if has_served_a_request or (state == "ok" and lasted_s >= self._steady_s):
            self.verdict = "healthy"
        elif state == "closed" and lasted_s >= SETTLE_S:
            self.verdict = "camera_unused" if self._needs_camera else "healthy"
        elif state != "ok" and self._open_s >= CAMERA_TIMEOUT_S:
            self.verdict = "unhealthy"
        else:
            self.verdict = "pending"
