"""What `locate` makes of real eyes that are turned, squeezed, or behind glare or flicker.

Only subjects that the localizer was not trained on are used.
"""

import math
from collections import Counter

import cv2
import numpy as np

from irisedge import locate, read_image
from irisedge.core.geometry import distance
from irisedge.core.terms import Reason
from irisedge.model.gates import QualityLimits
from irisedge_training.localizer.photographed import ROLL_ERRORS, is_held_out, read_rows
from real_images import DATA, require_real

SETS = ("iris-cameras", "itmo", "mrgaze", "canada", "london", "portraits")
# As a model that was trained on small portraits has them.
LIMITS = QualityLimits(min_iris_radius=5, min_sharpness=0.15)
TILT = 20


def unseen_frames(name):
    rows = read_rows(DATA / name / "manifest.csv")
    unseen = [row for row in rows if name not in ROLL_ERRORS or is_held_out(row["subject"])]
    return [read_image(DATA / name / row["path"]) for row in unseen]


def tilted(frame, degrees):
    """Clockwise, about the middle."""
    matrix = cv2.getRotationMatrix2D((frame.shape[1] / 2, frame.shape[0] / 2), -degrees, 1)
    return cv2.warpAffine(frame, matrix, frame.shape[::-1], None, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE)


def with_glare(frame, iris, rng):
    """A burnt-out spot, of 0.3 to 0.7 iris radii, over the pupil's edge."""
    heading, radius = rng.uniform(0, math.tau), rng.uniform(0.3, 0.7) * iris.r
    y, x = np.indices(frame.shape, np.float32)
    reach = np.hypot(
        x - iris.x - 0.45 * iris.r * math.cos(heading), y - iris.y - 0.45 * iris.r * math.sin(heading)
    )
    spot = 350 / (1 + (reach / radius) ** 8) + 30 / (1 + (reach / radius) ** 2)
    return np.clip(frame + spot, 0, 255).astype(np.uint8)


def with_flicker(frame, iris, rng):
    """Bands of 30%, from 3 pixels to half an iris radius apart."""
    gain = 1 + 0.3 * np.sin(np.arange(len(frame)) * math.tau / rng.uniform(3, max(4, iris.r / 2)))
    return np.clip(frame * gain[:, None], 0, 255).astype(np.uint8)


def is_misplaced(location, iris):
    """Accepted, with an iris that is over 10% of its radius from the undisturbed one."""
    found = location.iris
    return not location.reason and max(distance(found, iris), abs(found.r - iris.r)) > 0.1 * iris.r


def outcomes(frame, rng):
    """Whether each thing happens to one frame, and the error in the measured tilt."""
    upright, sign = locate(frame, LIMITS), int(rng.choice([-1, 1]))
    happened = {
        "upright: accepted": not upright.reason,
        "upright: rotated or unfamiliar": upright.reason in (Reason.ROTATED, Reason.UNFAMILIAR),
    }
    if not (iris := upright.iris):
        return happened, math.nan
    leaning, glared = locate(tilted(frame, sign * TILT), LIMITS), locate(with_glare(frame, iris, rng), LIMITS)
    views = {
        "tilted by 50": tilted(frame, sign * 50),
        "on its side": np.rot90(frame, sign),
        "upside down": np.rot90(frame, 2),
        "70% as wide": cv2.resize(frame, None, fx=0.7, fy=1, interpolation=cv2.INTER_AREA),
        "70% as high": cv2.resize(frame, None, fx=1, fy=0.7, interpolation=cv2.INTER_AREA),
    }
    happened[f"tilted by {TILT}: accepted"] = not leaning.reason
    happened |= {f"{name}: accepted": not locate(view, LIMITS).reason for name, view in views.items()}
    happened["glare: accepted"] = not glared.reason
    happened["glare: accepted, misplaced"] = is_misplaced(glared, iris)
    happened["flicker: no eye found"] = not locate(with_flicker(frame, iris, rng), LIMITS).iris
    return happened, abs(
        leaning.quality.roll - upright.quality.roll - sign * TILT
    ) if leaning.iris else math.nan


def main():
    require_real(*SETS)
    cv2.setNumThreads(1)
    columns = []
    for name in SETS:
        rng = np.random.default_rng(0)
        results, errors = zip(*(outcomes(frame, rng) for frame in unseen_frames(name)), strict=True)
        tried = Counter(row for result in results for row in result)
        shares = {row: 100 * sum(result.get(row, 0) for result in results) / tried[row] for row in tried}
        columns.append(
            {"images": len(results), **shares, "median error of tilt, degrees": np.nanmedian(errors)}
        )
    print(f"{'Percent':<32}", *(f"{name:>13}" for name in SETS))
    for row in columns[0]:
        print(f"{row:<32}", *(f"{column[row]:>13.1f}" for column in columns))


if __name__ == "__main__":
    main()
