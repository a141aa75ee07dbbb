import shutil

import pytest

from irisedge.core.errors import SettingsError
from irisedge.settings import BrokerSettings, Settings
from irisedge.settings.section import PATH_KEYS
from irisedge.updates import startup_check
from irisedge.updates.allowed_settings import ALLOWED, apply_settings, parse_setting
from irisedge.updates.messages import UpdateError
from irisedge.updates.remote_settings import RemoteSettings, settings_in_force
from irisedge.updates.startup_check import StartupCheck
from support.fleet import GROUP, TOPICS, Sender
from support.processes import wait_for
from support.rigged import REFUSES_ALL, rigged

pytestmark = pytest.mark.usefixtures("quick_settings")

OWN = TOPICS.device("lobby")
LOCAL = Settings(broker="mqtt://localhost", counts_only=True, counts_minimum=10, delete_after=True)


def breaks_with_y16(settings):
    return "failing" if settings.pixel_format == "Y16" else "ok"


def test_device_settings_override_the_groups_and_survive_restarts_wipes_and_replays(kiosk, sender, broker):
    older = sender.set(OWN, rotate=90)
    sender.set(rotate=270, mirror=True)
    sender.set(OWN, rotate=180)
    assert kiosk.wait_settings(rotate=180, mirror=True).from_device == ("rotate",)
    sender.retain(OWN, older)
    assert kiosk.wait_ignored().reason == "replayed"
    sender.send(None)  # as a tool would that knows of no settings
    kiosk.wait(group_sequence=4)
    broker.kill()
    kiosk.restart()
    assert (kiosk.remote.settings.rotate, kiosk.remote.settings.mirror) == (180, True)
    assert settings_in_force(kiosk.settings) == kiosk.remote.settings


def test_settings_wait_for_the_visit_to_end(kiosk, sender):
    kiosk.in_visit = True
    sender.set(rotate=180)
    kiosk.wait_settings("trying")
    kiosk.in_visit = False
    kiosk.wait_settings(rotate=180)


def test_untrusted_settings_change_nothing(kiosk, subscriber, tmp_path):
    Sender(tmp_path, subscriber, "stranger").set(rotate=180)
    assert (kiosk.wait_ignored().reason, kiosk.remote.settings.rotate) == ("untrusted_key", 0)


@pytest.mark.parametrize(
    ("values", "reason", "name"),
    [
        ({"source": "simulator"}, "forbidden_setting", "source"),
        ({"group": "other"}, "forbidden_setting", "group"),
        ({"leave_s": -1}, "invalid_setting", "leave_s"),
    ],
)
def test_signed_but_bad_setting_is_refused_by_name_with_all_beside_it(kiosk, sender, values, reason, name):
    updater = kiosk.updater
    sender.set(rotate=180, **values)
    fault = kiosk.wait_settings("refused").fault
    assert (fault.reason, fault.detail.startswith(name), kiosk.updater) == (reason, True, updater)


def test_settings_that_break_the_camera_are_undone_and_hold_no_others_back(kiosk, sender):
    kiosk.camera = breaks_with_y16
    sender.set(rotate=180)
    kiosk.wait_settings(rotate=180)
    sender.set(rotate=180, pixel_format="Y16")
    assert "failing" in kiosk.wait_settings("rolled_back", rotate=180).fault.detail
    kiosk.restart()
    sender.set(OWN, mirror=True)
    kiosk.wait_settings("rolled_back", rotate=180, mirror=True)


def test_kiosk_with_its_camera_closed_judges_the_settings_when_it_opens_it(kiosk, sender):
    kiosk.camera = lambda _: "closed"
    sender.set(pixel_format="Y16")
    kiosk.wait_settings(pixel_format="Y16")
    kiosk.restart()
    kiosk.wait_settings(pixel_format="Y16")
    kiosk.camera = breaks_with_y16
    kiosk.wait_settings("rolled_back")


def on_probation(kiosk):
    return kiosk.remote.store.record.earlier_picture is not None


def assert_kept(kiosk, sender, **values):
    """The kiosk judges the visits so far before it takes a later change."""
    sender.set(OWN, leave_s=3)
    kiosk.wait_settings(leave_s=3, **values)


@pytest.mark.parametrize("topic", [GROUP, OWN])
@pytest.mark.parametrize("wrong", [90, 180, 270])
def test_wrong_rotation_is_undone_by_the_eyes_alone_also_after_a_restart(kiosk, sender, topic, wrong):
    sender.set(topic, rotate=wrong)
    kiosk.wait_settings(rotate=wrong)
    kiosk.restart()
    assert kiosk.visit(8).reason == "rotated"
    assert "views were refused" in kiosk.wait_settings("rolled_back").fault.detail
    kiosk.restart()
    kiosk.wait_settings("rolled_back")
    assert (kiosk.visit().sex, on_probation(kiosk)) == ("female", False)
    sender.set(topic, gain=1)
    kiosk.wait_settings(gain=1)


def test_blinding_settings_are_undone_to_the_last_that_worked_and_privacy_modes_stay(kiosk, sender):
    private = {"counts_only": True, "delete_after": True}
    sender.set(exposure=10)
    kiosk.wait_settings(exposure=10)
    kiosk.visit(16)
    sender.set(exposure=900, counts_only=True)
    kiosk.wait_settings(exposure=900, counts_only=True)
    sender.set(OWN, gain=5, delete_after=True)
    kiosk.wait_settings(exposure=900, gain=5, **private)
    assert kiosk.visit(8, blur=8).probability_female is None
    for suspect in ({"gain": 5}, {"exposure": 900}):  # each layer gets a try alone, as it may be innocent
        kiosk.wait_settings("rolled_back", **{"exposure": 10, **private, **suspect})
        kiosk.visit(8, blur=8)
    kiosk.wait_settings("rolled_back", exposure=10, **private)


