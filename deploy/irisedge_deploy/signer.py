"""An operator's private key, and the highest sequence number that it has signed."""

from collections.abc import Callable
from pathlib import Path

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    PublicFormat,
    load_pem_private_key,
)

from irisedge.core.errors import IrisEdgeError, describe
from irisedge.core.files import is_present, read_limited, write_atomically
from irisedge.core.limits import CONFIG_BYTES
from irisedge.delivery.messages import Versioned
from irisedge.updates.messages import Deployment, SequenceNumber, UpdateError
from irisedge.updates.signing import parse, sign


class SequenceFile(Versioned):
    sequence: SequenceNumber


def generate_key(name: Path) -> tuple[Path, Path]:
    """Write NAME.key and NAME.pub, and return their paths."""
    private, public = Path(f"{name}.key"), Path(f"{name}.pub")
    for path in filter(Path.exists, (private, public)):
        raise IrisEdgeError(f"{path}: exists already, and kiosks may trust it; choose another name")
    key = Ed25519PrivateKey.generate()
    private.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(private, key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()), 0o600)
    write_atomically(public, key.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo))
    return private, public


class Signer:
    """Signs deployments, and saves the last sequence number beside the key in case the broker is wiped."""

    def __init__(self, path: Path, report: Callable[[str], None]) -> None:
        self.key, self.report = _read_private_key(path), report
        self._counter = path.with_suffix(".sequence")
        self.highest = _read_counter(self._counter)
        self._can_count = True

    def sign(self, deployment: Deployment) -> bytes:
        self.highest = max(self.highest, deployment.sequence)
        if self._can_count:
            try:
                write_atomically(self._counter, SequenceFile(sequence=self.highest).encode())
            except OSError as error:  # a key on a read-only mount still signs
                self._can_count = False
                self.report(f"{describe(error)}; only the broker and kiosks will know the sequence number")
        return sign(deployment, self.key).encode()


def _read_private_key(path: Path) -> Ed25519PrivateKey:
    try:
        key = load_pem_private_key(read_limited(path, CONFIG_BYTES), password=None)
    except ValueError, TypeError, UnsupportedAlgorithm:
        key = None
    if not isinstance(key, Ed25519PrivateKey):
        raise IrisEdgeError(
            f"{path}: not an unencrypted Ed25519 private key, like `fleet keygen`'s .key file"
        )
    return key


def _read_counter(path: Path) -> int:
    try:
        return parse(SequenceFile, read_limited(path, CONFIG_BYTES)).sequence if is_present(path) else 0
    except UpdateError as error:
        raise IrisEdgeError(f"{path}: {error.fault.detail}") from None
