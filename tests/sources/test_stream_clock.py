import pytest
from hypothesis import given
from hypothesis import strategies as st

from irisedge.sources.live import STALE_S
from irisedge.sources.stream_clock import StreamClock


def errors(captured, arrived, stamps):
    clock = StreamClock(0)
    return [
        clock.capture_time(stamp, at) - true
        for true, at, stamp in zip(captured, arrived, stamps, strict=True)
    ]


@given(st.sampled_from([5, 15, 30, 60]), st.floats(0.6, 20), st.floats(0.0001, 0.005), st.booleans())
def test_frames_that_piled_up_in_a_stall_keep_their_times(fps, stall_s, decode_s, has_stamps):
    captured, arrived = [number / fps for number in range(round((2 * stall_s + 4) * fps))], []
    for time in captured:
        delivered = max(time, 2 + stall_s) if time >= 2 else time
        arrived.append(max(delivered, arrived[-1] + decode_s) if arrived else delivered)
    stamps = captured if has_stamps else [None] * len(captured)
    assert max(map(abs, errors(captured, arrived, stamps)[fps:])) < 0.05


@pytest.mark.parametrize("fps", [0.5, 1, 5, 30])
@pytest.mark.parametrize("rate", [None, 0, 0.5, 1.2])
def test_a_camera_whose_stamps_are_missing_or_wrong_is_not_taken_for_stale(fps, rate):
    captured = [number / fps for number in range(200)]
    stamps = [None if rate is None else rate * time for time in captured]
    assert max(map(abs, errors(captured, captured, stamps)[2:])) < STALE_S / 2


def test_time_recovers_if_the_stamps_stood_still_during_a_stall():
    captured = [number / 30 + 5 * (number >= 60) for number in range(120)]
    assert max(map(abs, errors(captured, captured, [number / 30 for number in range(120)])[75:])) < 0.05
