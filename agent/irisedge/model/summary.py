"""A card and its figures in words, for the terminal and for reports."""

import json
import textwrap
from collections.abc import Mapping

from irisedge.core.text import printable
from irisedge.model.card import SURE, Card, Figures, Population, SexRates


def card_lines(card: Card) -> dict[str, str]:
    calibration = card.calibration
    limits = card.limits.model_dump()
    lines = {
        "name": card.name,
        **source_lines(card.by_source),
        "format": str(card.format),
        "spectrum": card.spectrum,
        "notes": card.notes,
        "trained on": _people(card.trained_on),
        "recalibrated on": _people(calibration.refitted_on) if calibration.refitted_on else "",
        "inputs": ", ".join(f"{crop.name} ({crop.shape[0]}x{crop.shape[1]})" for crop in card.inputs),
        "recipe": json.dumps(card.recipe),
        "quality limits": ", ".join(f"{name} {value:g}" for name, value in limits.items()),
        "abstains": f"below a confidence of {calibration.least_confidence:.1%}"
        if calibration.least_confidence > 0.5
        else "never",
        **{f"validation: {label}": text for label, text in figure_lines(card.validation).items()},
    }
    return {label: text for label, text in lines.items() if text}


def source_lines(by_source: Mapping[str, Figures]) -> dict[str, str]:
    """Leave-one-source-out results. The first is the worst, and the one to expect on a new camera."""
    return {
        f"unseen source {rank + 1}" if rank else "worst unseen source": f"{source}: "
        f"women {percent(figures.female_accuracy)}, men {percent(figures.male_accuracy)}, "
        f"balanced accuracy {figures.balanced_accuracy}"
        for rank, (source, figures) in enumerate(by_source.items())
    }


def figure_lines(figures: Figures) -> dict[str, str]:
    lines = {
        "method": figures.method,
        "tested on": f"{figures.images:,} images of {figures.subjects:,} people; "
        f"{figures.scored:.1%} got a score",
        "accuracy": f"{figures.accuracy}, counting an image with no score as wrong",
        "balanced accuracy": str(figures.balanced_accuracy),
        "by sex": f"women {percent(figures.female_accuracy)}, men {percent(figures.male_accuracy)}",
        "accuracy per person": str(figures.person_accuracy),
        "AUC": decimal(figures.auc),
        "calibration error": decimal(figures.calibration_error),
        "with abstention": f"{figures.answered:.1%} answered, {percent(figures.answered_accuracy)} of them "
        f"rightly; {figures.accuracy_with_abstentions_wrong:.1%} of all images",
    }
    if figures.female_sure and figures.male_sure:
        lines[f"at least {SURE:.0%} sure"] = (
            f"women {_sure(figures.female_sure)}; men {_sure(figures.male_sure)}"
        )
    return lines


def print_lines(lines: Mapping[str, str]) -> None:
    indent = max(map(len, lines)) + 2
    for label, text in lines.items():
        first = f"{printable(label):{indent}}"
        print(textwrap.fill(printable(text), 110, initial_indent=first, subsequent_indent=" " * indent))


def percent(share: float | None) -> str:
    return "n/a" if share is None else f"{share:.1%}"


def decimal(value: float | None) -> str:
    return "n/a" if value is None else f"{value:.3f}"


def _sure(rates: SexRates) -> str:
    share = rates.right + rates.wrong
    return f"{share:.1%}, and {rates.right / share:.1%} of those right" if share else "never"


def _people(population: Population) -> str:
    return f"{population.images:,} images of {population.women:,} women and {population.men:,} men"
