"""Work on all cores, with results that do not depend on how many there are.

Each piece of work runs on one thread from start to end, and results are combined in the order of the pieces.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar

import cv2
import joblib
from rich.console import Console
from rich.progress import Progress
from threadpoolctl import threadpool_limits

_threads: ContextVar[int] = ContextVar("threads", default=1)
_progress: ContextVar[Progress | None] = ContextVar("progress", default=None)


@contextmanager
def thread_pool(jobs: int | None = None, show_progress: bool = False) -> Iterator[None]:
    """Inside this, `parallel_map` uses `jobs` threads, or one for each core."""
    # threadpoolctl limits only the libraries that are already loaded.
    import scipy.linalg  # noqa: F401

    console = Console(stderr=True)
    shown = show_progress and console.is_terminal
    progress = Progress(console=console, transient=True, disable=not shown, redirect_stdout=False)
    cv2.setNumThreads(1)
    threads_before, progress_before = _threads.set(jobs or joblib.cpu_count()), _progress.set(progress)
    try:
        with threadpool_limits(1), progress:
            yield
    finally:
        _threads.reset(threads_before)
        _progress.reset(progress_before)


def parallel_map[Item, Result](
    work: Callable[[Item], Result], items: Sequence[Item], label: str
) -> Iterator[Result]:
    """`map`, on threads: NumPy, OpenCV and libsvm all release the GIL."""
    threads = _threads.get()
    return with_progress(
        map(work, items) if threads == 1 else _in_threads(work, items, threads), len(items), label
    )


def _in_threads[Item, Result](
    work: Callable[[Item], Result], items: Sequence[Item], threads: int
) -> Iterator[Result]:
    """Only a few items run ahead of their reader, so results cannot pile up, and Ctrl-C is prompt."""
    with ThreadPoolExecutor(threads) as pool:
        yield from pool.map(work, items, buffersize=2 * threads)


def with_progress[Result](results: Iterable[Result], count: int, label: str) -> Iterator[Result]:
    """Yield the results, and advance a progress bar if one is shown."""
    progress = _progress.get()
    if progress is None:
        yield from results
        return
    task = progress.add_task(label, total=count)
    for result in results:
        yield result
        progress.advance(task)
    progress.remove_task(task)
