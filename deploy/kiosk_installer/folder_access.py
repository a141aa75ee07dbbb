"""Lets the agent's user delete images in a folder that other software owns.

A POSIX ACL entry grants that to this one user, and leaves the owner and the group as they are. It is written
as the kernel's extended attribute, because a minimal Debian has no `setfacl`.
"""

import contextlib
import os
import stat
import struct
from functools import partial
from pathlib import Path

from kiosk_installer.changes import Changes
from kiosk_installer.host import InstallError

ACCESS, DEFAULT = "system.posix_acl_access", "system.posix_acl_default"
HEADER, ENTRY = struct.pack("<I", 2), struct.Struct("<HHI")  # the version; a tag, its rights and an id
OWNER, GROUP, MASK, OTHERS = ((tag, 0xFFFFFFFF) for tag in (0x01, 0x04, 0x10, 0x20))
NAMED_USER, NAMED_GROUP = 0x02, 0x08
ALL_RIGHTS = 0o7

Acl = dict[tuple[int, int], int]  # rights, by tag and id


def allow_deleting(folder: Path, user_id: int, changes: Changes) -> None:
    """In `folder`, in the folders below it, and in those that are made there later."""
    if folder.is_dir() and folder.stat().st_mode & stat.S_ISVTX and folder.stat().st_uid != user_id:
        raise InstallError(f"{folder}: its sticky bit forbids delete_after; clear it with `chmod -t`")
    for path, _, _ in os.walk(folder):
        # Where a file system has no ACLs, its mount options decide, and the check as the service tells.
        with contextlib.suppress(OSError):
            _grant(Path(path), user_id, changes)


def _grant(folder: Path, user_id: int, changes: Changes) -> None:
    mode = folder.stat().st_mode
    from_mode = {OWNER: mode >> 6 & 7, GROUP: mode >> 3 & 7, OTHERS: mode & 7}
    # A default ACL overrides the writer's umask, and must not open new eye images to everyone.
    for name, unless_set in ((ACCESS, from_mode), (DEFAULT, from_mode | {OTHERS: 0})):
        old = _read(folder, name)
        if (new := _with_user(old or unless_set, user_id)) != old:
            _write(folder, name, new)
            # Writing an ACL that the mode can express removes it, and so does writing an empty one.
            changes.on_undo(partial(_write, folder, name, old or (from_mode if name == ACCESS else {})))


def _with_user(acl: Acl, user_id: int) -> Acl:
    """The mask has to open fully, so the entries that it limited are limited themselves."""
    mask, limited = acl.get(MASK, ALL_RIGHTS), (NAMED_USER, GROUP[0], NAMED_GROUP)
    effective = {key: rights & mask if key[0] in limited else rights for key, rights in acl.items()}
    return effective | {(NAMED_USER, user_id): ALL_RIGHTS, MASK: ALL_RIGHTS}


def _read(folder: Path, name: str) -> Acl:
    if name not in os.listxattr(folder, follow_symlinks=False):
        return {}
    entries = ENTRY.iter_unpack(os.getxattr(folder, name, follow_symlinks=False)[len(HEADER) :])
    return {(tag, id_): rights for tag, rights, id_ in entries}


def _write(folder: Path, name: str, acl: Acl) -> None:
    entries = b"".join(ENTRY.pack(tag, rights, id_) for (tag, id_), rights in sorted(acl.items()))
    os.setxattr(folder, name, HEADER + entries, follow_symlinks=False)
