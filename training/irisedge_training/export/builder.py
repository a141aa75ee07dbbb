"""A few lines over `onnx.helper`, so that a graph reads like the arithmetic that it does."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import TensorProto, helper, numpy_helper

# Newer versions add nothing that is needed here, and older runtimes refuse them.
IR_VERSION, OPSET = 10, 18


class GraphBuilder:
    """Values are named in order of creation, so the same graph always has the same bytes."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self.opsets = {"": OPSET}

    def constant(self, values: ArrayLike, name: str | None = None) -> str:
        name = name or f"c{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(values), name))
        return name

    def op(self, kind: str, *inputs: Any, name: str | None = None, **attributes: Any) -> str:
        """An input that is not a name becomes a constant."""
        names = [put if isinstance(put, str) else self.constant(put) for put in inputs]
        name = name or f"v{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [name], **attributes))
        return name

    def reshape(self, value: str, *shape: int) -> str:
        return self.op("Reshape", value, np.array(shape, np.int64))

    def cast(self, value: Any, dtype: type[np.generic]) -> str:
        return self.op("Cast", value, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def split(self, vector: str, parts: int) -> list[str]:
        names = [f"v{len(self.nodes)}.{part}" for part in range(parts)]
        self.nodes.append(helper.make_node("Split", [vector], names, num_outputs=parts))
        return names

    def total(self, value: str) -> str:
        return self.op("ReduceSum", value, keepdims=0)

    def inline(self, model: onnx.ModelProto, value: str) -> str:
        """Another model with one input and one output, applied to `value`."""
        graph = onnx.compose.add_prefix_graph(model.graph, "trees/")
        self.op("Identity", value, name=graph.input[0].name)
        self.nodes += graph.node
        self.constants += graph.initializer
        self.opsets |= {opset.domain: opset.version for opset in model.opset_import}
        return str(graph.output[0].name)

    def model(self, inputs: dict[str, tuple[int, int]], outputs: Sequence[str]) -> onnx.ModelProto:
        graph = helper.make_graph(
            self.nodes,
            "irisedge",
            [helper.make_tensor_value_info(name, TensorProto.UINT8, shape) for name, shape in inputs.items()],
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, [1]) for name in outputs],
            self.constants,
        )
        opsets = [helper.make_opsetid(domain, version) for domain, version in self.opsets.items()]
        return helper.make_model(graph, ir_version=IR_VERSION, opset_imports=opsets, producer_name="irisedge")
