import importlib
import os
import struct

import pytest

from support.data import ROOT

AGENT = 54321


@pytest.fixture
def allow(monkeypatch):
    """Grants the right to delete in a folder, and returns the changes."""
    monkeypatch.syspath_prepend(ROOT / "deploy")

    def run(folder):
        changes = importlib.import_module("kiosk_installer.changes").Changes()
        importlib.import_module("kiosk_installer.folder_access").allow_deleting(folder, AGENT, changes)
        return changes

    return run


def has_all_rights(folder):
    return struct.pack("<HHI", 2, 7, AGENT) in os.getxattr(folder, "system.posix_acl_access")


def test_the_right_reaches_later_folders_and_opens_nothing_to_others(tmp_path, allow):
    (captures := tmp_path / "captures").mkdir(0o755)
    (captures / "old").mkdir()
    (tmp_path / "elsewhere").mkdir()
    (captures / "link").symlink_to(tmp_path / "elsewhere")
    assert allow(captures)
    (captures / "new").mkdir()
    (captures / "eye.png").touch()
    assert all(has_all_rights(captures / name) for name in ("", "old", "new"))
    assert (captures / "eye.png").stat().st_mode & 0o007 == 0
    assert not os.listxattr(tmp_path / "elsewhere")
    assert not allow(captures)


def test_undoing_leaves_the_folder_as_it_was(tmp_path, allow):
    tmp_path.chmod(0o2750)
    allow(tmp_path).undo()
    assert (os.listxattr(tmp_path), tmp_path.stat().st_mode & 0o7777) == ([], 0o2750)


def test_a_sticky_folder_is_refused(tmp_path, allow):
    tmp_path.chmod(0o1777)
    with pytest.raises(Exception, match="sticky bit"):
        allow(tmp_path)
