"""BSIF codes in integer ONNX operators.

onnxruntime is slow at convolving one channel, so each patch of 2x4 pixels is folded into 8 channels, and one
convolution gives every filter's response at all 8. The codes stay in that folded order from then on: what
comes after is rearranged to match, once, at export.
"""

from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import numpy_helper

from irisedge.vision.crop import SHAPE_STEP
from irisedge_training.bsif.codes import FIXED_POINT, NUMPY_MODES, Border, Padding, threshold_factors
from irisedge_training.bsif.filters import IntegerBank
from irisedge_training.export.builder import GraphBuilder

ROWS, COLUMNS = SHAPE_STEP
PHASES = ROWS * COLUMNS
CHANNEL_STEP = 16  # onnxruntime's quickest kernel takes output channels in multiples of this
BYTE_BITS = 6  # packed into each byte, which keeps every weight at 64 or under: too small to saturate
FILTERS = "filters"
END = np.iinfo(np.int64).max


def folded(values: NDArray[Any]) -> NDArray[Any]:
    """Values by pixel, in the order of the graph's codes."""
    height, width = values.shape
    return (
        values.reshape(height // ROWS, ROWS, width // COLUMNS, COLUMNS).transpose(0, 2, 1, 3).reshape(1, -1)
    )


def code_graph(
    graph: GraphBuilder,
    crop: str,
    shape: tuple[int, int],
    bank: IntegerBank,
    padding: Padding,
    threshold: float = 0,
) -> str:
    """The codes as int32, shaped [rows / 2, columns / 4, 2, 4]."""
    bits, size, _ = bank.shape
    kernel = _folded_kernel(bank)
    bias = (
        [_thresholds(graph, crop, threshold_factors(bank, threshold, shape), len(kernel))]
        if threshold
        else []
    )
    height, width = shape[0] // ROWS, shape[1] // COLUMNS
    padded_height, padded_width = height + kernel.shape[2] - 1, width + kernel.shape[3] - 1
    added = padded_height * ROWS - shape[0], padded_width * COLUMNS - shape[1]
    crop = _pad(graph, crop, size // 2, [pixels - size // 2 for pixels in added], padding)

    patches = graph.reshape(crop, padded_height, ROWS, padded_width, COLUMNS)
    patches = graph.reshape(
        graph.op("Transpose", patches, perm=[0, 2, 1, 3]), 1, padded_height, padded_width, PHASES
    )
    # onnxruntime convolves with channels last, and so drops this transposition and its inverse below.
    channels = graph.op("Transpose", patches, perm=[0, 3, 1, 2])
    # So small an output scale takes a response of 1 to 255, and one of 0 or less to 0: the sign test.
    signs = _convolve(
        graph, channels, graph.constant(kernel, f"{FILTERS}{len(graph.nodes)}:{bits}:{size}"), 1 / 256, *bias
    )

    packing = np.zeros((2, PHASES, len(kernel)), np.int8)
    for phase, bit in np.ndindex(PHASES, bits):
        byte, place = divmod(bits - 1 - bit, BYTE_BITS)
        packing[byte, phase, phase * bits + bit] = 1 << place
    packed = _convolve(graph, signs, graph.constant(packing.reshape(2 * PHASES, -1, 1, 1)), 255)
    both_bytes = graph.reshape(graph.op("Transpose", packed, perm=[0, 2, 3, 1]), -1, 2 * PHASES)
    joining = np.kron([[1], [1 << BYTE_BITS]], np.eye(PHASES)).astype(np.int8)
    return graph.reshape(graph.op("MatMulInteger", both_bytes, joining), height, width, ROWS, COLUMNS)


def banks_in(model: onnx.ModelProto) -> list[IntegerBank]:
    """The filters of each view of an exported model."""
    banks = []
    for constant in model.graph.initializer:
        if constant.name.startswith(FILTERS):
            bits, size = map(int, constant.name.split(":")[1:])
            kernel = numpy_helper.to_array(constant)[:bits]
            _, _, height, width = kernel.shape
            unfolded = kernel.reshape(bits, ROWS, COLUMNS, height, width).transpose(0, 3, 1, 4, 2)
            banks.append(unfolded.reshape(bits, height * ROWS, width * COLUMNS)[:, :size, :size])
    return banks


def _folded_kernel(bank: IntegerBank) -> IntegerBank:
    """Output channels run by phase, then filter. Each is its filter, shifted to its phase."""
    bits, size, _ = bank.shape
    height, width = (-(-(size + step - 1) // step) for step in SHAPE_STEP)
    shifted = np.zeros((ROWS, COLUMNS, bits, height * ROWS, width * COLUMNS), np.int8)
    for y, x in np.ndindex(ROWS, COLUMNS):
        shifted[y, x, :, y : y + size, x : x + size] = bank
    kernel = shifted.reshape(-1, height, ROWS, width, COLUMNS).transpose(0, 2, 4, 1, 3)
    spare = -len(kernel) % CHANNEL_STEP
    return np.pad(kernel.reshape(-1, PHASES, height, width), ((0, spare), (0, 0), (0, 0), (0, 0)))


def _thresholds(graph: GraphBuilder, crop: str, factors: NDArray[np.int64], channels: int) -> str:
    """The convolution's bias: less each output channel's threshold."""
    wide = graph.cast(crop, np.int32)
    steps = graph.op("Sub", graph.op("Slice", wide, [1], [END], [0]), graph.op("Slice", wide, [0], [-1], [0]))
    gradient = graph.cast(graph.total(graph.op("Abs", steps)), np.int64)
    scaled = graph.op("Mul", gradient, np.resize(factors, channels))
    return graph.cast(graph.op("Div", scaled, np.int64(-FIXED_POINT)), np.int32)


def _convolve(graph: GraphBuilder, channels: str, kernel: str, output_scale: float, *bias: str) -> str:
    one, unsigned, signed = np.float32(1), np.uint8(0), np.int8(0)
    return graph.op(
        "QLinearConv", channels, one, unsigned, kernel, one, signed, np.float32(output_scale), unsigned, *bias
    )


def _pad(graph: GraphBuilder, image: str, before: int, after: list[int], padding: Padding) -> str:
    if padding[0] == padding[1] != "wrap":
        return graph.op("Pad", image, [before, before, *after], mode=NUMPY_MODES[padding[0]])
    for axis, border in enumerate(padding):
        image = _pad_axis(graph, image, axis, before, after[axis], border)
    return image


def _pad_axis(graph: GraphBuilder, image: str, axis: int, before: int, after: int, border: Border) -> str:
    if border != "wrap":
        return graph.op("Pad", image, [before, after], "", [axis], mode=NUMPY_MODES[border])
    end = graph.op("Slice", image, [-before], [END], [axis])  # Pad cannot wrap in opset 18
    start = graph.op("Slice", image, [0], [after], [axis])
    return graph.op("Concat", end, image, start, axis=axis)