def test_right_rotation_passes_and_outlasts_a_camera_that_is_turned_later(kiosk, sender):
    kiosk.visit(20, mounted=180)
    sender.set(rotate=180)
    kiosk.wait_settings(rotate=180)
    kiosk.visit(20, mounted=180)
    wait_for(lambda: not on_probation(kiosk))
    kiosk.visit(60, mounted=0)
    assert_kept(kiosk, sender, rotate=180)


@pytest.mark.parametrize("fault", [{"blur": 8}, {"mounted": 270}])
def test_settings_are_kept_where_the_earlier_ones_saw_no_better(kiosk, sender, fault):
    kiosk.visit(20, **fault)
    sender.set(rotate=90)
    kiosk.wait_settings(rotate=90)
    assert kiosk.visit(20, **{"mounted": 90} | fault).probability_female is None
    assert_kept(kiosk, sender, rotate=90)


def test_settings_are_not_blamed_for_a_stricter_model(kiosk, sender, old_model):
    kiosk.visit(20)
    sender.set(gain=5)
    kiosk.wait_settings(gain=5)
    old_model.write_bytes(rigged("strict", **REFUSES_ALL))
    kiosk.restart()
    assert kiosk.visit(20).probability_female is None
    assert_kept(kiosk, sender, gain=5)


def test_broken_camera_does_not_undo_a_privacy_mode(kiosk, sender):
    kiosk.camera = lambda _: "missing"
    sender.set(counts_only=True)
    kiosk.wait_settings(counts_only=True)


def test_settings_that_kill_the_agent_are_undone_at_its_next_start(kiosk, sender, tmp_path, monkeypatch):
    monkeypatch.setattr(startup_check, "SETTLE_S", 1000)
    sender.set(rotate=180)
    kiosk.wait_settings("trying", rotate=180)
    as_killed = shutil.copytree(kiosk.settings.state_dir, tmp_path / "as-killed")
    kiosk.restart(state_dir=as_killed)
    assert "died" in kiosk.wait_settings("rolled_back").fault.detail


def test_kiosk_moves_to_another_group_and_leaves_the_settings_of_its_old_one(kiosk, sender):
    sender.set(GROUP, rotate=180)
    sender.set(TOPICS.group("north"), mirror=True)
    kiosk.wait_settings(rotate=180)
    sender.set(OWN, group="north")
    kiosk.wait_settings(group="north", mirror=True)
    kiosk.wait(group="north", group_sequence=2)


def test_local_configuration_that_is_tightened_later_wins(kiosk, sender):
    sender.set(counts_only=False, rotate=180)
    kiosk.wait_settings(counts_only=False, rotate=180)
    kiosk.restart(counts_only=True)
    assert (kiosk.remote.settings.counts_only, kiosk.remote.settings.rotate) == (True, 180)


def test_accepted_settings_that_later_stop_the_agent_are_dropped_but_not_privacy(kiosk, sender):
    sender.set(metrics_port=9100, counts_only=True)
    kiosk.wait_settings(metrics_port=9100, counts_only=True)
    kiosk.stop()
    remote = RemoteSettings(kiosk.settings)
    remote.start()
    assert remote.undo(SettingsError("metrics_port: in use"))
    assert (remote.start().metrics_port, remote.settings.counts_only) == (None, True)
    assert not remote.undo(SettingsError("something else"))


@pytest.mark.parametrize("key", sorted(Settings.model_fields.keys() - set(ALLOWED)))
def test_every_other_setting_is_forbidden(key):
    with pytest.raises(UpdateError, match=f"forbidden_setting: {key} "):
        apply_settings(LOCAL, {key: "1"})


def test_allowed_settings_exist_and_none_is_a_path_or_about_the_broker():
    assert set(ALLOWED) <= Settings.model_fields.keys() - BrokerSettings.model_fields.keys() - PATH_KEYS
    assert not {"source", "model", "device_id", "metrics_host", "pair_pattern"} & set(ALLOWED)


@pytest.mark.parametrize(
    "values",
    [{"counts_only": False}, {"counts_minimum": 9}, {"counts_interval_s": 1}, {"delete_after": "no"}],
)
def test_privacy_can_only_be_tightened(values):
    with pytest.raises(UpdateError, match=f"looser_privacy: {next(iter(values))} "):
        apply_settings(LOCAL, values)
    assert apply_settings(LOCAL, {"counts_minimum": 11}).counts_minimum == 11


@pytest.mark.parametrize(
    ("key", "typed", "value"),
    [("rotate", "180", 180), ("mirror", "Yes", True), ("pixel_format", "mjpg", "MJPEG"), ("group", "7", "7")],
)
def test_values_are_read_as_flags_are(key, typed, value):
    assert repr(parse_setting(key, typed)) == repr(value)


@pytest.mark.parametrize(
    ("states", "verdict"),
    [
        (["opening"] * 20 + ["ok"] * 8, "healthy"),
        (["closed"] * 100, "camera_unused"),
        (["closed"] * 100 + ["opening", "ok", "closed"], "healthy"),
        (["ok"] * 5 + ["stalled"] * 30, "unhealthy"),
        (["ok", "ok", "failing"] * 12, "unhealthy"),
        ((["failing"] * 10 + ["closed"] * 10) * 4, "unhealthy"),
    ],
)
def test_verdict_on_a_camera_observed_each_second(states, verdict, monkeypatch):
    monkeypatch.undo()
    check = StartupCheck(needs_camera=True, stall_s=5, now=0)
    for second, state in enumerate(states):
        check.observe(state, second)
    assert check.verdict == verdict
