"""How often `locate` accepts a frame that no model should see, and how often it refuses a good one."""

from collections import Counter
from dataclasses import replace

import cv2
import numpy as np
from sklearn.datasets import load_sample_images

from irisedge import locate, read_image
from irisedge.core.geometry import Circle
from irisedge.simulator import draw_eye, random_person
from irisedge_training.localizer.clutter import clutter_scene
from irisedge_training.localizer.lookalikes import lookalike_scene
from irisedge_training.localizer.photographed import is_held_out
from real_images import DATA, has_real

# Model-labelled: the frames in which the lids have met, or leave only a slit.
BLINKS = {
    "eyeloop_blinks": [*range(19, 32), *range(134, 145), *range(207, 213)],
    "meye_focus": [46, 47, 72, 73, 108, 109, 314, 315, 408, 409, 482, 483, 600, 601, 794, 795],
}
EACH = 300


def blinks():
    for name, closed in BLINKS.items():
        video = cv2.VideoCapture(str(DATA / "videos" / f"{name}.mp4"))
        for index in range(max(closed) + 1):
            _, frame = video.read()
            if index in closed:
                yield frame


def no_pupil(held_out):
    paths = sorted((DATA / "mrgaze/no-pupil").iterdir())
    return (read_image(path) for path in paths if is_held_out(path.name.split("_")[0]) == held_out)


def drawn(rng, closed, radius=55, gain=1.0, glasses=False):
    for _ in range(EACH):
        person = replace(random_person(rng), glasses=glasses)
        iris = Circle(rng.uniform(130, 190), rng.uniform(100, 140), radius)
        openness = max(0, rng.uniform(-0.1, 0.1)) if closed else 1
        frame, _ = draw_eye(person, rng, size=(320, 240), iris=iris, openness=openness)
        yield np.clip(frame * gain + rng.normal(0, 1, frame.shape), 0, 255).astype(np.uint8)


def photographs(rng):
    """Pieces of scikit-learn's two sample pictures, a temple and a flower, at many sizes."""
    pictures = load_sample_images().images
    for index in range(EACH):
        height = int(rng.uniform(60, 420))
        top, left = rng.integers(427 - height), rng.integers(640 - height * 4 // 3)
        yield cv2.resize(
            pictures[index % 2][top : top + height, left : left + height * 4 // 3, index % 3], (640, 480)
        )


def noise(rng):
    for _ in range(EACH):
        grain = rng.normal(
            rng.uniform(0, 255), rng.uniform(0, 60), (rng.integers(3, 240), 1 + rng.integers(3, 320))
        )
        yield np.clip(cv2.resize(grain, (320, 240), interpolation=cv2.INTER_CUBIC), 0, 255).astype(np.uint8)


def main():
    cv2.setNumThreads(1)
    rng = np.random.default_rng(7)
    kinds = {"plain": {}, "dim": {"gain": 0.15}, "radius 16": {"radius": 16}, "glasses": {"glasses": True}}
    real = {}
    if has_real("videos", "mrgaze", otherwise="real closed eyes are left out"):
        real = {
            "videos' blinks": blinks(),
            "no-pupil, trained on": no_pupil(held_out=False),
            "no-pupil, unseen subjects": no_pupil(held_out=True),
        }
    cases = {
        **real,
        **{f"drawn closed, {name}": drawn(rng, True, **kind) for name, kind in kinds.items()},
        "photographs": photographs(rng),
        "noise of any grain": noise(rng),
        "discs, rings and clutter": (clutter_scene(rng).image for _ in range(EACH)),
        "lenses, moons and cartoons": (lookalike_scene(rng).image for _ in range(EACH)),
        **{f"drawn open, {name}": drawn(rng, False, **kind) for name, kind in kinds.items()},
    }
    print(f"{'Frames':<28}{'Count':>6}{'Accepted':>9}  Refused as")
    for name, frames in cases.items():
        reasons = Counter(locate(frame).reason for frame in frames)
        count, accepted = reasons.total(), reasons.pop(None, 0)
        print(
            f"{name:<28}{count:>6}{accepted:>9} ", ", ".join(f"{why} {n}" for why, n in reasons.most_common())
        )


if __name__ == "__main__":
    main()
