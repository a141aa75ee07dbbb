"""The report's pictures, each a PNG data address."""

import base64
import io
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle
from matplotlib.ticker import PercentFormatter
from sklearn.metrics import roc_curve

from irisedge.core.geometry import Frame
from irisedge.vision.crop import IRIS_RADIUS, Crop
from irisedge_training.arrays import Flags, Scores
from irisedge_training.bsif.filters import SIZES, IntegerBank
from irisedge_training.evaluation.baselines import BRIGHTNESS, MASK
from irisedge_training.evaluation.figures import reliability

MODEL = "the model"
# Fixed by name, so that a curve has one colour in every plot and report.
COLOURS, OTHER_COLOUR = {MODEL: "#1d2329", BRIGHTNESS: "#b8860b", MASK: "#2e8b57"}, "#9467bd"
CHANCE: dict[str, Any] = {"color": "0.7", "linestyle": ":", "linewidth": 1}


class Picture(NamedTuple):
    caption: str
    address: str


def roc(curves: Mapping[str, tuple[Scores, Flags]]) -> Picture:
    figure, axes = _shares("men called female", "women called female")
    for name, (probability, female) in curves.items():
        axes.plot(*roc_curve(female, probability)[:2], label=name, color=COLOURS.get(name, OTHER_COLOUR))
    axes.plot([0, 1], [0, 1], **CHANCE)
    axes.legend(loc="lower right", frameon=False, fontsize=8)
    return _picture(figure, "ROC")


def reliability_diagram(probability: Scores, female: Flags) -> Picture:
    figure, axes = _shares("predicted probability of female", "share that is female")
    curve = reliability(probability, female)
    axes.plot([0, 1], [0, 1], **CHANCE)
    axes.plot(curve.predicted, curve.observed, color=COLOURS[MODEL])
    axes.scatter(curve.predicted, curve.observed, s=8 + 400 * curve.weight, color=COLOURS[MODEL])
    return _picture(figure, "Reliability. A dot's area is its share of the images.")


def coverage(probability: Scores, female: Flags, answered: int, tested: int) -> Picture:
    figure, axes = _shares("images answered, surest first", "accuracy of the answers")
    correct = ((probability > 0.5) == female)[np.argsort(-np.abs(probability - 0.5), kind="stable")]
    count = np.arange(1, len(correct) + 1)
    axes.plot(count / tested, np.cumsum(correct) / count, color=COLOURS[MODEL])
    axes.axvline(answered / tested, **CHANCE)
    axes.set_xlim(0, 1.02)
    return _picture(figure, "Accuracy against coverage. The dotted line is the abstention band's edge.")


def block_map(crop: Crop, lost: Scores) -> Picture:
    height, width = crop.shape
    figure = Figure((4.4, max(3.6 * height / width, 1.2)), layout="constrained")
    axes, reach = figure.add_subplot(), float(np.abs(lost).max()) or 1.0
    image = axes.imshow(
        lost, "RdBu_r", vmin=-reach, vmax=reach, extent=(-0.5, width - 0.5, height - 0.5, -0.5)
    )
    if not crop.is_polar:
        axes.add_patch(Circle(crop.centre, IRIS_RADIUS * crop.scale, fill=False, linestyle="--"))
    axes.set(xticks=[], yticks=[])
    figure.colorbar(image, label="log-odds")
    return _picture(figure, crop.name if crop.is_polar else f"{crop.name}. The circle is the iris.")


def filter_bank(bank: IntegerBank) -> Picture:
    bits, size, _ = bank.shape
    return _picture(_row_of(list(bank), 0.55), f"{bits} filters of {size}x{size}")


def example(crop: Frame, caption: str) -> Picture:
    return _picture(_row_of([crop], 2.2), caption)


def size_by_bits(
    caption: str, accuracy: Mapping[int, Mapping[int, float]], span: tuple[float, float]
) -> Picture:
    """`accuracy` is by filter size, and then by bits."""
    figure, axes = _shares("bits", "accuracy")
    for size, by_bits in sorted(accuracy.items()):
        axes.plot(
            *zip(*sorted(by_bits.items()), strict=True),
            marker="o",
            markersize=3,
            label=f"{size}x{size}",
            color=f"C{SIZES.index(size)}",
        )
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set(xticks=sorted({bits for by_bits in accuracy.values() for bits in by_bits}), ylim=span)
    axes.legend(ncols=4, frameon=False, fontsize=7, loc="lower center", bbox_to_anchor=(0.5, 1))
    return _picture(figure, caption)


def _shares(across: str, up: str) -> tuple[Figure, Axes]:
    figure = Figure((3.7, 3.3), layout="constrained")
    axes = figure.add_subplot(xlabel=across, ylabel=up)
    axes.spines[["top", "right"]].set_visible(False)
    axes.xaxis.set_major_formatter(PercentFormatter(1, 0))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return figure, axes


def _row_of(images: Sequence[Frame | IntegerBank], inches: float) -> Figure:
    figure = Figure((inches * len(images), inches), layout="constrained")
    for axes, image in zip(figure.subplots(1, len(images), squeeze=False)[0], images, strict=True):
        axes.imshow(image, mpl.colormaps["gray"])
        axes.set_axis_off()
    return figure


def _picture(figure: Figure, caption: str) -> Picture:
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=144, metadata={"Software": None})
    return Picture(caption, f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}")
