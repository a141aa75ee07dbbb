"""From a view's codes to its features, or straight to its share of a linear score."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from irisedge_training.arrays import quantize_weights
from irisedge_training.bsif.pooling import CodeImage, Histograms, Pooling
from irisedge_training.export.builder import GraphBuilder
from irisedge_training.export.code_graph import COLUMNS, ROWS, folded

CodedViews = Sequence[tuple[Pooling, str]]  # with the graph's name for each view's codes
Weights = NDArray[np.float64]


def linear_scores(graph: GraphBuilder, views: CodedViews, weights: Weights, biases: Weights) -> str:
    """`weights @ features + biases`."""
    by_view = np.split(weights, np.cumsum([pooling.width for pooling, _ in views])[:-1], axis=1)
    shares = [
        _shares(graph, codes, pooling, its) for (pooling, codes), its in zip(views, by_view, strict=True)
    ]
    return graph.op("Sum", *shares, biases.astype(np.float32))


def _shares(graph: GraphBuilder, codes: str, pooling: Pooling, weights: Weights) -> str:
    """One for each row of the weights. Plain histograms are never made: their table entries are summed."""
    if isinstance(pooling, Histograms) and pooling.root:
        return weighted_sums(graph, view_features(graph, codes, pooling), weights)
    indices = graph.reshape(codes, 1, -1) if isinstance(pooling, CodeImage) else _bins(graph, codes, pooling)
    shares = []
    for row in weights:
        if isinstance(pooling, CodeImage):
            integers, step = quantize_weights(row.reshape(pooling.shape) * pooling.step)
            terms = graph.op("Mul", indices, graph.cast(folded(integers), np.int32))
        else:
            # In int8, the rounding of a code that fills a flat block would add up to a visible error.
            integers, step = quantize_weights(pooling.table(row))
            terms = graph.op("GatherElements", integers.ravel(), indices)
        # onnxruntime sums floats several times as fast as integers.
        shares.append(graph.op("Mul", graph.total(graph.cast(terms, np.float32)), [step]))
    return graph.op("Concat", *shares, axis=0)


def weighted_sums(graph: GraphBuilder, features: str, weights: Weights) -> str:
    """`weights @ features`, with the weights stored as int16 and widened once, as the model loads."""
    integers, steps = zip(*map(quantize_weights, weights), strict=True)
    widened = graph.op("Mul", graph.cast(np.array(integers), np.float32), np.array(steps)[:, None])
    # For MatMul or Gemm, onnxruntime would pad so few rows of weights to 16, and read them all.
    return graph.op("ReduceSum", graph.op("Mul", widened, features), [1], keepdims=0)


def all_features(graph: GraphBuilder, views: CodedViews) -> str:
    """The features as floats, shaped [1, width], for a classifier that is not linear."""
    return graph.op("Concat", *(view_features(graph, codes, pooling) for pooling, codes in views), axis=1)


def view_features(graph: GraphBuilder, codes: str, pooling: Pooling) -> str:
    """One view's features, shaped [1, width]. They are made once, however many heads read them."""
    name = f"{codes}/features"
    if not any(name in node.output for node in graph.nodes):
        graph.op("Identity", _features(graph, codes, pooling), name=name)
    return name


def _features(graph: GraphBuilder, codes: str, pooling: Pooling) -> str:
    if isinstance(pooling, CodeImage):
        by_pixel = graph.reshape(graph.op("Transpose", codes, perm=[0, 2, 1, 3]), 1, -1)
        return graph.op("Mul", graph.cast(by_pixel, np.float32), pooling.step)
    rows, columns = pooling.down.shape[1], pooling.across.shape[1]
    zeros = graph.op("Expand", np.float32(0), [rows * columns << pooling.bits])
    ones = graph.op("Expand", np.float32(1), [pooling.shape[0] * pooling.shape[1]])
    counts = graph.op("ScatterElements", zeros, _bins(graph, codes, pooling), ones, reduction="add")
    by_row = graph.op("MatMul", pooling.down, graph.reshape(counts, rows, -1))
    by_block = graph.op("MatMul", pooling.across, graph.reshape(by_row, len(pooling.down), columns, -1))
    return graph.reshape(graph.op("Sqrt", by_block) if pooling.root else by_block, 1, -1)


def _bins(graph: GraphBuilder, codes: str, pooling: Histograms) -> str:
    """Each pixel's index into a flat table of cell row, cell column and code."""
    row, column = (np.arange(side, dtype=np.int32) // pooling.cell for side in pooling.shape)
    by_row = (row * pooling.across.shape[1] << pooling.bits).reshape(-1, 1, ROWS, 1)
    by_column = (column << pooling.bits).reshape(1, -1, 1, COLUMNS)
    first_bins = graph.op("Add", by_row, by_column)  # computed once, as the model loads
    return graph.reshape(graph.op("Add", codes, first_bins), -1)
