"""Block importance. This needs only the exported graph, so it serves every classifier."""

import numpy as np

from irisedge.model.predictor import Predictor
from irisedge.vision.crop import Crop
from irisedge_training.arrays import Scores
from irisedge_training.dataset.load import Dataset
from irisedge_training.parallel import parallel_map

PAIRS = 16
BLOCKS = 48


def block_importance(predictor: Predictor, dataset: Dataset) -> dict[Crop, Scores]:
    """Block importance: the mean change in log-odds when one block is swapped between the sexes."""
    rng, female = np.random.default_rng(0), dataset.labels.female
    women, men = (rng.permutation(np.flatnonzero(dataset.usable & sex))[:PAIRS] for sex in (female, ~female))
    pairs = list(zip(women.tolist(), men.tolist(), strict=False))
    if not pairs:
        return {}

    def losses(pair: tuple[int, int]) -> list[Scores]:
        hers, his = (
            {crop.name: dataset.crops[crop][image, 0] for crop in predictor.card.inputs} for image in pair
        )
        margin = predictor.run(hers) - predictor.run(his)
        maps = []
        for crop in predictor.card.inputs:
            blocks = _block_numbers(crop)
            lost = np.zeros(blocks.max() + 1)
            for block in range(len(lost)):
                her, him, inside = hers[crop.name], his[crop.name], blocks == block
                swapped = predictor.run(hers | {crop.name: np.where(inside, him, her)})
                swapped -= predictor.run(his | {crop.name: np.where(inside, her, him)})
                lost[block] = (margin - swapped) / 2
            maps.append(lost.reshape(-1, blocks[0].max() + 1))
        return maps

    by_crop = zip(*parallel_map(losses, pairs, "Mapping blocks"), strict=True)
    return {crop: np.mean(maps, axis=0) for crop, maps in zip(predictor.card.inputs, by_crop, strict=True)}


def _block_numbers(crop: Crop) -> np.ndarray:
    height, width = crop.shape
    rows = max(round((BLOCKS * height / width) ** 0.5), 1)
    columns = min(BLOCKS // rows, width)
    y, x = np.indices(crop.shape)
    return np.asarray(y * rows // height * columns + x * columns // width)
