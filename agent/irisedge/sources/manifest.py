"""The table that lists labelled images."""

import math
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from irisedge.core.errors import IrisEdgeError
from irisedge.core.geometry import Circle, Side
from irisedge.sources.pairing import SIDES
from irisedge.sources.table import Table, read_table

Label = Literal["female", "male"]

REQUIRED = ("path", "subject", "sex")
KNOWN = {*REQUIRED, "eye", *(f"{circle}_{part}" for circle in ("iris", "pupil") for part in "xyr")}
# A bare `id` is left out. It often numbers the rows, and would then put one person on both sides of a split.
ALIASES = {
    "path": [
        *("file", "filename", "filepath", "file_name", "file_path", "img", "img_path", "photo", "picture"),
        *("image", "imagepath", "image_file", "image_filename", "image_name", "image_path"),
    ],
    "subject": [
        *("subject_id", "subjectid", "person", "person_id", "personid", "identity"),
        *("participant", "participant_id", "volunteer", "volunteer_id", "user", "user_id"),
    ],
    "sex": ["gender"],
}
SEXES: dict[str, Label] = {
    **dict.fromkeys(("female", "f", "woman"), "female"),
    **dict.fromkeys(("male", "m", "man"), "male"),
}
NO_VALUE = {"", "-", "na", "n/a", "#n/a", "nan", "null", "none", "unknown"}


@dataclass(frozen=True)
class Row:
    """One image. `extra` holds the columns that have no meaning here, by name."""

    path: Path
    subject: str
    sex: Label
    eye: Side | None = None
    iris: Circle | None = None
    pupil: Circle | None = None
    extra: dict[str, str] = field(default_factory=dict, hash=False)
    line: int = 0


def read_manifest(path: Path, sexes: Mapping[str, str] | None = None) -> list[Row]:
    """`sexes` gives the meaning of labels such as 0 and 1, which have none of their own."""
    rows = parse_rows(path, read_manifest_table(path), sexes)
    if not rows:
        raise IrisEdgeError(f"{path}: lists no images")
    return rows


def parse_sex_labels(text: str) -> dict[str, str]:
    pairs = [[side.strip().lower() for side in pair.split("=")] for pair in text.split(",")]
    if any(len(pair) != 2 or pair[1] not in SEXES for pair in pairs):
        raise IrisEdgeError(f"--sex-labels: expected a form such as 0=female,1=male, not {text!r}")
    return {label: SEXES[sex] for label, sex in pairs}


def read_manifest_table(path: Path) -> Table:
    return read_table(path, REQUIRED, ALIASES)


def normalize_subject(text: str) -> str:
    """One spelling for ids that look the same, or that a spreadsheet made `7.0` of."""
    visible = "".join(letter for letter in text if unicodedata.category(letter) != "Cf")
    return re.sub(r"^(\d+)[.,]0{1,2}$", r"\1", " ".join(unicodedata.normalize("NFC", visible).split()))


def parse_rows(path: Path, table: Table, sexes: Mapping[str, str] | None = None) -> list[Row]:
    labels = SEXES | {label.lower(): SEXES[sex] for label, sex in (sexes or {}).items()}
    rows = []
    first_rows: dict[str, Row] = {}
    for line, cells in table.rows():
        try:
            row = _parse_row(cells, path.parent, labels, line)
            _check_subject(row, first_rows.setdefault(row.subject.casefold().lstrip("0"), row))
        except ValueError as error:
            raise IrisEdgeError(f"{path}, line {line}: {error}") from None
        rows.append(row)
    return rows


def _check_subject(row: Row, first: Row) -> None:
    # One person under two spellings would end up on both sides of a split.
    if row.subject != first.subject:
        raise ValueError(
            f"subject {row.subject!r} differs from {first.subject!r} on line {first.line} only in case or "
            "leading zeros; spell one person one way, or give two people clearly different ids"
        )
    if row.sex != first.sex:
        raise ValueError(f"subject {row.subject!r} is {row.sex} here, but {first.sex} on line {first.line}")


def _parse_row(cells: dict[str, str], folder: Path, labels: Mapping[str, Label], line: int) -> Row:
    for name in REQUIRED:
        if not cells[name]:
            raise ValueError(f"{name} is empty")
    if cells["sex"].lower() not in labels:
        raise ValueError(
            f"sex {cells['sex']!r} could mean either; write female and male, "
            "or give the mapping, as in --sex-labels 0=female,1=male"
        )
    eye = cells.get("eye", "").lower()
    if eye not in SIDES and eye not in NO_VALUE:
        raise ValueError(f"eye {cells['eye']!r} is not left or right")
    if "\0" in cells["path"] or re.match(r"[A-Za-z]:[\\/]", cells["path"]):
        raise ValueError(f"path {cells['path']} cannot be opened here; make it relative to the manifest")
    return Row(
        path=folder / cells["path"].replace("\\", "/"),
        subject=normalize_subject(cells["subject"]),
        sex=labels[cells["sex"].lower()],
        eye=SIDES.get(eye),
        iris=_parse_circle(cells, "iris"),
        pupil=_parse_circle(cells, "pupil"),
        extra={name: value for name, value in cells.items() if name not in KNOWN},
        line=line,
    )


def _parse_circle(cells: dict[str, str], circle: str) -> Circle | None:
    texts = {name: cells.get(name, "") for name in (f"{circle}_x", f"{circle}_y", f"{circle}_r")}
    if all(text.lower() in NO_VALUE for text in texts.values()):
        return None
    x, y, r = (_parse_number(name, text) for name, text in texts.items())
    if r <= 0:
        raise ValueError(f"{circle}_r must be above 0")
    return Circle(x, y, r)


def _parse_number(name: str, text: str) -> float:
    if re.fullmatch(r"[1-9],\d{3}", text):
        raise ValueError(
            f"{name} {text!r} could be thousands or a fraction; use a decimal point, or no comma"
        )
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise ValueError(f"{name} {text!r} is not a number")
    return number
