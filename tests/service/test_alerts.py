import types
from dataclasses import replace

import cv2
import numpy as np
import pytest

from irisedge import Prediction, Predictor
from irisedge.core.errors import SettingsError
from irisedge.core.terms import Reason
from irisedge.service.alerts import BLANK_S, AlertMonitor, Conditions
from irisedge.service.history import WEEK_S, History, read_history, save_history
from irisedge.service.recent import NEW_NORMAL_VISITS, WINDOW, VisitWindow
from irisedge.visits.lighting import LightMeter
from irisedge.visits.scorer import VisitResult
from support.films import empty, eye

MODEL = types.SimpleNamespace(id="a")
FEMALE, MALE = Prediction("female", 0.9, None), Prediction("male", 0.1, None)
UNSURE = Prediction("undetermined", 0.5, Reason.LOW_CONFIDENCE)
QUALITY = Predictor.load("starter").predict(eye()).quality
HOUR_S = 3600


def refused(reason, roll=0.0):
    return Prediction("undetermined", None, reason, quality=replace(QUALITY, roll=roll))


class Watched:
    """A kiosk's alerts, with no camera and no broker."""

    def __init__(self, history=None, judge_every=1):
        self.saved, self.rng = [], np.random.default_rng(0)
        self.window = VisitWindow(history or History(), self.saved.append, judge_every)
        self.monitor = AlertMonitor(self.window)

    def kinds(self, time=1, **conditions):
        return [alert.kind for alert in self.monitor.check(Conditions(time, **conditions))]

    def visit(self, prediction, count=1, model=MODEL):
        """The alerts after each visit."""
        return [self.window.add(VisitResult(model, prediction, 4)) or self.kinds() for _ in range(count)]

    def healthy(self, count, shares=(0.43, 0.43, 0.14)):
        drawn = self.rng.choice(3, count, p=shares)
        return [self.visit((FEMALE, MALE, UNSURE)[number])[0] for number in drawn]


@pytest.mark.parametrize("judge_every", [1, 10])
@pytest.mark.parametrize(
    ("fault", "kind"),
    [
        (UNSURE, "mostly_undetermined"),
        (refused(Reason.ROTATED, 90), "camera_turned"),
        (refused(Reason.UNFAMILIAR), "unfamiliar_views"),
        (MALE, "answers_shifted"),
    ],
)
def test_a_fault_raises_its_alert_within_50_visits_and_it_clears_when_mended(fault, kind, judge_every):
    kiosk = Watched(judge_every=judge_every)
    assert not any(kiosk.healthy(203))
    assert all(kind in kinds for kinds in kiosk.visit(fault, 300)[WINDOW - 1 :])
    assert not any(kiosk.healthy(200)[60:])


@pytest.mark.parametrize("shares", [(0.45, 0.45, 0.1), (0.1, 0.8, 0.1), (0.3, 0.3, 0.4)])
def test_a_healthy_kiosk_raises_nothing(shares):
    assert not any(Watched().healthy(3000, shares))


@pytest.mark.parametrize(("roll", "rotate"), [(90, 270), (180, 180), (-90, 90)])
def test_a_turned_camera_is_told_the_rotation_that_mends_it(roll, rotate):
    kiosk = Watched()
    kiosk.visit(refused(Reason.ROTATED, roll), 10)
    assert f"rotate={rotate}," in kiosk.monitor.check(Conditions(1))[0].advice


def test_a_smeared_lens_is_to_be_cleaned():
    kiosk = Watched()
    kiosk.visit(refused(Reason.BLURRED), WINDOW)
    assert "Clean the lens" in kiosk.monitor.check(Conditions(1))[0].advice


def test_the_past_outlasts_a_restart_but_not_a_change_of_model(tmp_path):
    kiosk = Watched()
    kiosk.healthy(300)
    save_history(tmp_path, kiosk.saved[-1])
    assert Watched(read_history(tmp_path)).visit(MALE, WINDOW)[-1] == ["answers_shifted"]
    assert not any(Watched(read_history(tmp_path)).visit(MALE, 200, types.SimpleNamespace(id="b")))


def test_a_shift_that_lasts_becomes_the_new_normal():
    kiosk = Watched()
    kiosk.healthy(200)
    alerts = kiosk.visit(MALE, NEW_NORMAL_VISITS + 100)
    assert (alerts[NEW_NORMAL_VISITS], alerts[-1]) == (["answers_shifted"], [])


def test_a_damaged_history_starts_afresh_and_a_newer_one_is_refused(tmp_path):
    (tmp_path / "history.json").write_text('{"answers": {"male": -')
    assert read_history(tmp_path) == History()
    (tmp_path / "history.json").write_text('{"format": 2}')
    with pytest.raises(SettingsError, match="format 2 is from a newer irisedge"):
        read_history(tmp_path)


def test_with_counts_only_no_alert_and_no_file_changes_at_a_single_visit():
    kiosk = Watched(judge_every=10)
    alerts = kiosk.healthy(104) + kiosk.visit(UNSURE, 60) + kiosk.healthy(100)
    changes = [number + 1 for number in range(1, len(alerts)) if alerts[number] != alerts[number - 1]]
    assert changes
    assert all(visits % 10 == 0 for visits in changes)
    kiosk.window.run_for(2 * HOUR_S)
    assert kiosk.saved[-1].answers == kiosk.saved[-2].answers != kiosk.window.history.answers


def test_nights_and_weekends_are_usual_but_a_week_without_a_visit_is_not():
    kiosk = Watched()
    for hour in range(3 * WEEK_S // HOUR_S):
        kiosk.window.run_for(HOUR_S)
        assert kiosk.kinds() == []
        if hour // 24 % 7 < 5 and 9 <= hour % 24 < 18:
            kiosk.healthy(1)
    kiosk.window.run_for(WEEK_S / 2)
    assert kiosk.kinds() == ["no_visits"]
    assert kiosk.healthy(1) == [[]]


def test_a_kiosk_that_is_never_idle_is_missed_within_hours():
    kiosk = Watched()
    for _ in range(8 * 48):
        kiosk.window.run_for(HOUR_S / 2)
        kiosk.healthy(1)
    kiosk.window.run_for(1.1 * HOUR_S)
    assert kiosk.kinds() == ["no_visits"]


def test_a_backlog_must_last_but_a_refused_message_or_a_kept_image_need_not():
    kiosk = Watched()
    assert [kiosk.kinds(time, outbox_depth=30) for time in (1, 5, 12)] == [[], [], ["backlog"]]
    assert kiosk.kinds(13) == []
    assert kiosk.kinds(14, outbox_depth=1, refusal="publish denied") == ["backlog"]
    assert kiosk.kinds(15, undeletable=1) == ["images_not_deleted"]


@pytest.mark.parametrize("level", [3, 130, 255])
def test_a_cover_of_any_shade_is_blank_and_the_scene_is_not(level):
    meter, rng = LightMeter(), np.random.default_rng(0)
    for frame, blank_s in ((eye(), 0), (np.full_like(eye(), level), 30), (empty(), 0)):
        for _ in range(30):
            meter.is_lit(cv2.add(frame, rng.integers(0, 5, frame.shape, np.uint8)), 1)
        assert meter.blank_s == blank_s


def test_darkness_is_an_alert_unless_visitors_usually_come_out_of_it():
    kiosk = Watched()
    alerts = []
    for _ in range(5):
        alerts.append(kiosk.kinds(blank_s=BLANK_S))
        kiosk.healthy(1)
    assert alerts == [["lens_covered"]] * 3 + [[]] * 2
