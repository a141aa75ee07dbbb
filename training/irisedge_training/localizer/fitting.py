"""The training loop, and the export to ONNX."""

import copy
import logging
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

from irisedge_training.localizer.examples import Example
from irisedge_training.localizer.warm_start import warm_start

LEARNING_RATE = 2.5e-3
REPORTS = 20
log = logging.getLogger(__name__)


def tensors(examples: list[Example]) -> dict[str, torch.Tensor]:
    batch = {
        name: torch.from_numpy(np.array([example[name] for example in examples], np.float32))
        for name in examples[0]
    }
    batch["planes"] = batch["planes"].contiguous(memory_format=torch.channels_last)
    return batch


def fit(
    model: torch.nn.Module,
    next_examples: Callable[[], list[Example]],
    steps: int,
    start: Path | None,
    out: Path,
) -> None:
    """Train from the weights in the folder `start`, if any. Each report writes them to the folder `out`."""
    if start:
        sample = [example for _ in range(8) for example in next_examples()[::4]]
        largest = max(example["planes"].shape for example in sample)
        planes = tensors([example for example in sample if example["planes"].shape == largest])["planes"]
        warm_start(model, start / model.file_name, planes)
    model.to(memory_format=torch.channels_last).train()
    optimizer = torch.optim.AdamW(model.parameters(), betas=(0.9, 0.98), weight_decay=0.03, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, LEARNING_RATE, steps, pct_start=0.04, anneal_strategy="linear", cycle_momentum=False
    )
    recent = []
    for step in range(1, steps + 1):
        examples = next_examples()
        losses = model.losses(tensors(examples))
        optimizer.zero_grad()
        sum(losses.values(), torch.zeros(())).backward()
        optimizer.step()
        schedule.step()
        recent.append([loss.item() for loss in losses.values()])
        if (steps - step) % max(1, steps // REPORTS) == 0:
            means = zip(losses, np.mean(recent, axis=0), strict=True)
            log.info("step %d of %d: %s", step, steps, ", ".join(f"{name} {x:.3f}" for name, x in means))
            recent.clear()
            export(copy.deepcopy(model), examples[0], out / model.file_name)


def export(model: torch.nn.Module, example: Example, path: Path) -> None:
    """Write the model as ONNX. This leaves it in evaluation mode."""
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        torch.onnx.export(
            model.to(memory_format=torch.contiguous_format).eval(),
            (torch.from_numpy(example["planes"][None]),),
            path,
            input_names=["planes"],
            output_names=list(model.outputs),
            dynamic_axes={
                name: {2: f"{name}_rows", 3: f"{name}_columns"} for name in ("planes", *model.outputs)
            }
            if model.takes_any_size
            else None,
            opset_version=18,
            dynamo=False,
        )
