"""The two networks and their losses. Widths are multiples of 16, which onnxruntime's fast layout needs."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from irisedge.vision.networks import OPENING, ROLLS

HIT = 0.07  # `confidence` is the chance that the iris is this close, in its own radii


def convolution(inputs: int, outputs: int, stride: int) -> nn.Module:
    # An even kernel on an even stride keeps each output centred on the inputs that it replaces.
    size = 4 if inputs < 16 else 3
    return nn.Sequential(nn.Conv2d(inputs, outputs, size, stride, 1, bias=False), nn.BatchNorm2d(outputs))


def halving(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(convolution(inputs, outputs, 2), nn.ReLU(inplace=True))


class Residual(nn.Module):  # type: ignore[misc]
    """One convolution, added to its input."""

    def __init__(self, width: int):
        super().__init__()
        self.branch = convolution(width, width, 1)

    def forward(self, x: Tensor) -> Tensor:
        return functional.relu(x + self.branch(x), inplace=True)


def mean_where_known(losses: Tensor, targets: Tensor) -> Tensor:
    known = ~targets.isnan()
    return (losses * known).sum() / known.sum().clamp(min=1)


def cross_entropy(logits: Tensor, targets: Tensor) -> Tensor:
    losses = functional.binary_cross_entropy_with_logits(logits, targets.nan_to_num(), reduction="none")
    return mean_where_known(losses, targets)


class Detector(nn.Module):  # type: ignore[misc]
    """For each cell: the logits of an open and of a closed eye, its offset in cells, and its log radius."""

    file_name, takes_any_size = "detector.onnx", True
    outputs = ("cells",)

    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(
            halving(1, 16), halving(16, 16), halving(16, 32), Residual(32), Residual(32)
        )
        self.head = nn.Sequential(nn.Conv2d(32, 48, 1), nn.ReLU(), nn.Conv2d(48, 5, 1))

    def forward(self, planes: Tensor) -> tuple[Tensor]:
        return (self.head(self.body(planes)),)

    def losses(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        (cells,) = self(batch["planes"])
        errors = (cells[:, 2:] - batch["circle"].nan_to_num()).abs()
        return {
            "present": cross_entropy(cells[:, :2], batch["present"]) * 10,
            "circle": mean_where_known(errors, batch["circle"]) * 2,
        }


class Refiner(nn.Module):  # type: ignore[misc]
    """What a patch around a guess shows.

    `circles` are the iris and the pupil, in radii of the guess. `logits` are for no eye, a closed one, an
    open one, a pupil that shows, and a hit. `opening` maps the gap between the lids. `appearance` has a
    logit for each of ROLLS, then those of an artificial eye and of a distorted one, and the log stretch.
    """

    file_name, takes_any_size = "refiner.onnx", False
    outputs = ("circles", "logits", "opening", "appearance")

    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(
            halving(2, 16), halving(16, 32), Residual(32), halving(32, 48), Residual(48), Residual(48)
        )
        self.coarse = nn.Sequential(
            halving(48, 64),
            Residual(64),
            # Between frames the weights fall out of the cache, so their number costs more than their sums.
            nn.Conv2d(64, 32, 1),
            nn.Flatten(),
            nn.Linear(512, 160),
            nn.BatchNorm1d(160),
            nn.ReLU(),
        )
        self.answers = nn.Linear(160, 11)
        self.parts = nn.Sequential(nn.Conv2d(48, 12, 1), nn.PixelShuffle(2))
        self.outline = nn.Linear(160, OPENING**2)
        self.appearance = nn.Sequential(
            nn.Conv2d(64, 32, 1),
            nn.ReLU(),
            nn.Flatten(),
            nn.Linear(512, 96),
            nn.BatchNorm1d(96),
            nn.ReLU(),
            nn.Linear(96, len(ROLLS) + 3),
        )
        nn.init.zeros_(self.answers.weight)
        self.usual_circles = torch.tensor([[0, 0, 1], [0, 0, 0.4]])

    def forward(self, planes: Tensor) -> tuple[Tensor, ...]:
        fine = self.fine(planes)
        coarse = self.coarse[:2](fine)
        summary = self.coarse[2:](coarse)
        parts = self.parts(fine)
        opening = parts[:, 0] + self.outline(summary).reshape(-1, OPENING, OPENING)
        answers = self.answers(summary)
        circles = answers[:, :6].reshape(-1, 2, 3) * 0.2 + self.usual_circles
        outputs = circles, answers[:, 6:], opening, self.appearance(coarse)
        # Drawing the iris and the pupil too teaches the early layers sooner than the circles alone.
        return (*outputs, parts[:, 1:]) if self.training else outputs

    def losses(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        circles, logits, opening, appearance, discs = self(batch["planes"])
        errors = (circles - batch["circles"].nan_to_num()).abs()
        iris = batch["circles"][:, 0]
        hits = torch.where(iris[:, 2].isnan(), torch.nan, (errors[:, 0].amax(1) < HIT * iris[:, 2]).float())
        errors = errors * batch["weight"][:, None, None]
        rolls, (artificial, distorted, stretch) = appearance[:, :-3], appearance[:, -3:].T
        stretch_errors = (stretch * 0.2 - batch["stretch"].nan_to_num()).abs()
        return {
            "iris": mean_where_known(errors[:, 0], iris) * 26,
            "pupil": mean_where_known(errors[:, 1], batch["circles"][:, 1]) * 13,
            "state": functional.cross_entropy(logits[:, :3], batch["state"].long(), ignore_index=-1) * 1.5,
            "pupil_shows": cross_entropy(logits[:, 3], batch["pupil_shows"]) * 0.3,
            "hit": cross_entropy(logits[:, 4], hits) * 0.2,
            "parts": cross_entropy(torch.cat([opening[:, None], discs], 1), batch["parts"]) * 6,
            "roll": functional.cross_entropy(rolls, batch["roll"]) * 1.2,
            "artificial": cross_entropy(artificial, batch["artificial"]) * 0.7,
            "distorted": cross_entropy(distorted, batch["distorted"]) * 1.0,
            "stretch": mean_where_known(stretch_errors, batch["stretch"]) * 3,
        }
