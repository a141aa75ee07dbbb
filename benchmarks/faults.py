"""The full fault run. Exits 1 if a visit is lost, doubled or out of order."""

from real_parts import scratch  # isort: skip

import sys

from support.faults import fault_run

VISITS, FAULTS = 10_000, 60

if __name__ == "__main__":
    with scratch() as folder:
        outcome = fault_run(folder, VISITS, FAULTS, seed=int(sys.argv[1]) if sys.argv[1:] else 0)
    print(f"{VISITS:,} visits, with {dict(outcome.faults)}")
    print(f"Lost: {len(outcome.lost)}. Under two ids: {len(outcome.under_two_ids)}.")
    print(f"Repeats under the same id: {outcome.repeats}. In order: {outcome.in_order}.")
    sys.exit(bool(outcome.lost or outcome.under_two_ids or not outcome.in_order))
