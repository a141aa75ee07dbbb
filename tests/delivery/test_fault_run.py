import pytest

from support.faults import FAULTS, fault_run


@pytest.mark.parametrize(("version", "delete_after"), [("5", False), ("3.1.1", True)])
def test_a_short_fault_run_loses_nothing_and_doubles_nothing(tmp_path, version, delete_after):
    outcome = fault_run(tmp_path, 40 * len(FAULTS), len(FAULTS), 1, version, delete_after)
    assert not outcome.lost
    assert not outcome.under_two_ids
    assert outcome.in_order
