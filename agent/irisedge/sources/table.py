"""A table with named columns, from a CSV as spreadsheets and people really save it, or from an .xlsx."""

import csv
import io
import itertools
import re
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from irisedge.core.errors import IrisEdgeError
from irisedge.core.files import read_limited
from irisedge.core.limits import MANIFEST_BYTES, MEGABYTE

DELIMITERS = ",;\t|"
ENCODINGS = ["utf-8", "windows-1252"]  # unless a byte-order mark says otherwise
TITLE_ROWS = 20
XLSX_MAGIC, XLS_MAGIC = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
END = "\uffff"  # a last line of our own, which an unclosed quote swallows

Record = tuple[int, list[str]]  # the line that a row starts on, and its cells
Aliases = Mapping[str, Sequence[str]]


class Table(NamedTuple):
    """Column names are in lower case, with `_` for spaces and dashes. Blank rows are left out."""

    heading: str  # the header row and whatever is above it, as written
    delimiter: str
    columns: list[str]
    records: list[Record]

    def rows(self) -> Iterator[tuple[int, dict[str, str]]]:
        """Each row's line, and its cells by column."""
        for line, cells in self.records:
            padded = itertools.chain(cells, itertools.repeat(""))
            yield line, {name: cell for name, cell in zip(self.columns, padded, strict=False) if name}


def read_table(
    path: Path, required: Sequence[str], aliases: Aliases | None = None, limit: int = MANIFEST_BYTES
) -> Table:
    """The header is the first row with the `required` columns. `aliases` lists each one's other names."""
    data = read_limited(path, limit)
    try:
        if data.startswith(XLS_MAGIC):
            raise _TableError('an old or encrypted Excel file; save it as .xlsx or as "CSV UTF-8"')
        texts = _sheets_as_csv(data, limit) if data.startswith(XLSX_MAGIC) else [_decode(data)]
        for text in texts:
            tables = (_parse(text, delimiter, required, aliases or {}) for delimiter in DELIMITERS)
            if table := next(filter(None, tables), None):
                return table
        raise _TableError(f"no header row with the columns {', '.join(required)}")
    except _TableError as error:
        raise IrisEdgeError(f"{path}{f', line {error.line}' if error.line else ''}: {error}") from None


class _TableError(Exception):
    def __init__(self, cause: str, line: int | None = None) -> None:
        super().__init__(cause)
        self.line = line


def _decode(data: bytes) -> str:
    from bs4 import UnicodeDammit

    return UnicodeDammit(data, user_encodings=ENCODINGS).unicode_markup or ""


def _sheets_as_csv(data: bytes, limit: int) -> list[str]:
    import openpyxl

    try:
        if sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(data)).infolist()) > limit:
            raise _TableError(f"unpacked, it is over the limit of {limit / MEGABYTE:g} MB")
        texts = []
        for sheet in openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True).worksheets:
            sheet.reset_dimensions()  # some programs state too small a range, which would hide rows
            csv.writer(text := io.StringIO()).writerows(
                [re.sub(r"[\r\n]+", " ", cell) if isinstance(cell, str) else cell for cell in cells]
                for cells in sheet.values
            )
            texts.append(text.getvalue())
    except _TableError:
        raise
    except Exception:  # openpyxl raises whatever its zip and XML parsers do
        raise _TableError('not a workbook that can be read; save it as .xlsx or as "CSV UTF-8"') from None
    return texts


def _parse(text: str, delimiter: str, required: Sequence[str], aliases: Aliases) -> Table | None:
    records = _records(text, delimiter)
    for line, cells in itertools.islice(records, TITLE_ROWS):
        names = [re.sub(r"[\s-]+", "_", cell.lower()) for cell in cells]
        if all({name, *aliases.get(name, ())} & set(names) for name in required):
            columns = _resolve(names, aliases, line)
            lines = line + sum(len(re.findall(r"\r\n?|\n", cell)) for cell in cells)
            heading = "".join(itertools.islice(io.StringIO(text, newline=""), lines))
            needed = max(map(columns.index, required))
            return Table(
                heading, delimiter, columns, list(_checked(records, delimiter, len(columns), needed))
            )
    return None


def _records(text: str, delimiter: str) -> Iterator[Record]:
    reader = csv.reader(io.StringIO(f"{text}\n{END}", newline=""), delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            yield line, [cell.strip() for cell in cells]
            line = reader.line_num + 1
    except csv.Error:
        raise _TableError('a cell is too long; is a quote (") left open?', line) from None


def _resolve(names: list[str], aliases: Aliases, line: int) -> list[str]:
    """An alias counts only where the column's own name is absent."""
    renamed: dict[str, str] = {}
    for column, others in aliases.items():
        found = [] if column in names else [name for name in names if name in others]
        if len(found) > 1:
            raise _TableError(
                f"{' and '.join(found)} could each be {column}; name one of them {column}", line
            )
        renamed |= dict.fromkeys(found, column)
    seen = set()
    for name in filter(None, names):
        if name in seen:
            raise _TableError(f"two columns are named {name}", line)
        seen.add(name)
    return [renamed.get(name, name) for name in names]


def _checked(records: Iterable[Record], delimiter: str, width: int, needed: int) -> Iterator[Record]:
    """`needed` is the fewest delimiters that a row can have."""

    def is_row(text: str) -> bool:  # in prose, a space follows a comma
        return (
            text.count(delimiter) >= width - 1
            or text.replace(f"{delimiter} ", "").count(delimiter) >= needed > 0
        )

    for line, cells in records:
        if cells == [END] or not any(cells):
            continue
        # Two stray quotes make one cell of all the rows between them.
        if cells[-1].endswith(END) or any(is_row(text) for cell in cells for text in cell.splitlines()[1:]):
            raise _TableError(
                'a quote (") is left open, and swallows the rows below; remove it or close it', line
            )
        if any(cells[width:]):
            raise _TableError(f"more cells than the header's {width}; quote any that holds a comma", line)
        yield line, cells
