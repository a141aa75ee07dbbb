"""Graph nodes that take the codes to a score, for each kind of fitted classifier."""

from typing import Any

import numpy as np

from irisedge_training.arrays import quantize_weights
from irisedge_training.classifiers.linear import LinearHead
from irisedge_training.classifiers.per_eye import STEEPNESS, PerEyeHead
from irisedge_training.classifiers.random_features import (
    SKETCH_FEATURES,
    FourierMap,
    RandomFeatureHead,
    SketchMap,
)
from irisedge_training.export.builder import GraphBuilder
from irisedge_training.export.feature_graph import CodedViews, all_features, linear_scores


def build_head(graph: GraphBuilder, views: CodedViews, head: Any) -> str:
    """Add the nodes that give the score, and return its name."""
    if isinstance(head, LinearHead):
        return linear_scores(graph, views, head.weights[None], np.array([head.bias]))
    if isinstance(head, PerEyeHead):
        # From the side, left and right SVMs to the three terms of the blend.
        terms = np.array([[STEEPNESS, 0, 0], [0, 1, -1], [0, 0, 1]])
        scores = linear_scores(graph, views, terms @ head.weights, terms @ head.biases)
        side, difference, right = graph.split(scores, 3)
        return graph.op("Add", right, graph.op("Mul", graph.op("Sigmoid", side), difference))
    if isinstance(head, RandomFeatureHead):
        mapping, features = head.mapping, all_features(graph, views)
        lifted = (
            _fourier(graph, features, mapping, head)
            if isinstance(mapping, FourierMap)
            else _sketch(graph, features, mapping, head)
        )
        integers, step = quantize_weights(head.weights)
        total = graph.total(graph.op("Mul", lifted, graph.cast(integers, np.float32)))
        return graph.op("Add", graph.op("Mul", total, step), head.bias)
    from irisedge_training.export.tree_graph import score_graph  # skl2onnx is slow to import

    return graph.inline(score_graph(head, head.n_features_in_), all_features(graph, views))


def _standardized(graph: GraphBuilder, projected: str, head: RandomFeatureHead) -> str:
    return graph.op("Mul", graph.op("Sub", projected, head.centre), head.scale)


def _fourier(graph: GraphBuilder, features: str, mapping: FourierMap, head: RandomFeatureHead) -> str:
    product = graph.op("MatMul", features, graph.cast(mapping.directions, np.float32))
    projected = _standardized(graph, graph.op("Mul", product, mapping.step), head)
    waves = graph.op("Cos", graph.op("Add", projected, mapping.phases))
    return graph.op("Mul", waves, np.float32((2 / len(mapping.phases)) ** 0.5))


def _sketch(graph: GraphBuilder, features: str, mapping: SketchMap, head: RandomFeatureHead) -> str:
    signed = graph.reshape(graph.op("Mul", features, graph.cast(mapping.signs, np.float32)), -1)
    zeros = graph.op("Expand", np.float32(0), [2 * SKETCH_FEATURES])
    bins = graph.cast(mapping.bins.ravel(), np.int32)
    projected = _standardized(graph, graph.op("ScatterElements", zeros, bins, signed, reduction="add"), head)
    spectra = graph.op("DFT", graph.reshape(graph.op("Add", projected, mapping.constant), 2, -1, 1))
    first, second = (graph.op("Gather", spectra, [half]) for half in (0, 1))
    # ONNX has no complex product. With the parts of `first` as a column and of `second` as a row, their
    # outer product holds the four real products, and this matrix takes those to the two parts.
    to_parts = np.array([[1, 0], [0, 1], [0, 1], [-1, 0]], np.float32)
    outer = graph.op("Mul", graph.reshape(first, -1, 2, 1), graph.reshape(second, -1, 1, 2))
    product = graph.op("MatMul", graph.reshape(outer, 1, -1, 4), to_parts)
    return graph.op("Gather", graph.op("DFT", product, inverse=1), np.int64(0), axis=2)
