"""A page is a list of sections. The template escapes all their text."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import jinja2

from irisedge.core.files import write_atomically
from irisedge.core.style import stylesheet
from irisedge_training.report.plots import Picture


@dataclass(frozen=True)
class ReportTable:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    caption: str = ""
    first_is: Literal["best", "worst", ""] = ""  # marks the first row


@dataclass(frozen=True)
class ReportSection:
    title: str
    text: str = ""
    facts: Mapping[str, str] = field(default_factory=dict)
    tables: Sequence[ReportTable] = ()
    pictures: Sequence[Picture] = ()


def write_page(path: Path, title: str, sections: Iterable[ReportSection]) -> None:
    loader = jinja2.PackageLoader(__package__, "")
    templates = jinja2.Environment(
        loader=loader, autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined
    )
    shown = [section for section in sections if section.facts or section.tables or section.pictures]
    page = templates.get_template("page.html").render(title=title, sections=shown, stylesheet=stylesheet())
    write_atomically(path, page.encode(errors="replace"))
