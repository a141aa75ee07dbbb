"""Mosquitto's password and ACL files.

Each account has its own rules. Mosquitto's patterns would be shorter, but they apply to every account, and
so would let a subscriber pose as a kiosk of the same name.
"""

import base64
import contextlib
import functools
import hashlib
import os
import re
import secrets
from collections.abc import Iterator
from pathlib import Path
from string import Template

from irisedge.core.errors import IrisEdgeError
from irisedge.core.files import is_present, lock_folder, read_limited, write_atomically
from irisedge.core.limits import MEGABYTE

ROLES = Path(__file__).with_name("acl")
FILE_BYTES = 64 * MEGABYTE
# Mosquitto's own figure. The passwords are random, so more rounds would only slow a fleet's reconnection.
ROUNDS = 101
ACL_BLOCK = re.compile(r"^(?:#.*\n)?user (?P<name>.+)\n(?:topic .*\n)*\n?", re.MULTILINE)
PASSWORD_LINE = re.compile(r"^(?P<name>[^:#\n]+):.*\n", re.MULTILINE)


class AccountFile:
    """A file with an entry for each account. Whatever else it holds is kept as it is."""

    def __init__(self, path: Path, entry: re.Pattern[str]) -> None:
        raw = read_limited(path, FILE_BYTES).decode(errors="surrogateescape") if is_present(path) else ""
        self.path, self._entry = path, entry
        self._text = "".join(f"{line.strip()}\n" for line in raw.splitlines())
        self._as_read = {found["name"]: found[0] for found in entry.finditer(self._text)}
        self.entries = dict(self._as_read)

    def save(self) -> None:
        if self.entries == self._as_read:
            return

        def current(found: re.Match[str]) -> str:
            entry = self.entries.get(found["name"], "")
            return found[0] if entry == self._as_read[found["name"]] else entry

        added = "".join(entry for name, entry in self.entries.items() if name not in self._as_read)
        text = self._entry.sub(current, self._text) + added
        write_atomically(self.path, text.encode(errors="surrogateescape"), 0o600)
        if os.geteuid() == 0:  # Mosquitto reloads them as its own user, who owns the folder
            owner = self.path.parent.stat()
            os.chown(self.path, owner.st_uid, owner.st_gid)


class Accounts:
    """The accounts of one broker, as `editing` gives them."""

    def __init__(self, folder: Path) -> None:
        self._acl = AccountFile(folder / "acl", ACL_BLOCK)
        self._passwords = AccountFile(folder / "passwords", PASSWORD_LINE)

    def has_password(self, name: str) -> bool:
        return name in self._passwords.entries

    def role_of(self, name: str) -> str | None:
        """None if there is no such account, or if its rules were written by hand."""
        return _role(self._acl.entries.get(name, ""))

    def grant(self, name: str, acl: str) -> None:
        """Brings an account's rules up to date. It never changes the role, which a slip of the name could."""
        existing = self._acl.entries.get(name, "")
        if existing and (_role(existing), _scope(existing)) != (_role(acl), _scope(acl)):
            raise IrisEdgeError(f"{self._acl.path}: {name} has other rights already; revoke it first")
        lines = acl.splitlines()
        own = [line for line in existing.splitlines() if line.startswith("topic ") and line not in lines]
        self._acl.entries[name] = "\n".join([*lines, *own, "", ""])

    def new_password(self, name: str) -> str:
        password = secrets.token_urlsafe(24)
        self._passwords.entries[name] = f"{name}:{_hashed(password, secrets.token_bytes(12))}\n"
        return password

    def accepts(self, name: str, password: str) -> bool:
        """Whether this is the password that was last issued to the account."""
        stored = self._passwords.entries.get(name, "").strip().partition(":")[2]
        try:
            return stored == _hashed(password, base64.b64decode(stored.split("$")[3]))
        except IndexError, ValueError:
            return False

    def remove(self, name: str) -> None:
        for file in (self._acl, self._passwords):
            file.entries.pop(name, None)

    def save(self) -> None:
        self._acl.save()
        self._passwords.save()


@contextlib.contextmanager
def editing(folder: Path) -> Iterator[Accounts]:
    """Locks the broker's files, and saves the changes unless the block raises."""
    with lock_folder(folder):
        accounts = Accounts(folder)
        yield accounts
        accounts.save()


def rules(role: str, name: str, prefix: str, kiosk: str | None) -> str:
    """The ACL of one account. `kiosk` is the one that a controller runs."""
    return _template(role).substitute(name=name, prefix=prefix, kiosk=kiosk)


def issue(folder: Path, name: str, acl: str, password_file: Path) -> None:
    """Makes an account, or gives it a new password."""
    with editing(folder) as accounts:
        accounts.grant(name, acl)
        write_atomically(password_file, f"{accounts.new_password(name)}\n".encode(), 0o600)


@functools.cache
def _template(role: str) -> Template:
    return Template((ROLES / f"{role}.acl").read_text())


def _role(acl: str) -> str | None:
    found = re.match(r"# An? (\w+):", acl)
    return found[1] if found else None


def _scope(acl: str) -> str | None:
    """The prefix, and the kiosks, that the rules are about."""
    found = re.search(r"^topic \w+ (\S+?/kiosks/[^/\s]+)", acl, re.MULTILINE)
    return found[1].replace("+", "#") if found else None


def _hashed(password: str, salt: bytes) -> str:
    hashed = hashlib.pbkdf2_hmac("sha512", password.encode(), salt, ROUNDS)
    return f"$7${ROUNDS}${base64.b64encode(salt).decode()}${base64.b64encode(hashed).decode()}"
