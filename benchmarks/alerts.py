"""How soon each alert fires, and how often a healthy kiosk raises one. Visits are drawn from real images."""

import statistics

import cv2
import numpy as np

from irisedge import Predictor, read_image
from irisedge.service.alerts import AlertMonitor, Conditions
from irisedge.service.history import History
from irisedge.service.recent import VisitWindow
from irisedge.sources.images import image_files
from irisedge.sources.manifest import read_manifest
from irisedge.visits.processor import VisitProcessor
from real_images import DATA, require_real

TRIALS, HEALTHY_VISITS, PAST_VISITS, GIVE_UP_VISITS = 100, 100_000, 300, 200
HOUR_VISITS = 100
FAULTS = {
    "camera on its side": ("camera_turned", lambda frame: np.rot90(frame).copy()),
    "camera upside down": ("camera_turned", lambda frame: np.rot90(frame, 2).copy()),
    "picture squeezed to 70%": ("unfamiliar_views", lambda frame: cv2.resize(frame, None, fx=0.7, fy=1)),
    "smeared lens": ("mostly_undetermined", lambda frame: cv2.GaussianBlur(frame, (0, 0), 4)),
}
rng = np.random.default_rng(0)


def results_of(frames):
    processor = VisitProcessor(0.45, [Predictor.load("starter")])
    return [processor.process_stills([frame])[0] for frame in frames]


def alerts_after_each(visits, judge_every=1):
    window = VisitWindow(History(), lambda _: None, judge_every)
    monitor = AlertMonitor(window)
    for result in visits:
        window.add(result)
        yield {alert.kind for alert in monitor.check(Conditions(1))}


def draw(results, count):
    return [results[number] for number in rng.integers(len(results), size=count)]


def delay(healthy, faulty, kind, judge_every):
    alerts = alerts_after_each(draw(healthy, PAST_VISITS) + draw(faulty, GIVE_UP_VISITS), judge_every)
    fired = (number for number, kinds in enumerate(alerts, 1 - PAST_VISITS) if number > 0 and kind in kinds)
    return next(fired, float("inf"))


def false_alerts(visits):
    count, before = 0, set()
    for kinds in alerts_after_each(visits):
        count, before = count + len(kinds - before), kinds
    return 10_000 * count / len(visits)


def drifting(women, men, spread):
    """The share of women is drawn anew for each hour of visits."""
    visits = []
    for share in rng.uniform(0.5 - spread, 0.5 + spread, HEALTHY_VISITS // HOUR_VISITS):
        visits += [draw(women if rng.random() < share else men, 1)[0] for _ in range(HOUR_VISITS)]
    return visits


def main():
    require_real("london", "mrgaze")
    rows = read_manifest(DATA / "london/manifest.csv")
    frames = [read_image(row.path) for row in rows]
    healthy = results_of(frames)
    women, men = (
        [r for r, row in zip(healthy, rows, strict=True) if row.sex == s] for s in ("female", "male")
    )
    faults = {name: (kind, results_of(map(spoil, frames))) for name, (kind, spoil) in FAULTS.items()}
    faults["everyone is called male"] = ("answers_shifted", [r for r in men if r.prediction.sex == "male"])
    print(f"Visits until the alert, as the median and the worst of {TRIALS} trials; then in counts-only mode")
    for name, (kind, faulty) in faults.items():
        delays = [[delay(healthy, faulty, kind, every) for _ in range(TRIALS)] for every in (1, 10)]
        print(f"  {name:26}{kind:22}", "; ".join(f"{statistics.median(d):.0f}, {max(d):.0f}" for d in delays))
    infrared = results_of(map(read_image, image_files(DATA / "mrgaze/images")))
    print(f"False alerts in 10,000 visits, over {HEALTHY_VISITS:,}")
    for name, visits in {
        "steady mix": draw(healthy, HEALTHY_VISITS),
        "35% to 65% women, by the hour": drifting(women, men, 0.15),
        "20% to 80% women, by the hour": drifting(women, men, 0.3),
        "infrared": draw(infrared, HEALTHY_VISITS),
    }.items():
        answered = statistics.fmean(result.prediction.reason is None for result in visits)
        print(f"  {name:32}{false_alerts(visits):5.1f}   ({answered:.0%} answered)")


if __name__ == "__main__":
    main()
