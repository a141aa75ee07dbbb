"""Footage through the localizer, the model and the visit logic."""

import contextlib
import os

import cv2
import numpy as np
import pytest

from irisedge import IrisEdgeError, Predictor
from irisedge.core.terms import Reason
from irisedge.settings import SourceSettings
from irisedge.simulator import draw_face, random_person
from irisedge.sources.iterable import IterableSource
from irisedge.sources.simulated import FPS as SIMULATED_FPS
from irisedge.sources.simulated import visit_frames
from irisedge.sources.source import TimedFrame
from irisedge.sources.video import Video
from irisedge.vision import located
from irisedge.visits import eye_tracker
from irisedge.visits.processor import VisitProcessor
from support.data import real_data
from support.films import FPS, SIZE, empty, eye, people, write_video
from support.models import model_with

LEAVE_S = 0.45


@pytest.fixture(scope="module")
def model():
    return Predictor.load("starter")


def answers(model, footage):
    is_file = isinstance(footage, os.PathLike)
    source = Video(footage, SourceSettings()) if is_file else IterableSource(footage, SourceSettings())
    processor, found = VisitProcessor(LEAVE_S, [model]), []
    with contextlib.closing(source):
        while not source.ended:
            if frame := source.next(1):
                found += processor.process_frame(frame)
    return [result for [result] in found + processor.end_visits()]


def timed(frames, fps=FPS):
    return [(frame, number / fps) for number, frame in enumerate(frames)]


def test_a_clip_of_four_people_is_four_visits_and_the_same_each_time(model, tmp_path):
    clip = write_video(tmp_path / "a.avi", people(4)).rename(tmp_path / os.fsdecode(b"100%d \xe9.avi"))
    first = answers(model, clip)
    assert len(first) == 4
    assert all(answer.frames >= 4 for answer in first)
    assert answers(model, clip) == first


def test_real_blinks_do_not_split_a_visit(model):
    [answer] = answers(model, real_data("videos/eyeloop_blinks.mp4"))
    assert answer.prediction.probability_female is not None


def test_simulated_people_who_blink_are_one_visit_each(model):
    rng = np.random.default_rng(3)
    frames = [frame for _ in range(3) for frame, _ in visit_frames(random_person(rng), rng, SIZE)]
    assert len(answers(model, timed(frames, SIMULATED_FPS))) == 3


