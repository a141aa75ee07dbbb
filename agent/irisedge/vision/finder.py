"""Find eyes in a frame, and follow them to the next.

The pyramid is searched from its coarsest level, and the search ends at the first eye, so its cost follows
how much of the frame the eye fills and not how many pixels the frame has. Nothing here keeps any state.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from irisedge.core.geometry import Circle, Eye, Frame, distance
from irisedge.vision.detection import DetectorPyramid
from irisedge.vision.edges import snap_to_edges
from irisedge.vision.networks import DETECTED_RADII
from irisedge.vision.refinement import RefinerOutput, refine, refine_once

SURE = 0.997  # below this, the finer levels are searched for something better
SURE_CLOSED = 0.99  # above this, a closed eye that fills the frame ends the search
APART = 2.5  # in iris radii; two irises are never this close


@dataclass(frozen=True, slots=True)
class Detections:
    """The eyes in one frame."""

    eyes: list[Eye]  # the open ones, best first
    closed: bool = False  # no eye is open, and a closed one is in view


def search(frame: Frame, known: Sequence[Circle] = ()) -> Detections:
    """The best open eye in the frame, with its partner if that shows too. `known` irises are passed over."""

    def is_known(circle: Circle) -> bool:
        return any(overlap(circle, iris) for iris in known)

    found: list[RefinerOutput] = []
    closed, pyramid = False, DetectorPyramid(frame)
    for factor in pyramid.factors:
        if found and not worth_searching(frame, factor, found):
            break
        closed_fills_frame = False
        for guess in pyramid.guesses(factor, extra=len(known)):
            if is_known(guess) or any(r.open > SURE and overlap(guess, r.eye.iris) for r in found):
                continue
            if (output := refine(frame, guess)) and not is_known(output.eye.iris):
                closed |= output.is_surely_closed
                closed_fills_frame |= output.closed > SURE_CLOSED and not has_room_for_two(
                    frame, output.eye.iris
                )
                if output.is_open:
                    found = sorted([*found, output], key=lambda r: -r.open)
        if closed_fills_frame and not found:
            return Detections([], closed=True)
    if not found:
        return Detections([], closed)
    best, *others = (output.eye for output in found)
    eyes = [best, *[eye for eye in others if are_a_pair(best.iris, eye.iris)][:1]]
    return Detections(with_sides([snap_to_edges(frame, eye) for eye in eyes]))


def follow(frame: Frame, previous: Sequence[Eye]) -> Detections:
    """Look only where `previous` were. Each eye that is still there keeps its side."""
    eyes: list[Eye] = []
    closed = False
    for last in previous:
        if output := refine(frame, last.iris):
            closed |= output.is_closed
            if output.is_open and not any(overlap(output.eye.iris, eye.iris) for eye in eyes):
                eyes.append(replace(snap_to_edges(frame, output.eye), side=last.side))
    return Detections(sorted(eyes, key=lambda eye: -eye.confidence), closed and not eyes)


def eye_at(frame: Frame, iris: Circle, pupil: Circle | None) -> Eye:
    """The eye with these circles, which are kept as they are. The lids and a missing pupil are found."""
    eye = replace(refine_once(frame, iris).eye, iris=iris, confidence=1.0)
    if (
        pupil is None
        and (found := snap_to_edges(frame, eye).pupil)
        and distance(found, iris) + found.r < iris.r
    ):
        pupil = found
    return replace(eye, pupil=pupil)


def worth_searching(frame: Frame, factor: float, found: list[RefinerOutput]) -> bool:
    """Whether this level may hold a surer eye, or a second one that was too small for the last level."""
    iris = found[0].eye.iris
    may_have_partner = len(found) == 1 and has_room_for_two(frame, iris)
    return found[0].open < SURE or (may_have_partner and iris.r / factor < 0.75 * DETECTED_RADII[1])


def has_room_for_two(frame: Frame, iris: Circle) -> bool:
    return bool(frame.shape[1] > 7 * iris.r)


def overlap(a: Circle, b: Circle) -> bool:
    """Whether two irises are too close to be two eyes."""
    return distance(a, b) < APART * max(a.r, b.r)


def are_a_pair(a: Circle, b: Circle) -> bool:
    return not overlap(a, b) and 2 / 3 < a.r / b.r < 3 / 2 and abs(a.y - b.y) < abs(a.x - b.x)


def with_sides(eyes: list[Eye]) -> list[Eye]:
    """Facing the camera, a person's right eye is on the left of the frame."""
    if len(eyes) == 2:
        right, left = sorted(eyes, key=lambda eye: eye.iris.x)
        eyes = [replace(right, side="right"), replace(left, side="left")]
    return sorted(eyes, key=lambda eye: -eye.confidence)
