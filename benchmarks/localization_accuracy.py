"""How often `locate` is right on real images, plain and disturbed, and how precise it is on drawn ones."""

import math
from dataclasses import astuple

import cv2
import numpy as np

from irisedge import locate, read_image
from irisedge.core.geometry import Circle, distance
from irisedge.simulator import draw_eye, random_person
from irisedge.vision.mask import usable_mask
from irisedge_training.localizer.photographed import circle_in, is_held_out, read_rows, rescaled
from real_images import DATA, has_real

SETS = ("iris-cameras", "canada", "london", "itmo", "mrgaze")
TRAINED_ON = ("london", "mrgaze")
TOLERANCE = 0.1  # of the labelled iris radius, for each labelled circle's centre and radius


def scaled(scale):
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    return lambda image: cv2.resize(image, None, fx=scale, fy=scale, interpolation=method), 1 / scale, (0, 0)


def gamma_corrected(gamma):
    table = np.round(255 * np.linspace(0, 1, 256) ** gamma).astype(np.uint8)
    return lambda image: table[image], 1, (0, 0)


def noisy(image):
    grain = np.random.default_rng(0).normal(0, 5, image.shape)
    return np.clip(image + grain, 0, 255).round().astype(np.uint8)


# Each has its change to the image, and the scale and the shift that undo it.
DISTURBANCES = {
    "as is": (lambda image: image, 1, (0, 0)),
    "x0.8": scaled(0.8),
    "x2": scaled(2),
    "gamma 0.6": gamma_corrected(0.6),
    "gamma 1.5": gamma_corrected(1.5),
    "noise 5": (noisy, 1, (0, 0)),
    "shifted": (lambda image: np.pad(image, ((23, 0), (37, 0)), mode="edge"), 1, (-37, -23)),
}


def is_right(row, location, scale, shift):
    """Whether the circles, mapped back to the original image, match the row's or lie in its box."""
    found = {}
    for name in ("iris", "pupil"):
        if circle := getattr(location, name):
            x, y, r = astuple(rescaled(circle, scale))
            found[name] = Circle(x + shift[0], y + shift[1], r)
    if "box_x" not in row:
        labels = {name: circle for name in ("iris", "pupil") if (circle := circle_in(row, name))}
        return labels.keys() <= found.keys() and all(
            max(distance(label, found[name]), abs(label.r - found[name].r)) <= TOLERANCE * labels["iris"].r
            for name, label in labels.items()
        )
    x, y, width, height = (float(row[f"box_{part}"]) for part in "xywh")
    return bool(found) and x <= found["iris"].x <= x + width and y <= found["iris"].y <= y + height


def edge_step(image, circle):
    """Daugman's measure: how much brighter it is just outside the circle's sides than just inside."""
    angles = np.radians([*range(-20, 50), *range(130, 200)])
    radii = circle.r * np.array([[0.94], [1.06]])
    x, y = (
        np.float32(centre + radii * axis(angles)) for centre, axis in ((circle.x, np.cos), (circle.y, np.sin))
    )
    inside, outside = cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE).mean(axis=1)
    return outside - inside


def hit_rates():
    print(f"{'Hits, %':<24}{'Images':>7}", *(f"{name:>9}" for name in (*DISTURBANCES, "accepted")))
    notes = []
    for name in SETS:
        rows = [row for row in read_rows(DATA / name / "manifest.csv") if row.get("iris_r") != ""]
        table, on_better_edges = [], []
        for row in rows:
            image = read_image(DATA / name / row["path"])
            results = [(locate(change(image)), *undo) for change, *undo in DISTURBANCES.values()]
            plain, label = results[0][0], circle_in(row, "iris")
            table.append([*(is_right(row, *result) for result in results), plain.reason is None])
            if label and not table[-1][0]:
                on_better_edges.append(
                    bool(plain.iris) and edge_step(image, plain.iris) > edge_step(image, label)
                )
        parts = {name: np.array(table)}
        if name in TRAINED_ON:
            parts["  unseen subjects"] = parts[name][[is_held_out(row["subject"]) for row in rows]]
        for title, part in parts.items():
            print(f"{title:<24}{len(part):>7}", *(f"{share:>9.1f}" for share in 100 * part.mean(axis=0)))
        if on_better_edges:
            notes.append(f"{name} {sum(on_better_edges)} of {len(on_better_edges)}")
    print("Misses whose iris lies on a stronger edge than the label's:", ", ".join(notes))


def mask_overlap():
    overlaps = []
    for row in read_rows(DATA / "itmo/manifest.csv"):
        image, truth = read_image(DATA / "itmo" / row["path"]), read_image(DATA / "itmo" / row["mask"]) > 0
        found = np.zeros_like(truth)
        for eye in locate(image).eyes:
            found |= usable_mask(image, eye)
        overlaps.append((found & truth).sum() / (found | truth).sum())
    print(f"The mask's mean intersection over union with itmo's: {np.mean(overlaps):.3f}")


def drawn_eyes():
    print(
        f"\n{'Drawn eyes, radius':<20}{'Hits, %':>8}  Median error, px: centre and radius of iris, of pupil"
    )
    rng = np.random.default_rng(1)
    for radius, size in ((15, (320, 240)), (50, (320, 240)), (120, (640, 480)), (300, (960, 720))):
        errors = []
        for _ in range(50):
            x, y = np.multiply(size, rng.uniform(0.4, 0.6, 2)).tolist()
            frame, truth = draw_eye(random_person(rng), rng, size=size, iris=Circle(x, y, radius))
            found = locate(frame)
            pairs = ((found.iris, truth.iris), (found.pupil, truth.pupil))
            errors.append(
                [e for a, b in pairs for e in ((distance(a, b), abs(a.r - b.r)) if a else [math.inf] * 2)]
            )
        hits = 100 * np.mean(np.max(errors, axis=1) <= TOLERANCE * radius)
        print(f"{radius:<20}{hits:>8.0f}", *(f"{error:>8.2f}" for error in np.median(errors, axis=0)))


if __name__ == "__main__":
    cv2.setNumThreads(1)
    if has_real(*SETS, otherwise="only drawn eyes are measured"):
        hit_rates()
        mask_overlap()
    drawn_eyes()
