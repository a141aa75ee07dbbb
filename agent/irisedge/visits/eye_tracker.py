"""Follows every eye in a stream, groups the eyes into visits, and keeps looking for more."""

import math

from irisedge.core.geometry import Eye, Frame
from irisedge.vision.finder import Detections, overlap, search
from irisedge.vision.located import LocatedFrame
from irisedge.visits.motion import cell_means, has_changed
from irisedge.visits.track import Track, is_similar_in_size
from irisedge.visits.visit import CLOSED_S, Visit

SEARCH_S = 0.125  # between searches for a new eye
SEARCH_PIXELS = 1_500_000  # a larger frame costs more, so it is searched less often
MAX_SEARCH_S = 0.5
MAX_UNCHANGED_S = 1.0  # an empty scene that has not changed is still searched this often
SAME_FACE = 1.5  # the most that the radii of one person's irises seem to differ by
MAX_TRACKS = 16


class EyeTracker:
    """Visits are told apart by presence alone. Scenery holds none open, and hides nobody."""

    def __init__(self, leave_s: float) -> None:
        self._leave_s = leave_s
        self._tracks: list[Track] = []  # oldest first
        self._unsearched_s = math.inf
        self._search_s = SEARCH_S
        self._empty_scene: Frame | None = None  # the cell means of the last frame searched, if it had nobody
        self._unchanged_s = 0.0

    @property
    def visits(self) -> set[Visit]:
        """Those that have not ended, or whose eye may only be hidden."""
        return {track.visit for track in self._tracks if not track.is_scenery}

    @property
    def scenery(self) -> list[Track]:
        return [track for track in self._tracks if track.is_scenery]

    @property
    def idle_s(self) -> float:
        """For how long the tracker has no use for a frame."""
        return 0.0 if self.visits else max(0.0, self._search_s - self._unsearched_s)

    def update(self, frame: Frame, step_s: float) -> dict[Visit, LocatedFrame]:
        """Take a frame, `step_s` after the last one. Returns the open eyes of each visit to be scored."""
        self._unsearched_s += step_s
        self._search_s = min(SEARCH_S * max(1, frame.size / SEARCH_PIXELS), MAX_SEARCH_S)
        is_due = self._unsearched_s >= self._search_s
        self._follow(frame, step_s, is_due)
        if is_due or any(self._is_missing(visit) for visit in self.visits):
            self._search(frame)
        for visit in {track.visit for track in self._tracks}:
            tracks = self._tracks_of(visit)
            closed = any(track.state in ("closed", "smeared") for track in tracks)
            visit.update(step_s, any(track.is_present for track in tracks), closed)
        self._prune(step_s)
        return self._in_front(frame)

    def end_visits(self) -> None:
        """Forget all but the scenery, which must be recognised again."""
        self._tracks = self.scenery
        self._unsearched_s = math.inf
        for track in self._tracks:
            track.lose(0)
            track.visit = Visit(is_answered=True, absent_s=math.inf)

    def _follow(self, frame: Frame, step_s: float, is_due: bool) -> None:
        claimed: list[Track] = []
        # Static tracks go first, so that a visitor's track cannot slide onto a poster as they leave.
        for track in sorted(self._tracks, key=lambda track: (not track.is_static, track.lost_s)):
            if track.is_scenery and not is_due:
                claimed += [track] * track.is_present
                continue
            if track.is_static or track.lost_s < CLOSED_S:
                track.follow(frame, step_s, self._is_recent(track))
            else:
                track.lose(step_s)
            if track.is_present and any(overlap(track.eye.iris, other.eye.iris) for other in claimed):
                self._tracks.remove(track)
            elif track.is_present:
                claimed.append(track)

    def _search(self, frame: Frame) -> None:
        self._unchanged_s += self._unsearched_s
        self._unsearched_s = 0.0
        cells, before = None if self.visits else cell_means(frame), self._empty_scene
        is_same = cells is not None and before is not None and not has_changed(cells, before)
        if is_same and self._unchanged_s < MAX_UNCHANGED_S:
            return
        found = search(frame, [track.eye.iris for track in self._tracks if track.is_present])
        for eye in found.eyes:
            self._assign(frame, eye)
        self._empty_scene, self._unchanged_s = None if found.eyes or found.closed else cells, 0.0

    def _assign(self, frame: Frame, eye: Eye) -> None:
        """Give a new eye to the track that lost it, to the visit that it is part of, or to a new visit."""
        lost = [track for track in self._tracks if not track.is_present]
        for track in lost:
            if track.is_static and track.accepts(frame, eye, self._is_recent(track)):
                track.move_to(frame, eye, 0)
                return
        for track in self._tracks:
            is_partner = track.is_present and is_similar_in_size(eye.iris, track.eye.iris, SAME_FACE)
            if not track.is_static and (is_partner or (track in lost and track.accepts(frame, eye, True))):
                if track in lost:
                    self._tracks.remove(track)
                self._tracks.append(Track(frame, eye, track.visit))
                return
        self._tracks.append(Track(frame, eye, Visit()))

    def _prune(self, step_s: float) -> None:
        """A static track outlasts its visit while a newer eye is in view, whose face may hide it."""
        kept = []
        for number, track in enumerate(self._tracks):
            if self._is_recent(track) or track.is_scenery:
                track.exposed_s = math.inf
                kept.append(track)
            elif track.is_static:
                is_hidden = any(
                    self._is_recent(one) and not one.is_scenery for one in self._tracks[number + 1 :]
                )
                track.exposed_s = 0 if is_hidden else track.exposed_s + step_s
                kept += [track] * (track.exposed_s < self._leave_s)
        if len(kept) > MAX_TRACKS:
            kept.remove(max(kept, key=lambda track: track.lost_s))
        self._tracks = kept

    def _in_front(self, frame: Frame) -> dict[Visit, LocatedFrame]:
        """Someone behind the person at the kiosk has a smaller iris, and waits their turn."""
        visible = [track for track in self._tracks if track.state == "open" and not track.is_scenery]
        people = [track for track in self._tracks if not track.is_static]
        nearest = max(people, key=lambda track: track.eye.iris.r, default=None)
        located = {}
        for visit in dict.fromkeys(track.visit for track in visible):
            eyes = [track.eye for track in visible if track.visit is visit][:2]
            if nearest is None or nearest.visit is visit or eyes[0].iris.r > nearest.eye.iris.r:
                located[visit] = LocatedFrame(frame, Detections(eyes))
        return located

    def _tracks_of(self, visit: Visit) -> list[Track]:
        return [track for track in self._tracks if track.visit is visit]

    def _is_recent(self, track: Track) -> bool:
        return not track.visit.has_ended(self._leave_s)

    def _is_missing(self, visit: Visit) -> bool:
        is_lost = all(track.state == "lost" for track in self._tracks_of(visit))
        return is_lost and not visit.has_ended(self._leave_s)
