"""Two checks on a view that need no sex label, from the histograms that the model makes anyway.

`novelty` is how far the whole crop's histogram lies from those of the training images. Another spectrum
raises it, and it lowers confidence. `eye_score` is a linear SVM that tells upright eyes from turned
copies of them, and backs up the localizer. Below zero, the view is refused as `unfamiliar`.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from irisedge.core.geometry import Frame
from irisedge.vision.crop import IRIS_RADIUS, Crop
from irisedge_training.arrays import Flags, Indices, Matrix, Scores
from irisedge_training.bsif.codes import Codes
from irisedge_training.bsif.features import Features
from irisedge_training.bsif.spec import FeatureSpec
from irisedge_training.classifiers.linear import SvmProblem, SvmSolver

UPRIGHT = np.array([True, True, False])  # of the examples that each image gives
COST = 2.0
# Added to the SVM's score, whose margins are at -1 and 1: a doubtful view of a real eye must still pass.
LENIENCE = 0.9
FIELD = (1.2, 3.0)  # how far an example shows on each side, in iris radii
VARIANCE_FLOOR = 0.1  # of the mean over all codes, so that no rare code decides the distance
ROWS_AT_ONCE = 256


@dataclass(frozen=True)
class HistogramStatistics:
    """Each code's mean and deviation over the training images. Neither is any one person's."""

    mean: Matrix
    deviation: Matrix

    @classmethod
    def of(cls, histograms: Matrix) -> HistogramStatistics:
        variance = histograms.var(axis=0)
        return cls(histograms.mean(axis=0), np.sqrt(variance + VARIANCE_FLOOR * variance.mean() + 1e-12))

    def novelty(self, histograms: Matrix) -> Scores:
        """The logarithm of the mean squared z-score, plus one."""
        return np.asarray(
            np.log1p(np.mean(((histograms - self.mean) / self.deviation) ** 2, axis=1)), np.float64
        )


@dataclass(frozen=True)
class FamiliarityHead:
    """The fitted parameters of both checks."""

    statistics: HistogramStatistics
    weights: Scores
    bias: float


class FamiliarityLearner:
    """Fits both checks to any subset of the images. `codes` are those of `examples`."""

    def __init__(self, view: FeatureSpec, codes: Codes) -> None:
        features = Features([(view.pooling, codes)], len(UPRIGHT))
        self._solver = SvmSolver(features, np.zeros(features.images, bool))
        self._upright: Flags = np.tile(UPRIGHT, features.images)
        originals = features.all_rows[features.originals]
        chunks = np.array_split(originals, len(originals) // ROWS_AT_ONCE + 1)
        by_block = (features.matrix(rows).reshape(len(rows), -1, 1 << view.bits) for rows in chunks)
        self._histograms = np.vstack([np.sqrt(np.mean(blocks**2, axis=1)) for blocks in by_block])

    def novelty(self, training: Indices) -> Scores:
        """Of every image, against these."""
        return HistogramStatistics.of(self._histograms[training]).novelty(self._histograms)

    def eye_scores(self, trainings: Sequence[Indices]) -> Scores:
        """By training set and image."""
        return self._solver.decisions([self._problem(training) for training in trainings]) + LENIENCE

    def head(self, training: Indices) -> FamiliarityHead:
        [weights], [bias] = self._solver.weights([self._problem(training)])
        return FamiliarityHead(HistogramStatistics.of(self._histograms[training]), weights, bias + LENIENCE)

    def _problem(self, training: Indices) -> SvmProblem:
        rows = self._solver.features.rows_of(training)
        return SvmProblem(rows, self._upright, COST, np.ones(len(rows)))


def examples(crops: NDArray[np.uint8], crop: Crop, seed: int) -> NDArray[np.uint8]:
    """For each image: itself, a slightly tilted copy, and one on its side or upside down."""
    rng = np.random.default_rng(seed)
    made = np.empty((len(crops), len(UPRIGHT), *crop.shape), np.uint8)
    for copies, out in zip(crops, made, strict=True):
        tilted, turned = copies[rng.integers(len(copies), size=2)]
        out[:] = (
            copies[0],
            _turned(tilted, crop, rng.normal(0, 10), rng),
            _turned(turned, crop, rng.uniform(70, 290), rng),
        )
    return made


def _turned(pixels: Frame, crop: Crop, degrees: float, rng: np.random.Generator) -> Frame:
    """Then framed at random. Otherwise repeated edges would mark the turned copies, and any narrow view."""
    turn = cv2.getRotationMatrix2D(crop.centre, degrees, 1)
    turned = cv2.warpAffine(pixels, turn, crop.shape[::-1], None, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE)
    reach = rng.uniform(*FIELD, (2, 2)) * IRIS_RADIUS * crop.scale
    rows, columns = (
        np.clip(np.arange(side), int(centre - before), int(centre + after))
        for side, centre, (before, after) in zip(crop.shape, crop.centre[::-1], reach, strict=True)
    )
    return np.asarray(turned[np.ix_(rows, columns)], np.uint8)
