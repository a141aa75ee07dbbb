import pytest

from irisedge.core.errors import SettingsError
from irisedge.updates.messages import Wave, digest
from support.fleet import GROUP, TOPICS, LightKiosk, Sender
from support.processes import wait_for
from support.relay import Relay
from support.rigged import rigged

pytestmark = pytest.mark.usefixtures("quick_trials")

NEW = rigged("new", size=600_000)
PIN = TOPICS.device("lobby")


def test_each_step_shows_and_the_swap_waits_for_the_visit_to_end(kiosk, sender, subscriber):
    kiosk.in_visit = True
    sender.send(NEW)
    kiosk.wait(state="ready", name="old")
    assert kiosk.serving == "old"
    kiosk.in_visit = False
    subscriber.wait("model", state="active", active=digest(NEW), probation=True)
    steps = [report["state"] for report in subscriber.messages("model")]
    assert list(dict.fromkeys(steps[steps.index("downloading") :])) == [
        "downloading",
        "checking",
        "ready",
        "active",
    ]


def test_kiosk_with_no_model_waits_for_one(tmp_path, broker, sender):
    with LightKiosk(tmp_path, broker, trusted_key=sender.public) as kiosk:
        kiosk.wait(state="waiting_for_model", active=None)
        sender.send(NEW)
        kiosk.wait(state="active", name="new")


def test_kiosk_that_was_off_catches_up_and_keeps_the_model_without_a_broker(kiosk, sender, broker):
    kiosk.stop()
    sender.send(NEW)
    kiosk.start()
    kiosk.wait(name="new")
    broker.kill()
    kiosk.restart()
    assert kiosk.serving == "new"


def test_cut_transfer_completes(tmp_path, broker, sender):
    with Relay(broker) as relay, LightKiosk(tmp_path, relay, trusted_key=sender.public) as kiosk:
        sender.upload(NEW, [0])
        sender.retain(GROUP, sender.signed(NEW))
        kiosk.wait(progress=0.3)
        relay.cut()
        sender.upload(NEW, [1, 2])
        kiosk.wait(name="new")


def test_restart_in_mid_transfer_keeps_the_whole_chunks(kiosk, sender):
    sender.upload(NEW, [0])
    sender.retain(GROUP, sender.signed(NEW))
    kiosk.wait(progress=0.3)
    kiosk.stop()
    with (kiosk.models / f"{digest(NEW)}.part").open("ab") as part:
        part.write(b"half a chunk")
    sender.remove(NEW)
    sender.upload(NEW, [1, 2])
    kiosk.start()
    kiosk.wait(name="new")


def test_newer_state_replaces_a_transfer_that_is_stuck(kiosk, sender):
    sender.retain(GROUP, sender.signed(NEW))
    kiosk.wait(state="downloading")
    sender.send(rigged("newer"))
    kiosk.wait(state="active", name="newer")
    assert not list(kiosk.models.glob("*.part"))


def test_pin_wins_until_it_is_lifted_and_cannot_be_replayed(kiosk, sender):
    pin = sender.send(rigged("pinned"), PIN)
    sender.send(NEW)
    sender.retain(PIN, b"")  # clearing the topic is unsigned, and so lifts nothing
    kiosk.wait(name="pinned", pinned=True, group_sequence=2)
    kiosk.restart()
    kiosk.wait(state="active", name="pinned", pinned=True)
    sender.send(None, PIN)
    kiosk.wait(name="new", pinned=False)
    sender.retain(PIN, pin)
    assert (kiosk.wait_ignored().reason, kiosk.serving) == ("replayed", "new")


def test_kiosk_outside_the_wave_keeps_its_model(kiosk, sender):
    sender.send(NEW, wave=Wave(canaries=["foyer"]), earlier=[None])
    kiosk.wait(state="active", name="old", wanted=None, group_sequence=1)


def test_withdrawn_model_gives_way_to_the_one_before(kiosk, sender):
    sender.send(NEW)
    kiosk.wait(name="new")
    sender.send(None, withdrawn=[digest(NEW)])
    kiosk.wait(state="active", name="old")


def test_old_models_are_pruned(kiosk, sender):
    for number in range(5):
        sender.send(rigged(f"model-{number}"))
        kiosk.wait(name=f"model-{number}")
    kept = {digest(rigged(f"model-{number}")) for number in (2, 3, 4)}
    wait_for(lambda: {path.stem for path in kiosk.models.glob("*.onnx")} == kept)


def test_dropping_a_stolen_key_forgets_its_sequence_but_not_the_others(kiosk, sender, subscriber, tmp_path):
    thief = Sender(tmp_path, subscriber, "stolen")
    kiosk.restart(trusted_key=[sender.public, thief.public])
    older = sender.send(rigged("first"))
    sender.send(rigged("second"))
    kiosk.wait(name="second")
    thief.send(rigged("theirs"), sequence=2**53 - 1)
    kiosk.wait(name="theirs")
    sender.retain(GROUP, older)
    kiosk.restart(trusted_key=[sender.public])
    assert kiosk.wait_ignored().reason == "replayed"
    sender.send(NEW)
    kiosk.wait(name="new", group_sequence=3)


@pytest.mark.parametrize(
    ("setting", "name", "cause"),
    [
        ("model", "missing.onnx", "No such file"),
        ("model", "operator.pub", "not an ONNX model"),
        ("trusted_key", "missing.pub", "No such file"),
        ("trusted_key", "old.onnx", "not an Ed25519 public key"),
        ("trusted_key", "operator.key", "this is a private key"),
    ],
)
def test_bad_file_is_a_settings_error(tmp_path, broker, sender, old_model, setting, name, cause):
    with pytest.raises(SettingsError, match=f"{name}: {cause}"):
        LightKiosk(tmp_path, broker, **{setting: tmp_path / name}).start()


def test_key_saved_by_a_windows_editor_is_read(kiosk, sender):
    sender.public.write_bytes(b"\xef\xbb\xbf" + sender.public.read_bytes().replace(b"\n", b"\r\n"))
    kiosk.restart()
    sender.send(NEW)
    kiosk.wait(name="new")
