"""python -m irisedge_training.localizer DATA"""

import logging
from pathlib import Path
from typing import Annotated

import cv2
import torch
import typer

import irisedge.vision
from irisedge_training.localizer.curriculum import gather, train_detector, train_refiner

WEIGHTS = Path(irisedge.vision.__file__).with_name("weights")


def train(
    data: Annotated[Path, typer.Argument(exists=True, help="The folder that holds the real sets.")],
    out: Annotated[Path, typer.Option(help="Where the two ONNX files go.")] = WEIGHTS,
    start: Annotated[
        Path | None, typer.Option(exists=True, help="A folder of weights to start from.")
    ] = None,
    share: Annotated[float, typer.Option(min=0.01, help="How long to train, against the usual.")] = 1.0,
) -> None:
    """Train the localizer's detector and refiner."""
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s", datefmt="%X")
    torch.set_num_threads(1)  # so that sums are taken in one order, whatever the machine
    torch.set_flush_denormal(True)
    cv2.setNumThreads(1)
    out.mkdir(parents=True, exist_ok=True)
    library = gather(data, share)
    train_refiner(library, train_detector(library, share, start, out), share, start, out)


if __name__ == "__main__":
    typer.run(train)
