"""Each linear recipe's graph, against the same recipe written well in OpenCV and NumPy.

The weights are random, since they do not change the time. Both sides are checked to give the same score.
"""

from baseline import describe_baseline, time_repeated  # isort: skip

import cv2
import numpy as np
from rich.console import Console
from rich.table import Table
from scipy.special import expit

from irisedge.model.graph import SCORE, Graph, pattern
from irisedge.simulator import draw_eye, random_person
from irisedge.vision.crop import cut
from irisedge_training.bsif.codes import encode
from irisedge_training.bsif.filters import natural_bank, quantize
from irisedge_training.bsif.pooling import CodeImage
from irisedge_training.classifiers.linear import LinearHead
from irisedge_training.classifiers.per_eye import STEEPNESS, PerEyeHead
from irisedge_training.export.model_file import build_graph
from irisedge_training.named_recipes import RECIPES


def in_opencv(view, bank, weights):
    """As the baseline does it: `filter2D`, then one `bincount`, and a dot product for each SVM."""
    pooling = view.pooling
    if isinstance(pooling, CodeImage):
        by_pixel = (weights * pooling.step).astype(np.float32)
        return lambda crop: by_pixel @ encode(crop, bank, view.padding).ravel().astype(np.float32)
    if pooling.root:
        narrow = weights.astype(np.float32)
        return lambda crop: (
            narrow @ pooling.features(encode(crop, bank, view.padding, view.threshold)[None], np.arange(1))[0]
        )
    tables = np.array([pooling.table(row).ravel() for row in weights], np.float32)
    y, x = np.indices(pooling.shape) // pooling.cell
    first_bins = (y * (x.max() + 1) + x) << view.bits

    def scores(crop):
        bins = first_bins + encode(crop, bank, view.padding)
        return tables @ np.bincount(bins.ravel(), minlength=tables.shape[1]).astype(np.float32)

    return scores


def measure(recipe, frame, eye):
    """The timings of the graph, of the same work in OpenCV, and of the crop."""
    rng, per_eye = np.random.default_rng(0), recipe.classifier == "per-eye-svm"
    banks = [quantize(natural_bank(view.size, view.bits)) for view in recipe.views]
    weights = [rng.normal(size=(3 if per_eye else 1, view.pooling.width)) for view in recipe.views]
    head = PerEyeHead(np.hstack(weights), np.zeros(3)) if per_eye else LinearHead(np.hstack(weights)[0], 0.0)
    graph = Graph(build_graph(recipe, banks, head).SerializeToString())
    plain = [
        (view.crop.name, in_opencv(view, *its))
        for view, *its in zip(recipe.views, banks, weights, strict=True)
    ]
    inputs = pattern(recipe.inputs, 1)

    def ours():
        return graph.run(inputs, SCORE)

    def theirs():
        scores = sum(score(inputs[name]) for name, score in plain)
        return scores[2] + expit(STEEPNESS * scores[0]) * (scores[1] - scores[2]) if per_eye else scores[0]

    assert abs(ours() - theirs()) < 0.01 * max(abs(theirs()), 1), f"{recipe.name}: the two sides disagree"
    return [time_repeated(work) for work in (ours, theirs, lambda: cut(frame, eye, recipe.inputs))]


def cell(timing):
    return f"{timing.ms:.2f} ({timing.ratio:.3f})"


def main():
    cv2.setNumThreads(1)
    rng = np.random.default_rng(0)
    frame, eye = draw_eye(random_person(rng), rng)
    table = Table("recipe", "graph", "OpenCV and NumPy", "times as fast", "crop of a 640x480 frame", box=None)
    table.title = "Milliseconds (and ratios) on one thread, with linear SVMs"
    table.caption = describe_baseline()
    for name, recipe in RECIPES.items():
        ours, theirs, crop = measure(recipe, frame, eye)
        table.add_row(name, cell(ours), cell(theirs), f"{theirs.ratio / ours.ratio:.1f}", cell(crop))
    Console(width=110).print(table)


if __name__ == "__main__":
    main()
