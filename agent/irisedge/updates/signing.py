"""Signing and verifying desired state. Pure: no clock, no file and no broker.

A deployment is parsed only after its signature has been verified.
"""

from typing import TYPE_CHECKING, NamedTuple

from pydantic import ValidationError

from irisedge.core.errors import describe_invalid
from irisedge.core.limits import MESSAGE_BYTES
from irisedge.delivery.messages import Versioned
from irisedge.updates.keys import Keyring, key_id
from irisedge.updates.messages import Cause, Deployment, SignedDeployment, UpdateError

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

# So that nothing else that the same key has signed can pass for a deployment.
CONTEXT = b"irisedge deployment\n"


class VerifiedDeployment(NamedTuple):
    deployment: Deployment
    signed: SignedDeployment


def sign(deployment: Deployment, key: Ed25519PrivateKey) -> SignedDeployment:
    text = deployment.encode()
    return SignedDeployment(
        deployment=text.decode(), key=key_id(key.public_key()), signature=key.sign(CONTEXT + text).hex()
    )


def verify(payload: bytes, topic: str, keys: Keyring) -> VerifiedDeployment:
    """Raises `UpdateError` unless a trusted key signed `payload` for this very topic."""
    signed = parse(SignedDeployment, payload)
    if signed.key not in keys:
        trusted = ", ".join(keys) or "no key"
        raise UpdateError(Cause.UNTRUSTED_KEY, f"signed with key {signed.key}; trusted: {trusted}")
    from cryptography.exceptions import InvalidSignature

    text = signed.deployment.encode()
    try:
        keys[signed.key].verify(bytes.fromhex(signed.signature), CONTEXT + text)
    except InvalidSignature:
        raise UpdateError(Cause.BAD_SIGNATURE, f"key {signed.key} did not sign this") from None
    deployment = parse(Deployment, text)
    if deployment.topic != topic:
        raise UpdateError(Cause.WRONG_TARGET, f"signed for {deployment.topic}")
    return VerifiedDeployment(deployment, signed)


def parse[Document: Versioned](kind: type[Document], payload: bytes, limit: int = MESSAGE_BYTES) -> Document:
    if len(payload) > limit:
        raise UpdateError(Cause.OVERSIZE, f"{len(payload):,} bytes is over the limit of {limit:,}")
    try:
        return kind.model_validate_json(payload)
    except ValidationError as error:
        for fault in error.errors():
            if fault["loc"] == ("schema",) and isinstance(version := fault["input"], int) and version > 1:
                detail = f"{kind.__name__} format {version} is newer than format 1; upgrade irisedge"
                raise UpdateError(Cause.NEWER_FORMAT, detail) from None
        raise UpdateError(Cause.MALFORMED, f"not a {kind.__name__}: {describe_invalid(error)}") from None
