"""Properties of the pure parts."""

import json

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from hypothesis import given
from hypothesis import strategies as st

from irisedge.core.limits import MESSAGE_BYTES, MODEL_BYTES, MODEL_CHUNK_BYTES
from irisedge.updates import messages
from irisedge.updates.desired import DesiredState
from irisedge.updates.keys import keyring
from irisedge.updates.messages import Deployment, Release, UpdateError, Wave, digest, split_chunks
from irisedge.updates.record import InstalledModel, UpdateRecord
from irisedge.updates.signing import sign, verify
from support.fleet import GROUP, TOPICS

KEY = Ed25519PrivateKey.from_private_bytes(bytes(32))
KEYS = keyring([KEY.public_key()])

sequences = st.integers(1, messages.MAX_SEQUENCE)
releases = st.builds(Release.of, st.binary(min_size=1, max_size=8), sequences)
deployments = st.builds(
    Deployment,
    topic=st.just(GROUP),
    sequence=sequences,
    model=st.none() | releases,
    wave=st.none() | st.builds(Wave, ranks_below=st.integers(0, messages.RANKS)),
    earlier=st.lists(st.none() | releases, max_size=2),
)
any_json = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=5,
)


def signed(deployment):
    return sign(deployment, KEY).encode()


@given(deployments)
def test_what_is_signed_verifies_as_itself(deployment):
    assert verify(signed(deployment), GROUP, KEYS).deployment == deployment


@given(deployments, st.data())
def test_changed_byte_never_gives_another_deployment(deployment, data):
    payload = bytearray(signed(deployment))
    payload[data.draw(st.integers(0, len(payload) - 1))] ^= data.draw(st.integers(1, 255))
    after = DesiredState(KEYS).after(GROUP, bytes(payload))
    assert after.ignored or after.verified[GROUP].deployment == deployment


@given(
    deployments,
    st.binary(min_size=1) | any_json,
    st.sampled_from(["schema", "deployment", "key", "signature"]),
)
def test_junk_changes_nothing(deployment, junk, field):
    before = DesiredState(KEYS).after(GROUP, signed(deployment))
    if not isinstance(junk, bytes):
        junk = json.dumps({**json.loads(signed(deployment)), field: junk}).encode()
    after = before.after(GROUP, junk)
    assert (after.accepted, after.verified) == (before.accepted, before.verified)


@given(st.lists(deployments, min_size=1, max_size=4, unique_by=lambda one: one.sequence), st.data())
def test_highest_sequence_wins_in_any_order_and_across_restarts(sent, data):
    desired = DesiredState(KEYS)
    for deployment in data.draw(st.permutations(sent * 2)):
        on_disk = UpdateRecord(accepted=desired.after(GROUP, signed(deployment)).accepted).encode()
        desired = DesiredState.restore(KEYS, UpdateRecord.model_validate_json(on_disk).accepted)
    assert desired.verified[GROUP].deployment == max(sent, key=lambda one: one.sequence)


@given(st.integers(1, 3) | st.just(MODEL_CHUNK_BYTES), st.integers(0, 2))
def test_chunks_are_bounded_and_make_up_the_model(tail, whole):
    model = bytes(whole * MODEL_CHUNK_BYTES + tail)
    chunks = split_chunks(model)
    assert b"".join(chunks) == model
    parts = [split_chunks(chunk, messages.PART_BYTES) for chunk in chunks]
    assert [len(TOPICS.chunk_parts("id", number, len(model))) for number in range(whole + 1)] == list(
        map(len, parts)
    )
    assert max(len(part) for chunk in parts for part in chunk) < 60_000
    assert len(Release.of(model, 1).chunks) == whole + 1


@given(st.lists(st.booleans(), min_size=1, max_size=8))
def test_last_proven_model_is_never_pruned(proofs):
    record, models = (
        UpdateRecord(),
        [InstalledModel(id=digest(bytes(n)), push=n, proven=ok) for n, ok in enumerate(proofs)],
    )
    for model in models:
        record = record.activating(model)
    assert record.active == models[-1]
    assert len(record.models) <= 3
    assert set([model for model in models if model.proven][-1:]) <= set(record.models)


def test_largest_deployment_fits_in_a_message():
    model, last = "f" * 64, messages.MAX_SEQUENCE
    release = Release(id=model, size=MODEL_BYTES, chunks=[model] * messages.MAX_CHUNKS, push=last)
    largest = Deployment(
        topic="x" * 500,
        sequence=last,
        model=release,
        wave=Wave(canaries=["k" * 64] * messages.MAX_CANARIES, ranks_below=messages.RANKS),
        earlier=[release] * messages.MAX_EARLIER,
        withdrawn=[model] * messages.MAX_WITHDRAWN,
    )
    assert len(signed(largest)) <= MESSAGE_BYTES


@pytest.mark.parametrize(
    ("payload", "reason"),
    [
        (b"[" * 10_000_000, "oversize"),  # and not "malformed": it is never parsed
        (b"[" * MESSAGE_BYTES, "malformed"),
        (b'{"schema": 2}', "newer_format"),
        (
            signed(Deployment(topic=GROUP, sequence=1, model=None).model_copy(update={"version": 2})),
            "newer_format",
        ),
        (signed(Deployment(topic="staging/fleet/groups/default", sequence=1, model=None)), "wrong_target"),
    ],
    ids=["oversize", "nested", "newer envelope", "newer deployment", "another prefix"],
)
def test_refusal_names_its_reason(payload, reason):
    with pytest.raises(UpdateError, match=f"^{reason}: "):
        verify(payload, GROUP, KEYS)