@pytest.mark.parametrize("phase", [0, 1])
def test_an_illuminator_that_is_off_every_other_frame_changes_nothing(model, phase):
    lit = [empty()] * 9 + people(2)
    flickering = [frame // 8 if number % 2 == phase else frame for number, frame in enumerate(lit)]
    steady, unsteady = answers(model, timed(lit)), answers(model, timed(flickering))
    assert len(steady) == 2
    assert [answer.prediction.sex for answer in unsteady] == [answer.prediction.sex for answer in steady]


def test_an_eye_on_a_poster_behind_them_does_not_join_two_visitors(model):
    def room(person=None):
        frame = cv2.resize(empty(), (640, 480))
        frame[:96, :128] = cv2.resize(
            cv2.GaussianBlur(eye(9), (0, 0), 5), (128, 96), interpolation=cv2.INTER_AREA
        )
        return frame if person is None else cv2.resize(eye(person), (640, 480))

    frames = [room()] * 10 + [room(0)] * 30 + [room()] * 30 + [room(1)] * 30
    assert sum(answer.prediction.iris.r > 50 for answer in answers(model, timed(frames))) == 2


def test_two_eyes_are_one_visit(model):
    rng = np.random.default_rng(0)
    face, _ = draw_face(random_person(rng), rng, size=(800, 300))
    [answer] = answers(model, timed([face] * 15))
    assert answer.prediction.probability_female == pytest.approx(
        model.predict(face).probability_female, abs=0.1
    )


@pytest.mark.parametrize(
    ("change", "expected"), [(0, range(2, 4)), (2, range(10, 17))], ids=["still", "changing"]
)
def test_an_empty_scene_is_no_visit_and_is_seldom_searched(model, monkeypatch, change, expected):
    searches, rng = [], np.random.default_rng(0)
    search = eye_tracker.search
    monkeypatch.setattr(eye_tracker, "search", lambda *where: searches.append(1) or search(*where))
    noisy = [cv2.add(empty(), rng.integers(0, 6, empty().shape, np.uint8)) for _ in range(2 * FPS)]
    frames = [cv2.add(frame, change * number) for number, frame in enumerate(noisy)]
    assert answers(model, timed(frames)) == []
    assert len(searches) in expected


@pytest.mark.parametrize("gain", [1, 0.25])
@pytest.mark.parametrize("size", [(640, 480), (128, 96)], ids=["near", "far"])
def test_an_eye_that_enters_a_still_scene_is_seen_at_the_next_look(size, gain):
    room = cv2.resize(empty(), (640, 480))
    visited = room.copy()
    visited[: size[1], : size[0]] = cv2.resize(eye(), size, interpolation=cv2.INTER_AREA)
    tracker, step_s = eye_tracker.EyeTracker(LEAVE_S), eye_tracker.SEARCH_S
    for _ in range(3):
        assert not tracker.update(cv2.convertScaleAbs(room, alpha=gain), step_s)
    assert len(tracker.update(cv2.convertScaleAbs(visited, alpha=gain), step_s)) == 1


def test_a_model_that_raises_gives_a_reason_and_no_crash(monkeypatch):
    broken = Predictor.load("starter")
    monkeypatch.setattr(broken, "score", lambda _: 1 / 0)
    [answer] = answers(broken, timed([eye()] * 10))
    assert answer.prediction.reason == Reason.MODEL_ERROR


def test_a_capture_gets_the_answer_that_predict_gives(model):
    for frames in ([eye(0)], [eye(0), cv2.flip(eye(0), 1)], [empty()], [eye(0, openness=0.0)]):
        [answer] = VisitProcessor(LEAVE_S, [model]).process_stills(frames)
        assert answer.prediction == model.predict_together(frames)


def test_two_models_score_the_same_visits_and_each_eye_is_measured_once(model, monkeypatch):
    picky = Predictor.from_bytes(model_with(limits={"min_iris_radius": 1000}))
    frames, measured, measure = timed(people(2)), [], located.measure
    monkeypatch.setattr(located, "measure", lambda *view: measured.append(1) or measure(*view))
    alone = answers(model, frames)
    measured_alone = len(measured)
    processor = VisitProcessor(LEAVE_S, [model, picky])
    visits = [results for frame in frames for results in processor.process_frame(TimedFrame(*frame))]
    assert [first for first, _ in visits] == alone
    assert [second.prediction.reason for _, second in visits] == [Reason.IRIS_TOO_SMALL] * 2
    assert len(measured) == 2 * measured_alone


def test_a_file_that_is_no_video_is_named(tmp_path):
    (tmp_path / "a.mp4").write_bytes(b"rubbish" * 100)
    with pytest.raises(IrisEdgeError, match=r"a\.mp4: not a video"):
        Video(tmp_path / "a.mp4", SourceSettings())


@pytest.mark.parametrize("phase", range(4))
def test_skipping_frames_of_a_dark_empty_scene_misses_nobody_under_a_flashing_light(model, phase):
    dark = empty() // 40
    frames = [dark] * (30 + phase) + [eye(), dark] * 20 + [dark] * 30
    processor, wanted_from, decided, looked_at = VisitProcessor(LEAVE_S, [model]), 0, [], []
    for frame, time in timed(frames):
        if time >= wanted_from:
            decided += processor.process_frame(TimedFrame(frame, time))
            wanted_from = time + processor.idle_s
            looked_at.append(time)
    assert len(decided) == 1
    assert sum(time < 1 for time in looked_at) < 15


@pytest.mark.parametrize("last_good_row", [10, 60, 100])
def test_a_keyframe_that_lost_its_end_does_not_split_a_visit(model, last_good_row):
    moving = [np.roll(eye(), number, 1) for number in range(12)]
    smeared = moving[-1].copy()
    smeared[last_good_row:] = smeared[last_good_row]
    assert len(answers(model, timed(moving + [smeared] * FPS + moving))) == 1
