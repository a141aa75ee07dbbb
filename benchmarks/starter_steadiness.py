"""How a model answers on infrared eyes that have no sex label: one person should get one answer.

This shows steadiness, not accuracy. The model is the starter, unless a file is given.
"""

import csv
import sys
from collections import defaultdict

from irisedge import Predictor, read_image
from real_images import DATA, require_real

SETS = ("mrgaze", "itmo", "iris-cameras")


def main(model="starter"):
    require_real(*SETS)
    predictor = Predictor.load(model)
    print(f"{'':14}{'images':>8}{'scored':>8}{'answered':>10}{'90% sure':>10}  people called both sexes")
    for name in SETS:
        with (DATA / name / "manifest.csv").open(newline="") as file:
            rows = list(csv.DictReader(file))
        answers = [predictor.predict(read_image(DATA / name / row["path"])) for row in rows]
        scored = [answer.probability_female for answer in answers if answer.probability_female is not None]
        answered = sum(answer.sex != "undetermined" for answer in answers)
        sure = sum(max(female, 1 - female) >= 0.9 for female in scored)
        sexes = defaultdict(set)
        for row, answer in zip(rows, answers, strict=True):
            sexes[row.get("subject", row["path"])].add(answer.sex)
        both = sum({"female", "male"} <= called for called in sexes.values())
        print(f"{name:14}{len(rows):8}{len(scored):8}{answered:10}{sure:10}  {both} of {len(sexes)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
