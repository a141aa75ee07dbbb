"""Tables for a terminal."""

from collections.abc import Iterable, Sequence

from irisedge.core.text import printable

MAX_CELL_LENGTH = 100


def format_table(headings: Sequence[str], rows: Iterable[Iterable[str | None]]) -> str:
    """Cells may hold what a kiosk wrote, so they are escaped and cut short."""
    lines = [headings, *([printable(cell or "-")[:MAX_CELL_LENGTH] for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths, strict=True)).rstrip() for line in lines)
