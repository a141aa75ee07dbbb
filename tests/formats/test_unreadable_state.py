"""Stored state that cannot be looked at must not pass for none, which would then be written over."""

import pytest

from irisedge.updates.store import Store
from irisedge_deploy.broker.accounts import Accounts
from irisedge_deploy.signer import Signer, generate_key


def open_signer(folder):
    return Signer(generate_key(folder / "release")[0], print)


@pytest.mark.parametrize(
    ("name", "opened"), [("record.json", Store), ("passwords", Accounts), ("release.sequence", open_signer)]
)
def test_it_is_an_error_that_names_the_file(tmp_path, name, opened):
    (tmp_path / name).symlink_to(name)  # unlike a permission, a loop stops root too
    with pytest.raises(OSError, match=name):
        opened(tmp_path)
