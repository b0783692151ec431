"""The span after each rewrite with its bounds, the rewrites' ranking, and a prediction's error."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from framecast.models.compute import commands, preconditions
from framecast.models.compute.commands import IS_COPY, IS_KERNEL, span_ms, total_ms
from framecast.models.compute.costs import ATOMICS, FINE_SVM, OVERLAP, PERSISTENT, REWRITES, Cost
from framecast.models.compute.rewrites import rewritten
from framecast.models.compute.summary import NOTE, Row
from framecast.models.compute.trace import PAUSE_US, Scenario, Trace
from framecast.models.errors import InputError

RANKING, GAIN, COST = "ranking", "gain_pct", "cost"
# Beyond these a kernel's time is lost in rounding, or overflows.
_SLOWEST, _FASTEST = 1e-6, 1e6
# The margin is doubt about the gaps. It takes from the kernels only what differs between two runs,
# which on PoCL is about 3%.
_LEAST_OF_KERNELS = 0.95
# A ranking is a dozen simulations. Over a million commands they take three times as long as all
# the rest of `timeline`, and nobody asked for them.
MOST_COMMANDS = 100_000


class Prediction(NamedTuple):
    """`rows` starts with the span. `commands` is the likeliest timeline, if there is one."""

    rows: list[Row]
    commands: pl.DataFrame | None = None

    def row(self, quantity: str) -> Row:
        return next((row for row in self.rows if row.quantity == quantity), Row("", quantity))


def scenarios(
    what_if: Sequence[str], speedup: float | None, kernels: tuple[str, ...] = ()
) -> list[Scenario]:
    """The replay, each change alone, and last all of them together."""
    typed = (part for names in what_if for part in names.replace("+", ",").split(","))
    asked = [name.strip().lower().replace("_", "-") for name in typed]
    if unknown := [name for name in asked if name not in REWRITES]:
        choices = f"Choose from {', '.join(REWRITES)}; for faster kernels give --kernel-speedup"
        raise InputError(f"no what-if is named {unknown[0]!r}. {choices}")
    if speedup is not None and not _SLOWEST <= speedup <= _FASTEST:
        raise InputError(f"expected a kernel speed-up from {_SLOWEST:g} to {_FASTEST:g}")
    rewrites = tuple(name for name in REWRITES if name in asked)
    alone = [*(Scenario((name,)) for name in rewrites), Scenario((), speedup)]
    every = dict.fromkeys([Scenario(), *alone, Scenario(rewrites, speedup)])
    return [replace(each, kernels=kernels) for each in every]


def predict(trace: Trace, asked: Scenario, costs: Mapping[str, Cost]) -> Prediction:
    name, (scenario, left_out, no_answer) = asked.name, preconditions.effective(trace, asked)
    no_span = no_answer or preconditions.missing_span(trace, scenario)
    rows = [Row(name, "span_ms", "ms", basis=no_span)]
    if no_answer or (no_span and scenario.is_replay):
        return Prediction(rows)
    used = {key: cost for key, cost in costs.items() if {*cost.rewrites} & {*scenario.rewrites}}
    likeliest = rewritten(trace, scenario, {key: cost.value for key, cost in used.items()})
    if scenario.is_replay:
        return Prediction([rows[0]._replace(value=span_ms(likeliest))], likeliest)

    tables = [likeliest, *_extremes(trace, scenario, used)]
    kernels, copies = ([total_ms(each, kind) for each in tables] for kind in (IS_KERNEL, IS_COPY))
    if not no_span:
        rows = _span_rows(name, trace, [span_ms(it) or 0 for it in tables], min(kernels), costs)
        used |= {key: cost for key, cost in costs.items() if not cost.rewrites}
    totals = {"kernel_ms": kernels} | ({"copy_ms": copies} if trace.copies_traced else {})
    rows += [Row(name, key, "ms", ms[0], min(ms), max(ms)) for key, ms in totals.items()]
    rows += [Row(name, COST, c.unit, c.value, c.low, c.high, k, c.source) for k, c in used.items()]
    if no_span:
        return Prediction(rows)
    assumed = [*left_out, *preconditions.assumptions(trace, scenario)]
    return Prediction([*rows, *(Row(name, NOTE, basis=said) for said in assumed)], likeliest)


def _extremes(trace: Trace, scenario: Scenario, used: Mapping[str, Cost]) -> list[pl.DataFrame]:
    """Each cost moves the span one way only, so the cheapest and dearest sets bound it."""
    low = {key: cost.high if cost.saves else cost.low for key, cost in used.items()}
    high = {key: cost.low if cost.saves else cost.high for key, cost in used.items()}
    runs = [] if low == high else [(scenario, low), (scenario, high)]
    if scenario.joins_kernels and trace.links(scenario).doubtful:
        # A host that is paced by a camera looks like one that is slow to launch.
        scenario = replace(scenario, sure_pause_us=PAUSE_US)
        runs.append((scenario, high))
    if OVERLAP in scenario.rewrites:
        # A trace shows neither which data a kernel needs nor whether a copy engine exists.
        runs.append((scenario.without(OVERLAP), high))
    return [rewritten(trace, *run) for run in runs]


def _span_rows(
    name: str, trace: Trace, spans: list[float], kernel_ms: float, costs: Mapping[str, Cost]
) -> list[Row]:
    measured_ms = span_ms(trace.timed) or 0
    value, low, high = spans[0], min(spans), max(spans)
    least = min(low, kernel_ms * _LEAST_OF_KERNELS)
    # The shorter end widens by the same ratio as the longer, so it never reaches zero.
    allowance = costs["margin"].value * abs(value - measured_ms)
    low, high = (low / (1 + allowance / value) if value else low), high + allowance
    low, high = max(low, least), max(high, measured_ms if trace.paced_hz else 0)
    noise = 1 + costs["noise"].value
    span = Row(name, "span_ms", "ms", value, low / noise, high * noise)
    return [span, _off(span, "change_pct", measured_ms)] if measured_ms else [span]


def errors(predicted: Row, before_ms: float | None, after_ms: float) -> list[Row]:
    """The error of a predicted span, and that of predicting no change."""
    unchanged = _off(Row(predicted.scenario, "", value=before_ms), "no_change_error_pct", after_ms)
    return [_off(predicted, "error_pct", after_ms), *[unchanged] * (predicted.value is not None)]


def _off(span: Row, quantity: str, reference_ms: float) -> Row:
    """A span and its bounds, as percentages over the reference."""
    ends = (span.value, span.low, span.high)
    value, low, high = (None if ms is None else 100 * (ms / reference_ms - 1) for ms in ends)
    return Row(span.scenario, quantity, "%", value, low, high, basis=span.basis)


def rank(
    trace: Trace, kernels: tuple[str, ...], costs: Mapping[str, Cost]
) -> tuple[list[Row], Prediction]:
    """A row for each rewrite, then the costs and assumptions; and the best one's prediction.

    `basis` gives the evidence for a gain, or why there is no number.
    """
    rests = []
    if (count := len(trace.timed)) > MOST_COMMANDS:
        trace = trace.head(MOST_COMMANDS)
        why = f"Only the first {MOST_COMMANDS:,} of {count:,} commands are ranked, by their span."
        rests = [Row(RANKING, "commands_ranked", "count", MOST_COMMANDS, basis=why)]
    found = [predict(trace, Scenario((name,), kernels=kernels), costs) for name in REWRITES]
    found.sort(key=lambda each: np.inf if (pct := each.row("change_pct").value) is None else pct)
    gains = []
    for each in found:
        name, change = each.rows[0].scenario, each.row("change_pct")
        if change.value is None:
            why = each.rows[0].basis or "the trace's span is zero"
            gains.append(Row(RANKING, GAIN, "%", name=name, basis=why))
            continue
        value, low, high = (0.0 - (pct or 0) for pct in (change.value, change.high, change.low))
        evidence = _evidence(trace, Scenario((name,), kernels=kernels))
        gains.append(Row(RANKING, GAIN, "%", value, low, high, name, evidence))
        own = (row for row in each.rows if row.quantity in (COST, NOTE))
        rests += [row._replace(scenario=RANKING, name=row.name or name) for row in own]
    return [*gains, *dict.fromkeys(rests)], found[0]


def _evidence(trace: Trace, scenario: Scenario) -> str:
    """What the trace shows that the rewrite would take away."""
    (name,) = scenario.rewrites
    if name == ATOMICS:
        return f"{trace.requests(scenario).sum():,} round trips"
    if scenario.shares_memory or name == OVERLAP:
        which = commands.IS_SHARING if name == FINE_SVM else commands.IS_TRANSFER
        found = trace.timed.filter(which)
        what = "copies and maps" if commands.MAP in found["kind"] else "copies"
        return f"{len(found):,} {what}, {total_ms(found, which):,.2f} ms"
    if not scenario.joins_kernels:
        return f"{trace.named(scenario).sum():,} passes"
    links, (_, start, end) = trace.links(scenario), trace.stamps
    gaps_ms = np.maximum(start - end[links.awaited], 0)[links.joined] / commands.US_PER_MS
    shown = [f"{len(gaps_ms):,} gaps, {gaps_ms.sum():,.2f} ms"] if len(gaps_ms) else []
    if name == PERSISTENT and not trace.groups.is_empty():
        shown.append(f"busiest core at {trace.imbalance or 1:.2f} x the mean")
    return "; ".join(shown)
