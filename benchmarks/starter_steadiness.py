"""How a model answers on infrared eyes that have no sex label: one person should get one answer.

This shows steadiness, not accuracy. The model is the starter, unless a file is given.
"""

import csv
import sys
from collections import Counter, defaultdict

import cv2
import numpy as np
from rich.console import Console
from rich.table import Table

from irisedge import Predictor, read_image
from irisedge.model.card import SURE
from real_images import DATA, require_real

SETS = ("mrgaze", "itmo", "iris-cameras", "videos")
VIDEO_FRAMES = 40


def people_and_frames(name):
    """Each video shows one person, and so does each image that names no subject."""
    if name != "videos":
        with (DATA / name / "manifest.csv").open(newline="") as file:
            for row in csv.DictReader(file):
                yield row.get("subject", row["path"]), read_image(DATA / name / row["path"])
        return
    for path in sorted((DATA / name).glob("*.mp4")):
        video = cv2.VideoCapture(str(path))
        for position in np.linspace(0, video.get(cv2.CAP_PROP_FRAME_COUNT), VIDEO_FRAMES, endpoint=False):
            video.set(cv2.CAP_PROP_POS_FRAMES, int(position))
            yield path, video.read()[1]


def figures(predictor, name):
    people, frames = zip(*people_and_frames(name), strict=True)
    answers = [predictor.predict(frame) for frame in frames]
    scored = [answer.probability_female for answer in answers if answer.probability_female is not None]
    sexes, by_person = Counter(answer.sex for answer in answers), defaultdict(set)
    for person, answer in zip(people, answers, strict=True):
        by_person[person].add(answer.sex)
    both = sum({"female", "male"} <= called for called in by_person.values())

    def scored_when_turned(turns):
        return sum(predictor.predict(np.rot90(one, turns)).probability_female is not None for one in frames)

    return {
        "images": len(frames),
        "scored": len(scored),
        "female": sexes["female"],
        "male": sexes["male"],
        f"{SURE:.0%} sure": sum(max(female, 1 - female) >= SURE for female in scored),
        "people called both": f"{both} of {len(by_person)}",
        "scored on its side": scored_when_turned(1),
        "scored upside down": scored_when_turned(2),
    }


def main(model="starter"):
    require_real(*SETS)
    predictor = Predictor.load(model)
    rows = {name: figures(predictor, name) for name in SETS}
    table = Table("", *rows[SETS[0]], box=None)
    for name, row in rows.items():
        table.add_row(name, *map(str, row.values()))
    Console(width=120).print(table)


if __name__ == "__main__":
    main(*sys.argv[1:])
