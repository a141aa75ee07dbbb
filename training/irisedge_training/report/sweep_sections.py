"""What only a sweep can show: the papers' size-by-bits plots, and where two regions agree."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from irisedge_training.dataset.labels import Labels
from irisedge_training.evaluation.breakdown import agreement
from irisedge_training.evaluation.outcomes import Outcomes
from irisedge_training.report import plots
from irisedge_training.report.page import ReportSection, ReportTable
from irisedge_training.sweep.grid import Point, describe
from irisedge_training.sweep.results import SweepResult, result_table

MAX_PLOTS = 48


def sweep_sections(results: Sequence[SweepResult], labels: Labels) -> Iterator[ReportSection]:
    """`results` are best first."""
    best, (header, *rows) = results[0], result_table(results)
    yield ReportSection(
        "Every experiment", "By balanced accuracy.", tables=[ReportTable(header, rows, first_is="best")]
    )
    yield ReportSection("Filter size by bits", pictures=list(itertools.islice(_plots(results), MAX_PLOTS)))
    yield ReportSection(
        "Agreement between regions",
        "The share of test images that each of two regions gets right or wrong, with its deviation over the "
        f"splits, at {describe(_without(best.point, 'region'))}.",
        tables=list(_agreements(results, best, labels)),
    )


def _plots(results: Sequence[SweepResult]) -> Iterator[plots.Picture]:
    has_sides = (
        results[0].fields["left_accuracy"] is not None and results[0].fields["right_accuracy"] is not None
    )
    sides = (
        {"left_accuracy": ", left eye", "right_accuracy": ", right eye"} if has_sides else {"accuracy": ""}
    )
    panels: dict[str, dict[int, dict[int, float]]] = defaultdict(lambda: defaultdict(dict))
    for result, (name, side) in itertools.product(results, sides.items()):
        caption = describe(_without(result.point, "size", "bits")) + side
        panels[caption][int(result.point["size"])][int(result.point["bits"])] = result.fields[name]
    values = [result.fields[name] for result in results for name in sides]
    span = (min(values) - 0.02, min(max(values) + 0.02, 1.005))
    return (plots.size_by_bits(caption, accuracy, span) for caption, accuracy in sorted(panels.items()))


def _agreements(results: Sequence[SweepResult], best: SweepResult, labels: Labels) -> Iterator[ReportTable]:
    settings = _without(best.point, "region")
    regions: dict[Any, Outcomes] = {
        one.point.get("region"): one.held_out for one in results if _without(one.point, "region") == settings
    }
    for first, second in itertools.combinations(sorted(regions, key=str), 2):
        means, deviations = agreement(regions[first], regions[second], labels)
        rows = [
            [
                f"{first} {verdict}",
                *(f"{mean:.1%} ± {deviation:.1%}" for mean, deviation in zip(*row, strict=True)),
            ]
            for verdict, *row in zip(("right", "wrong"), means, deviations, strict=True)
        ]
        yield ReportTable(["", f"{second} right", f"{second} wrong"], rows)


def _without(point: Mapping[str, str | int | float], *names: str) -> Point:
    return {name: value for name, value in point.items() if name not in names}
