"""Loads exported weights back into a network, so that training can go on from them."""

from pathlib import Path

import onnx
import torch
from onnx import numpy_helper
from torch import Tensor, nn

# Batch normalization leaves a filter's scale free, and the scale sets how far a step turns the filter.
FILTER_RMS = 0.15


def warm_start(model: nn.Module, path: Path, planes: Tensor) -> None:
    """Layers that the file lacks stay as they are. `planes` is a large batch of typical inputs.

    The export folded each batch normalization into its convolution. It is unfolded here with the
    statistics of `planes`, so the network computes what the file does.
    """
    graph = onnx.load(path).graph
    stored = {tensor.name: torch.tensor(numpy_helper.to_array(tensor)) for tensor in graph.initializer}
    model.load_state_dict(stored, strict=False)
    folded = [node.input[1:] for node in graph.node if node.op_type == "Conv" and "::" in node.input[1]]
    blocks = [block for block in model.modules() if is_normalized_convolution(block)]
    for (convolution, norm), (weight, bias) in zip(blocks, folded, strict=True):
        scale = stored[weight].square().mean((1, 2, 3)).sqrt().clamp(min=1e-8) / FILTER_RMS
        convolution.weight.data = stored[weight] / scale[:, None, None, None]

        def unfold(norm: nn.Module, inputs: tuple[Tensor], scale: Tensor = scale, bias: str = bias) -> None:
            norm.running_var, norm.running_mean = torch.var_mean(inputs[0], (0, 2, 3))
            norm.weight.data = scale * (norm.running_var + norm.eps).sqrt()
            norm.bias.data = scale * norm.running_mean + stored[bias]

        with norm.register_forward_pre_hook(unfold), torch.no_grad():
            model.eval()(planes)


def is_normalized_convolution(block: nn.Module) -> bool:
    return [type(layer) for layer in block.children()] == [nn.Conv2d, nn.BatchNorm2d]
