"""Runs experiments on this machine's cores or on a Dask cluster.

Only this process reads images and stores results. A worker is sent crops, and so needs no shared folder.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import joblib
import numpy as np

from irisedge.core.errors import IrisEdgeError
from irisedge.core.limits import MEGABYTE
from irisedge_training.bsif.banks import FixedBanks, fixed_banks
from irisedge_training.capacity import check_capacity
from irisedge_training.dataset.labels import Labels
from irisedge_training.dataset.load import Dataset
from irisedge_training.dataset.splits import Split, eyes_apart, random_splits, require_subjects
from irisedge_training.evaluation.cross_validation import CrossValidator
from irisedge_training.evaluation.outcomes import Outcomes
from irisedge_training.parallel import thread_pool, with_progress
from irisedge_training.recipe import Recipe, crop_plan
from irisedge_training.sweep.cache import SweepCache, key_of

SECOND = -1  # the trial that trains on all of the first database, and tests on the second
# Each process holds its own codes. Past this, one experiment runs at a time, on all the cores.
MAX_CROP_BYTES_FOR_PROCESSES = 256 * MEGABYTE
CONNECT_TIMEOUT_S = 10


@dataclass(frozen=True)
class SweepProtocol:
    """Which manifests a sweep trains and tests on, and how it splits them."""

    first: Path
    second: Path | None = None
    eyes_apart: bool = False
    seed: int = 0

    def splits(self, dataset: Dataset, recipe: Recipe) -> list[Split]:
        labels = dataset.labels
        first = labels.of_manifest(self.first)
        require_subjects(labels, dataset.usable_among(first))
        splits = random_splits(labels, first, recipe.train_share, recipe.splits, self.seed)
        if self.second:
            splits.append(Split(labels, first, labels.of_manifest(self.second), SECOND))
        return eyes_apart(labels, splits) if self.eyes_apart else splits


@dataclass(frozen=True)
class SweepResources:
    """Where a sweep runs and keeps its work."""

    cache: SweepCache
    jobs: int | None = None
    scheduler: str | None = None


@dataclass(frozen=True)
class Sweep:
    dataset: Dataset
    outcomes: list[Outcomes]  # of each recipe
    resumed: int  # how many of them an earlier run had finished


def run_sweep(
    labels: Labels, recipes: Sequence[Recipe], protocol: SweepProtocol, resources: SweepResources
) -> Sweep:
    """The recipes must agree on circles and augmentation, since they share one set of crops."""
    crops = tuple(dict.fromkeys(crop for recipe in recipes for crop in recipe.crops))
    plan = replace(crop_plan(recipes[0], len(labels.rows), protocol.seed, baselines=True), crops=crops)
    for recipe in recipes:
        check_capacity(recipe, plan, len(labels.rows))
    dataset, dataset_key = resources.cache.dataset(labels, plan)
    splits = [protocol.splits(dataset, recipe) for recipe in recipes]
    banks = [fixed_banks(recipe.views) for recipe in with_progress(recipes, len(recipes), "Learning filters")]

    known = (dataset_key, labels.female, labels.subject, protocol.seed)
    keys = [
        key_of(
            *known,
            recipe,
            *recipe_banks.values(),
            *(part for split in recipe_splits for part in (split.train, split.test)),
        )
        for recipe, recipe_banks, recipe_splits in zip(recipes, banks, splits, strict=True)
    ]
    done = {
        index: Outcomes(**stored)
        for index, key in enumerate(keys)
        if (stored := resources.cache.get("result", key))
    }
    resumed = len(done)
    with _pool(resources, dataset, len(recipes) - resumed) as (pool, threads):
        cache = SweepCache(None) if resources.scheduler else resources.cache
        tasks = [
            joblib.delayed(_run)(
                index, dataset, recipe, banks[index], splits[index], protocol.seed, cache, threads
            )
            for index, recipe in enumerate(recipes)
            if index not in done
        ]
        for index, outcomes in with_progress(pool(tasks), len(tasks), "Experiments"):
            resources.cache.put("result", keys[index], asdict(outcomes))
            done[index] = outcomes
    return Sweep(dataset, [done[index] for index in range(len(recipes))], resumed)


def held_out(outcomes: Outcomes) -> Outcomes:
    return outcomes.where(np.asarray(outcomes.trial != SECOND))


def on_second(outcomes: Outcomes) -> Outcomes:
    return outcomes.where(np.asarray(outcomes.trial == SECOND))


def _run(
    index: int,
    dataset: Dataset,
    recipe: Recipe,
    banks: FixedBanks,
    splits: list[Split],
    seed: int,
    cache: SweepCache,
    threads: int,
) -> tuple[int, Outcomes]:
    with thread_pool(threads):
        return index, Outcomes.joined(
            CrossValidator(dataset, recipe, banks, seed, encoder=cache.encode).outcomes(splits)
        )


@contextmanager
def _pool(resources: SweepResources, dataset: Dataset, tasks: int) -> Iterator[tuple[joblib.Parallel, int]]:
    """With the number of threads that each task should use."""
    one_by_one = {"return_as": "generator_unordered", "batch_size": 1}
    if resources.scheduler is None:
        cores = resources.jobs or joblib.cpu_count()
        small = sum(crops.nbytes for crops in dataset.crops.values()) <= MAX_CROP_BYTES_FOR_PROCESSES
        processes = max(min(cores, tasks), 1) if small else 1
        yield joblib.Parallel(processes, **one_by_one), cores // processes
        return

    from distributed import Client

    try:
        client = Client(resources.scheduler, timeout=CONNECT_TIMEOUT_S)
    except (OSError, ValueError) as error:
        raise IrisEdgeError(
            f"--scheduler {resources.scheduler}: no Dask scheduler answers: {error}"
        ) from error
    with client:
        if not client.nthreads():
            raise IrisEdgeError(f"--scheduler {resources.scheduler}: the scheduler has no workers")
        with joblib.parallel_config(backend="dask", scatter=[dataset]):
            yield joblib.Parallel(-1, **one_by_one), 1
