"""Which filters a view uses."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from irisedge.core.errors import IrisEdgeError
from irisedge_training.arrays import Indices
from irisedge_training.bsif import filters
from irisedge_training.bsif.filters import IntegerBank
from irisedge_training.bsif.spec import EYES, NATURAL, SIMULATED, FeatureSpec
from irisedge_training.dataset.load import Dataset

FixedBanks = Mapping[tuple[str, int, int], IntegerBank]  # by source, size and bits

EYE_IMAGES = 13  # as in Tapia & Arellano


def fixed_banks(views: Iterable[FeatureSpec]) -> FixedBanks:
    """The banks that do not depend on the training images."""
    wanted = dict.fromkeys((view.filters, view.size, view.bits) for view in views if view.filters != EYES)
    return {key: filters.quantize(float_bank(*key)) for key in wanted}


def bank_for(
    view: FeatureSpec, fixed: FixedBanks, dataset: Dataset, training: Indices, seed: int
) -> IntegerBank:
    if view.filters != EYES:
        return fixed[view.filters, view.size, view.bits]
    chosen = np.random.default_rng(seed).permutation(training)[:EYE_IMAGES]
    eyes = list(dataset.crops[view.filter_crop][chosen, 0])
    return filters.quantize(filters.learn_bank(eyes, view.size, view.bits, seed))


def float_bank(source: str, size: int, bits: int) -> filters.Bank:
    if source == NATURAL:
        return filters.natural_bank(size, bits)
    if source == SIMULATED:
        return filters.simulated_bank(size, bits)
    path = Path(source)
    if path.is_dir():
        images, errors = filters.photographs_in(path)
        if errors:  # The bank would not be the one that was meant.
            raise IrisEdgeError(errors[0])
        return filters.learn_bank(images, size, bits)
    bank = filters.read_bank(path)
    if bank.shape != (bits, size, size):
        raise IrisEdgeError(
            f"{path}: has size {bank.shape[1]} and {len(bank)} bits, but the recipe says {size} and {bits}"
        )
    return bank
