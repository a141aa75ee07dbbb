"""Makes glibc give freed memory back. Left alone, it keeps several times the largest model ever pushed."""

import ctypes

M_ARENA_MAX = -8


def use_one_heap() -> None:
    """Call this before any thread starts. A thread's own heap cannot be trimmed to its end."""
    _call("mallopt", M_ARENA_MAX, 1)


def return_freed_memory() -> None:
    _call("malloc_trim", 0)


def _call(name: str, *arguments: int) -> None:
    if function := getattr(ctypes.CDLL(None), name, None):  # macOS has neither
        function(*arguments)
