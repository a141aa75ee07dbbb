"""The public keys that a kiosk or an operator trusts.

`cryptography` takes 8 MB, so it is imported only once there is a key.
"""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from irisedge.core.errors import IrisEdgeError
from irisedge.core.files import read_limited
from irisedge.core.limits import CONFIG_BYTES
from irisedge.updates.messages import digest

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

Keyring = Mapping[str, "Ed25519PublicKey"]


def key_id(key: Ed25519PublicKey) -> str:
    return digest(key.public_bytes_raw())[:16]


def keyring(keys: Iterable[Ed25519PublicKey]) -> Keyring:
    return {key_id(key): key for key in keys}


def read_public_key(path: Path) -> Ed25519PublicKey:
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
    from cryptography.hazmat.primitives.serialization import load_pem_public_key

    pem = read_limited(path, CONFIG_BYTES)
    if b"PRIVATE KEY" in pem:
        raise IrisEdgeError(f"{path}: this is a private key; give its .pub file, and keep this one secret")
    try:
        key = load_pem_public_key(pem)
    except ValueError, UnsupportedAlgorithm:
        key = None
    if not isinstance(key, Ed25519PublicKey):
        raise IrisEdgeError(f"{path}: not an Ed25519 public key in PEM form, as `fleet keygen` writes")
    return key
