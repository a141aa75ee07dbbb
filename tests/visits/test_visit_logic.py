"""The visit logic on scripted scores, with the real model's fusion."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from irisedge import Predictor
from irisedge.core.terms import Reason
from irisedge.model.prediction import EyeScore, FrameScore
from irisedge.sources.source import TimedFrame
from irisedge.vision import located
from irisedge.vision.finder import Detections
from irisedge.vision.located import locate_eyes
from irisedge.visits import eye_tracker, track
from irisedge.visits.processor import STALL_S, VisitProcessor
from irisedge.visits.visit import CLOSED_S
from support.films import empty, eye

LEAVE_S = 0.45
QUALITY = locate_eyes(eye()).views[0].quality
EMPTY, CLOSED, BLURRED = "empty", "closed", "blurred"


@pytest.fixture(scope="module")
def play():
    """Each step of a script is one of the words above, or the model's probability for the frame."""
    model, found = Predictor.load("starter"), locate_eyes(eye())

    def play(script, fps=30, times=None, **options):
        processor, answers = VisitProcessor(LEAVE_S, [model], **options), []
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(located, "measure", lambda *_: QUALITY)
            for number, step in enumerate(script):
                verdict = (Reason.BLURRED, None) if step == BLURRED else (None, step)
                model.score = lambda _, verdict=verdict: FrameScore([EyeScore(found.views[0], *verdict)])
                is_absent = step in (EMPTY, CLOSED)
                seen = Detections([], step == CLOSED) if is_absent else found.detections
                patch.setattr(track, "follow", lambda *_, seen=seen: seen)
                patch.setattr(
                    eye_tracker, "search", lambda _, known, seen=seen: Detections([]) if known else seen
                )
                frame = empty() if is_absent else found.frame
                decided = processor.process_frame(TimedFrame(frame, times[number] if times else number / fps))
                answers += [(number, result) for [result] in decided]
        return answers + [(len(script), result) for [result] in processor.end_visits()]

    return play


seen = st.one_of(st.floats(0.001, 0.999), st.just(BLURRED))
blink = st.one_of(st.lists(st.just(EMPTY), max_size=12), st.lists(st.just(CLOSED), max_size=60))
# Longer than the time between two searches of an empty scene.
glance = st.lists(seen, min_size=6, max_size=20)
stay = st.builds(
    lambda first, rest: first + [step for pause, more in rest for step in pause + more],
    glance,
    st.lists(st.tuples(blink, glance), max_size=3),
)


@given(st.lists(st.tuples(stay, st.integers(16, 60)), max_size=5))
def test_each_stay_gets_exactly_one_answer_before_the_next_begins(play, stays):
    script, spans = [], []
    for steps, gap in stays:
        spans.append(range(len(script), len(script) + len(steps) + gap))
        script += steps + [EMPTY] * gap
    answers = play(script)
    assert len(answers) == len(stays)
    assert all(number in span for (number, _), span in zip(answers, spans, strict=True))


@given(stay)
def test_the_probability_stays_within_that_of_the_frames(play, steps):
    [(_, answer)] = play(steps)
    scored = [step for step in steps if isinstance(step, float)]
    if scored:
        assert min(scored) - 1e-4 <= answer.prediction.probability_female <= max(scored) + 1e-4
    else:
        assert (answer.prediction.reason, answer.frames) == (Reason.BLURRED, 0)


def test_a_firm_answer_comes_at_once_and_a_long_stay_adds_no_confidence(play):
    [(number, answer)] = play([0.95] * 300)
    assert number <= 7
    assert (answer.prediction.sex, answer.prediction.probability_female) == ("female", 0.95)


def test_an_answer_that_never_firms_is_undetermined_when_the_eye_leaves(play):
    [(number, answer)] = play([0.5] * 100 + [EMPTY] * 30)
    assert 110 < number < 120
    assert (answer.prediction.sex, answer.prediction.reason) == ("undetermined", Reason.LOW_CONFIDENCE)


def test_frames_that_disagree_are_not_firm(play):
    [(_, answer)] = play([0.9999, 0.2] * 20)
    assert answer.prediction.probability_female > 0.9
    assert answer.prediction.sex == "undetermined"


def test_one_refused_glimpse_is_no_visit(play):
    assert play([BLURRED] + [EMPTY] * 30) == []


def test_a_blink_does_not_split_a_visit_on_a_slow_camera(play):
    assert len(play([0.95, 0.95, EMPTY, 0.95, 0.95], fps=1)) == 1


def test_something_that_looks_like_a_closed_eye_cannot_hold_a_visit_for_ever(play):
    assert len(play([0.95] * 10 + [CLOSED] * round(30 * (CLOSED_S + 1)) + [0.05] * 10)) == 2


@pytest.mark.parametrize("jump", [STALL_S + 1, -5])
def test_a_break_in_the_stream_ends_the_visit(play, jump):
    answers = play([0.95, 0.95, 0.05, 0.05], times=[10, 10.1, 10.1 + jump, 10.2 + jump])
    assert [answer.prediction.sex for _, answer in answers] == ["female", "male"]


@given(st.floats(STALL_S, 11), st.integers(0, 12), st.integers(0, 1))
def test_a_cameras_stall_neither_ends_a_visit_nor_starts_one(play, stall_s, before, after):
    script = [0.95] * 10 + [EMPTY] * before + [EMPTY] * after + [0.95] * 10
    times = [number / 30 + stall_s * (number >= 10 + before) for number in range(len(script))]
    assert len(play(script, times=times, max_gap_s=12)) == 1
