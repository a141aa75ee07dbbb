"""Each is refused, with its reason on the `model` topic, while the old model serves."""

import json

import pytest

from irisedge.core.limits import MESSAGE_BYTES, MODEL_BYTES, MODEL_CHUNK_BYTES
from irisedge.updates.messages import Deployment, Release, digest
from support.films import eye
from support.fleet import GROUP, TOPICS, Sender
from support.processes import wait_for
from support.rigged import rigged

NEW = rigged("new", size=600_000)


def assert_ignored(kiosk, subscriber, reason, serving="old"):
    wait_for(lambda: any(got["ignored"] for got in subscriber.messages("model")))
    report = subscriber.messages("model")[-1]
    assert [why["reason"] for why in report["ignored"]] == [reason]
    assert (report["state"], report["name"], kiosk.serving) == ("active", serving, serving)


def assert_refused(kiosk, subscriber, reason):
    report = subscriber.wait("model", state="refused")[0]
    assert (report["fault"]["reason"], report["name"], kiosk.serving) == (reason, "old", "old")
    assert kiosk.updater.models[0].predict(eye()).sex == "female"
    return report["fault"]["detail"]


def test_unsigned(kiosk, sender, subscriber):
    sender.upload(NEW)
    sender.retain(GROUP, Deployment(topic=GROUP, sequence=1, model=Release.of(NEW, 1)).encode())
    assert_ignored(kiosk, subscriber, "malformed")


def test_wrong_key(kiosk, subscriber, tmp_path):
    Sender(tmp_path, subscriber, "stranger").send(NEW)
    assert_ignored(kiosk, subscriber, "untrusted_key")


def test_kiosk_that_trusts_no_key(kiosk, sender, subscriber):
    kiosk.restart(trusted_key=[])
    sender.send(NEW)
    assert_ignored(kiosk, subscriber, "untrusted_key")


def test_state_altered_after_signing(kiosk, sender, subscriber):
    envelope = json.loads(sender.signed(NEW))
    envelope["deployment"] = envelope["deployment"].replace('"sequence":1', '"sequence":9')
    sender.retain(GROUP, envelope)
    assert_ignored(kiosk, subscriber, "bad_signature")


def test_another_devices_state(kiosk, sender, subscriber):
    sender.upload(NEW)
    sender.retain(TOPICS.device("lobby"), sender.signed(NEW, TOPICS.device("foyer")))
    assert_ignored(kiosk, subscriber, "wrong_target")


@pytest.mark.usefixtures("quick_trials")
def test_replayed_older_state_even_after_a_restart(kiosk, sender, subscriber):
    older = sender.send(rigged("first"))
    sender.send(NEW)
    kiosk.wait(name="new")
    kiosk.stop()
    sender.retain(GROUP, older)
    kiosk.start()
    assert_ignored(kiosk, subscriber, "replayed", serving="new")


def test_oversize_message(kiosk, sender, subscriber):
    sender.retain(GROUP, sender.signed(NEW) + b" " * MESSAGE_BYTES)
    assert_ignored(kiosk, subscriber, "oversize")


def test_oversize_model_before_any_download(kiosk, sender, subscriber):
    count = MODEL_BYTES // MODEL_CHUNK_BYTES + 1
    sender.retain(
        GROUP, sender.signed(Release(id="0" * 64, size=MODEL_BYTES + 1, chunks=["0" * 64] * count, push=1))
    )
    assert "over the limit of 64 MB" in assert_refused(kiosk, subscriber, "oversize")
    assert "downloading" not in {report.state for report in kiosk.reports}


@pytest.mark.usefixtures("quick_trials")
def test_altered_chunk_until_the_right_one_comes(kiosk, sender, subscriber):
    sender.upload(NEW)
    sender.retain(TOPICS.chunk_parts(digest(NEW), 1, len(NEW))[2], b"altered")
    sender.retain(GROUP, sender.signed(NEW))
    assert "chunk 1" in assert_refused(kiosk, subscriber, "wrong_hash")
    sender.upload(NEW, [1])
    kiosk.wait(state="active", name="new", fault=None)


def test_chunks_that_do_not_make_up_the_signed_hash(kiosk, sender, subscriber):
    model = rigged("small")
    sender.retain(TOPICS.chunk_parts("0" * 64, 0, len(model))[0], model)
    sender.retain(GROUP, sender.signed(Release.of(model, 1).model_copy(update={"id": "0" * 64})))
    assert_refused(kiosk, subscriber, "wrong_hash")


def test_not_onnx(kiosk, sender, subscriber):
    sender.send(b"not a model")
    assert "not an ONNX model" in assert_refused(kiosk, subscriber, "invalid_model")
    assert [path.suffix for path in kiosk.models.iterdir()] == [".json", ".json"]


def test_newer_model_format(kiosk, sender, subscriber):
    sender.send(rigged("future", format=99))
    assert "format 99 is newer" in assert_refused(kiosk, subscriber, "invalid_model")


def test_wrong_known_answers(kiosk, sender, subscriber):
    sender.send(rigged("wrong", known_answers=(-2.0,)))
    assert_refused(kiosk, subscriber, "wrong_answers")


def test_too_slow(kiosk, sender, subscriber):
    kiosk.restart(model_latency_limit_ms=1)
    sender.send(rigged("slow", "slow"))
    assert_refused(kiosk, subscriber, "too_slow")


def test_model_that_never_returns(kiosk, sender, subscriber):
    kiosk.restart(model_check_timeout_s=2)
    sender.send(rigged("endless", "endless"))
    assert_refused(kiosk, subscriber, "timed_out")


def test_model_that_takes_a_gigabyte(kiosk, sender, subscriber):
    sender.send(rigged("greedy", "greedy"))
    assert "failed to run" in assert_refused(kiosk, subscriber, "invalid_model")


@pytest.mark.usefixtures("quick_trials")
def test_rejected_model_is_tried_once_for_each_push(kiosk, sender):
    def tries():
        return sum(bool(report) and report.state == "checking" for report in kiosk.reports)

    wrong = rigged("wrong", known_answers=(-2.0,))
    sender.send(wrong)
    kiosk.wait(state="refused")
    kiosk.restart()
    sender.retain(GROUP, sender.signed(Release.of(wrong, push=1)))  # the same push's next wave
    kiosk.wait(state="refused", group_sequence=2)
    assert tries() == 1
    sender.send(wrong)
    kiosk.wait(state="refused", group_sequence=3)
    assert tries() == 2
