"""What `predict` and `locate` share: many files, all cores, results in order, and no stop at a bad file."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Annotated, Any

import typer

from irisedge.cli.console import print_json, print_stderr
from irisedge.core.errors import IrisEdgeError, describe
from irisedge.core.text import printable

Paths = Annotated[list[Path], typer.Argument(metavar="PATH...", help="Images, iris records and folders.")]
Fields = dict[str, Any]
Work = Callable[[Path], list[Fields]]

CHUNK = 16  # files; fewer than two chunks do not repay a process's start
_work: Work  # inherited by forked workers, since a loaded model cannot be pickled


def run_batch(paths: Sequence[Path], work: Work, summary: Callable[[Fields], str] | None) -> None:
    """Prints each result by `summary`, or as JSON. Exits 1 if any file failed."""
    files, faults = _expand(paths)
    for fault in faults:
        print_stderr(f"irisedge: {fault}")
    for path, outcome in zip(files, _outcomes(files, work), strict=True):
        if isinstance(outcome, str):
            faults.append(outcome)
            print_stderr(f"irisedge: {outcome}")
            continue
        for fields in outcome:
            if summary:
                print(printable(f"{path}: {summary(fields)}"))
            else:
                print_json({"path": str(path), **fields})
    if faults:
        raise typer.Exit(1)


def _expand(paths: Sequence[Path]) -> tuple[list[Path], list[str]]:
    from irisedge.sources.images import image_files

    files, faults = [], []
    for path in paths:
        try:
            found = list(image_files(path)) if path.is_dir() else [path]
        except OSError as error:
            faults.append(describe(error))
            continue
        files += found
        if not found:
            faults.append(f"{path}: holds no images")
    return files, faults


def _outcomes(files: list[Path], work: Work) -> Iterator[list[Fields] | str]:
    global _work
    _work = work
    # Only Linux has this call, and only there is it safe to fork with these libraries loaded.
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 1
    workers = min(cores, len(files) // CHUNK)
    if workers < 2:
        yield from map(_attempt, files)
        return
    context = multiprocessing.get_context("fork")
    pool = ProcessPoolExecutor(workers, context, signal.signal, (signal.SIGINT, signal.SIG_IGN))
    try:
        yield from pool.map(_attempt, files, chunksize=CHUNK)
    finally:
        pool.shutdown(cancel_futures=True)


def _attempt(path: Path) -> list[Fields] | str:
    try:
        return _work(path)
    except (IrisEdgeError, OSError) as error:
        return describe(error)
