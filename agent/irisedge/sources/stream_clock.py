"""When a network stream's frames were captured.

After a stall, the frames that piled up on the way arrive in a burst, and their arrival says nothing. So time
advances by the stream's own stamps, and is set to the arrival time only while frames come at their own pace.
"""

WINDOW_S = 0.25
CATCHING_UP_S = 0.1  # a burst gains more than this on the wall clock in a window
STALL_S = 0.5


class StreamClock:
    """Times are by time.monotonic."""

    def __init__(self, opened_at: float) -> None:
        self._time = opened_at
        self._arrived: float | None = None
        self._stamp: float | None = None
        self._period_s = 0.0  # as last measured, for a stream without stamps
        self._window_began, self._window_lag_s, self._window_frames = opened_at, 0.0, 0
        self._follows_stall = False

    def capture_time(self, stamp: float | None, arrived: float) -> float:
        """`stamp` is the frame's time in the stream, in seconds. MJPEG over HTTP has none."""
        step_s = self._period_s if stamp is None or self._stamp is None else max(stamp - self._stamp, 0)
        self._time = min(self._time + step_s, arrived)
        self._window_frames += 1
        is_late = self._arrived is not None and arrived - self._arrived > STALL_S
        # Two long waits in a row are a slow camera, not a stall.
        if self._arrived is None or (is_late and not self._follows_stall):
            self._begin_window(arrived)
        elif (window_s := arrived - self._window_began) >= WINDOW_S:
            if arrived - self._time > self._window_lag_s - CATCHING_UP_S:
                self._time, self._period_s = arrived, window_s / self._window_frames
            self._begin_window(arrived)
        self._stamp, self._arrived, self._follows_stall = stamp, arrived, is_late
        return self._time

    def _begin_window(self, arrived: float) -> None:
        self._window_began, self._window_lag_s, self._window_frames = arrived, arrived - self._time, 0
