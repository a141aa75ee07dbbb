"""Whether each of 500 scripted visits by real eyes is counted exactly once. It runs in real time."""

import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from real_images import DATA, require_real
from real_parts import scratch
from support.visitors import FOLDER_FAULTS, STREAM_FAULTS, over_rtsp, through_folder

KIOSKS = 5


def report(route, faults, visits):
    def one_kiosk(seed):
        with scratch() as folder:
            manifest = DATA / ("london", "canada", "portraits")[seed % 3] / "manifest.csv"
            return route(folder, manifest, visits // KIOSKS, seed)

    with ThreadPoolExecutor(KIOSKS) as pool:
        runs = list(pool.map(one_kiosk, range(KIOSKS)))
    outcomes = [
        (count, faults[number % len(faults)]) for counts, _ in runs for number, count in enumerate(counts)
    ]
    wrong = Counter(f"{count} answers after {fault!r}" for count, fault in outcomes if count != 1)
    print(f"{route.__name__}: {len(outcomes) - wrong.total()} of {len(outcomes)} counted once", dict(wrong))
    print(f"  answers for no visitor, by kiosk: {[others for _, others in runs]}", flush=True)


if __name__ == "__main__":
    require_real("london", "canada", "portraits")
    visits = int(sys.argv[1]) if sys.argv[1:] else 500
    report(through_folder, FOLDER_FAULTS, visits)
    report(over_rtsp, STREAM_FAULTS, visits)
