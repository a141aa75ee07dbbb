"""The full fault run: `faults.py [SEED]`. Exits 1 if a visit is lost, doubled or out of order."""

from real_parts import scratch  # isort: skip

import itertools
import sys

from support.faults import FAULTS, fault_run

VISITS, ROUNDS = 2500, 2 * len(FAULTS)

if __name__ == "__main__":
    first_seed, failed = int(sys.argv[1]) if sys.argv[1:] else 0, False
    print(f"Each run: {VISITS:,} visits, and {ROUNDS // len(FAULTS)} each of: {', '.join(FAULTS)}")
    runs = itertools.product(("5", "3.1.1"), (True, False))
    for seed, (version, delete_after) in enumerate(runs, 4 * first_seed):
        with scratch() as folder:
            outcome = fault_run(folder, VISITS, ROUNDS, seed, version, delete_after)
        print(
            f"MQTT {version}, images {'deleted' if delete_after else 'kept'}. Lost: {len(outcome.lost)}. "
            f"Under two ids: {len(outcome.under_two_ids)}. Repeats under the same id: {outcome.repeats}. "
            f"In order: {outcome.in_order}.",
            flush=True,
        )
        failed |= bool(outcome.lost or outcome.under_two_ids or not outcome.in_order)
    sys.exit(failed)
