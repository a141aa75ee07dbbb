"""Mosquitto's password and ACL files, edited one account at a time.

Each account has its own rules. Mosquitto's patterns would be shorter, but they apply to every account, and
so would let a subscriber pose as a kiosk of the same name.
"""

import base64
import contextlib
import fcntl
import hashlib
import os
import re
import secrets
from collections.abc import Iterator
from pathlib import Path
from string import Template

from irisedge.core.errors import IrisEdgeError
from irisedge.core.files import read_limited, write_atomically
from irisedge.core.limits import MEGABYTE

ROLES = Path(__file__).with_name("acl")
FILE_BYTES = 64 * MEGABYTE
# Mosquitto's own figure. The passwords are random, so more rounds would only slow a fleet's reconnection.
ROUNDS = 101


def rules(role: str, name: str, prefix: str, kiosk: str | None) -> str:
    return Template((ROLES / f"{role}.acl").read_text()).substitute(name=name, prefix=prefix, kiosk=kiosk)


def issue(folder: Path, name: str, acl: str, password_file: Path) -> None:
    """Issuing again changes the password. It never changes the role, which a slip of the name could do."""
    with _locked(folder):
        existing = _block(name).search(_read(folder / "acl"))
        if existing and existing[0].strip() != acl.strip():
            raise IrisEdgeError(f"{folder / 'acl'}: {name} has other rights already; revoke it first")
        password = secrets.token_urlsafe(24)
        write_atomically(password_file, f"{password}\n".encode(), 0o600)
        _replace(folder, name, f"{acl}\n", f"{name}:{_hashed(password)}\n")


def revoke(folder: Path, name: str) -> None:
    with _locked(folder):
        if not _entry(name).search(_read(folder / "passwords")):
            raise IrisEdgeError(f"{folder / 'passwords'}: has no account named {name}")
        _replace(folder, name, "", "")


def _block(name: str) -> re.Pattern[str]:
    return re.compile(rf"^(#.*\n)?user {re.escape(name)}\n(topic .*\n)*\n?", re.MULTILINE)


def _entry(name: str) -> re.Pattern[str]:
    return re.compile(rf"^{re.escape(name)}:.*\n", re.MULTILINE)


def _replace(folder: Path, name: str, acl: str, entry: str) -> None:
    owner = folder.stat()
    for path, old, new in ((folder / "acl", _block(name), acl), (folder / "passwords", _entry(name), entry)):
        write_atomically(path, (old.sub("", _read(path)) + new).encode(errors="surrogateescape"), 0o600)
        if os.geteuid() == 0:  # Mosquitto reloads them as its own user, who owns the folder
            os.chown(path, owner.st_uid, owner.st_gid)


def _read(path: Path) -> str:
    text = read_limited(path, FILE_BYTES).decode(errors="surrogateescape") if path.exists() else ""
    return "".join(f"{line.strip()}\n" for line in text.splitlines())


def _hashed(password: str) -> str:
    salt = secrets.token_bytes(12)
    hashed = hashlib.pbkdf2_hmac("sha512", password.encode(), salt, ROUNDS)
    return f"$7${ROUNDS}${base64.b64encode(salt).decode()}${base64.b64encode(hashed).decode()}"


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    handle = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(handle, fcntl.LOCK_EX)
        yield
    finally:
        os.close(handle)
