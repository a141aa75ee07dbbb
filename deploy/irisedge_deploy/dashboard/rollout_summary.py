"""Rollouts and shadow comparisons in progress, in words, from what the kiosks report."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from irisedge.updates.status import ModelStatus, VisitTotals

MAX_LINES = 10


def describe_rollouts(statuses: Sequence[ModelStatus]) -> list[str]:
    """A line for each model that kiosks are moving to or trying as a shadow."""
    names = {status.active: status.name for status in statuses}
    names |= {status.shadow.model: status.shadow.name for status in statuses if status.shadow}
    labels = defaultdict(str, {model: f"{name} " for model, name in names.items() if name})
    lines = [f"Rollout of {labels[model]}{model:.8}: {text}" for model, text in _rollouts(statuses)]
    lines += [f"Shadow model {labels[model]}{model:.8}: {text}" for model, text in _shadows(statuses)]
    return lines[:MAX_LINES] + [f"And {len(lines) - MAX_LINES} more."] * (len(lines) > MAX_LINES)


def describe_comparison(totals: VisitTotals) -> str:
    if not totals.visits:
        return "It has yet to meet a visitor."
    candidate, baseline = totals.candidate_answered / totals.visits, totals.baseline_answered / totals.visits
    text = f"It answered {candidate:.0%} of {totals.visits:,} visits, against {baseline:.0%}."
    if totals.both_answered:
        text += f" Where both answered, {totals.agreed / totals.both_answered:.0%} agreed."
    if totals.candidate_scored and totals.baseline_scored:
        text += f" It took {totals.candidate_ms / totals.candidate_scored:.1f} ms a frame"
        text += f", against {totals.baseline_ms / totals.baseline_scored:.1f}."
    return text


def _rollouts(statuses: Sequence[ModelStatus]) -> Iterator[tuple[str, str]]:
    steps: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for status in statuses:
        if status.wanted == status.active and status.wanted:
            steps[status.wanted]["on probation" if status.probation else "running it"] += 1
        elif status.wanted:
            steps[status.wanted][
                "waiting" if status.state == "active" else status.state.replace("_", " ")
            ] += 1
    for model, counts in sorted(steps.items()):
        if set(counts) != {"running it"}:
            yield model, ", ".join(f"{count:,} {step}" for step, count in counts.most_common()) + "."


def _shadows(statuses: Sequence[ModelStatus]) -> Iterator[tuple[str, str]]:
    comparisons: defaultdict[str, list[VisitTotals]] = defaultdict(list)
    for shadow in filter(None, (status.shadow for status in statuses)):
        comparisons[shadow.model].append(shadow.comparison or VisitTotals())
    for model, parts in sorted(comparisons.items()):
        kiosks = f"{len(parts):,} {'kiosk' if len(parts) == 1 else 'kiosks'}"
        yield model, f"on {kiosks}. {describe_comparison(sum(parts, VisitTotals()))}"
