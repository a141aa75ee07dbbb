"""A picture of an eye in view, with visitors before it, beside it and over it."""

import cv2
import numpy as np
import pytest

from irisedge import Predictor
from irisedge.sources.source import TimedFrame
from irisedge.visits import track
from irisedge.visits.processor import VisitProcessor
from support.films import empty, eye
from support.models import model_with

FPS = 15
MODEL = Predictor.load("starter")


@pytest.fixture(autouse=True)
def _scenery_soon(monkeypatch):
    monkeypatch.setattr(track, "SCENERY_S", 4)


def scene(left=None, right=None, shift=0):
    return np.hstack(
        [empty() if left is None else left, empty() if right is None else np.roll(right, shift, 1)]
    )


def stay(person, seconds, moves, left=None):
    return [scene(left, eye(person), moves * round(25 * np.sin(n / 3))) for n in range(round(seconds * FPS))]


def play(frames, processor=None, start=0):
    """The processor, and whose each answer is: the poster is on the left, and visitors on the right."""
    processor, rng = processor or VisitProcessor(0.45, [MODEL]), np.random.default_rng(0)
    decided = []
    for number, frame in enumerate(frames):
        noisy = cv2.add(frame, rng.integers(0, 5, frame.shape, np.uint8))
        decided += processor.process_frame(TimedFrame(noisy, start + number / FPS))
    return processor, ["poster" if result.prediction.iris.x < 320 else "visitor" for [result] in decided]


@pytest.mark.parametrize("moves", [False, True])
@pytest.mark.parametrize("hides", [False, True])
@pytest.mark.parametrize("alone_s", [1, 5])
def test_every_visitor_is_counted_and_the_poster_at_most_once(moves, hides, alone_s):
    poster, frames = [scene(eye(9))], []
    for person in (0, 0, 1):
        frames += stay(person, 1, moves, None if hides else eye(9)) + poster * FPS
    _, answers = play(poster * alone_s * FPS + frames)
    assert answers.count("visitor") == 3
    assert answers.count("poster") <= 1


def test_scenery_holds_no_visit_open_and_is_known_again_after_being_covered_and_after_a_pause():
    poster = [scene(eye(9))]
    processor, _ = play(poster * 5 * FPS)
    assert (len(processor.tracker.scenery), processor.tracker.visits, processor.undecided_s) == (
        1,
        set(),
        None,
    )
    assert play([scene()] * 4 * FPS + poster * FPS, processor, start=5)[1] == []
    assert processor.end_visits() == []
    assert play(poster * FPS, processor, start=100)[1] + processor.end_visits() == []
    assert [one.is_present for one in processor.tracker.scenery] == [False]


def test_a_picture_that_is_never_scored_gives_no_answer_even_when_a_visitor_hides_it():
    blurred = cv2.GaussianBlur(eye(9), (0, 0), 5)
    model = Predictor.from_bytes(model_with(limits={}))
    assert model.predict(blurred).reason == "blurred"
    frames = [scene(blurred)] * FPS + stay(0, 1, True) + [scene(blurred)] * 5 * FPS
    processor, answers = play(frames, VisitProcessor(0.45, [model]))
    assert answers + processor.end_visits() == ["visitor"]


def test_someone_who_stays_long_and_blinks_is_no_scenery():
    frames = ([scene(right=eye(0))] * 2 * FPS + [scene(right=eye(0, openness=0.0))] * 3) * 4
    processor, answers = play(frames)
    assert not processor.tracker.scenery
    assert len(answers + processor.end_visits()) == 1


def test_someone_who_froze_is_not_counted_again_when_they_move():
    frames = stay(0, 1, True) + stay(0, 5, False) + stay(0, 1, True) + [scene()] * FPS
    assert play(frames)[1] == ["visitor"]


def test_scenery_that_has_gone_does_not_hide_a_visitor_in_its_place():
    processor, _ = play(stay(0, 5, False) + [scene()] * FPS)
    assert processor.tracker.scenery
    assert play(stay(1, 1, False) + [scene()] * FPS, processor, start=6)[1] == ["visitor"]


def test_the_next_in_the_queue_is_counted_once_when_their_turn_comes():
    def behind(shift):
        small = cv2.resize(eye(1), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        return np.roll(cv2.copyMakeBorder(small, 60, 60, 80, 80, cv2.BORDER_REPLICATE), shift, 0)

    sways = [round(10 * np.sin(number / 2)) for number in range(2 * FPS)]
    both = [scene(behind(sway), eye(0), 2 * sway) for sway in sways]
    gap = [scene()] * FPS
    assert play(stay(0, 0.5, True) + both + gap)[1] == ["visitor"]
    assert len(play(stay(0, 0.5, True) + both + [scene(behind(sway)) for sway in sways] + gap)[1]) == 2


def test_the_person_on_the_poster_is_counted_when_they_come():
    small = cv2.resize(eye(0), None, fx=0.6, fy=0.6, interpolation=cv2.INTER_AREA)
    poster = [scene(cv2.copyMakeBorder(small, 48, 48, 64, 64, cv2.BORDER_REPLICATE))]
    assert play(poster * 2 * FPS + stay(0, 1, True) + poster * FPS)[1].count("visitor") == 1
