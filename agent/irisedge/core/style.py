"""The stylesheet that makes the preview, the dashboard and the reports look like one product."""

from importlib.resources import files


def stylesheet() -> str:
    return files(__package__).joinpath("style.css").read_text(encoding="utf-8")
