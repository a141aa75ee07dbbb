from support.faults import FAULTS, fault_run


def test_a_short_fault_run_loses_nothing_and_doubles_nothing(tmp_path):
    outcome = fault_run(tmp_path, visits=600, faults=len(FAULTS), seed=1)
    assert not outcome.lost
    assert not outcome.under_two_ids
    assert outcome.in_order
