"""The span after each rewrite with its bounds, the rewrites' ranking, and a prediction's error."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from framecast.models.compute import preconditions
from framecast.models.compute.commands import (
    IS_COPY,
    IS_KERNEL,
    IS_SHARING,
    IS_TRANSFER,
    US_PER_MS,
    span_ms,
    total_ms,
)
from framecast.models.compute.costs import (
    ATOMICS,
    FINE_SVM,
    OVERLAP,
    PERSISTENT,
    REWRITES,
    SAVINGS,
    WORK_GROUP,
    Cost,
)
from framecast.models.compute.rewrites import rewritten
from framecast.models.compute.simulator import stamps
from framecast.models.compute.summary import GAIN, NOTE, RANKED, RANKING, Row
from framecast.models.compute.trace import PAUSE_US, Scenario, Trace, core_loads, imbalance
from framecast.models.errors import InputError

# Beyond these a kernel's time is lost in rounding, or overflows.
_SLOWEST, _FASTEST = 1e-6, 1e6
# The margin is doubt about the gaps. It takes from the kernels only what differs between two runs,
# which on PoCL is about 3%.
_LEAST_OF_KERNELS = 0.95
# A ranking is a dozen simulations. Over a million commands they take three times as long as all
# the rest of `timeline`, and nobody asked for them.
MOST_COMMANDS = 100_000


@dataclass(frozen=True)
class Prediction:
    """`rows` starts with the span. `commands` is the likeliest timeline, if there is one."""

    rows: list[Row]
    commands: pl.DataFrame | None = None


def scenarios(
    what_if: Sequence[str], speedup: float | None, kernels: tuple[str, ...] = ()
) -> list[Scenario]:
    """The replay, each change alone, and last all of them together."""
    typed = (part for names in what_if for part in names.replace("+", ",").split(","))
    asked = [name.strip().lower().replace("_", "-") for name in typed]
    for name in asked:
        if name not in REWRITES:
            raise InputError(
                f"no what-if is named {name!r}. Choose from {', '.join(REWRITES)}; "
                "for faster kernels give --kernel-speedup"
            )
    if speedup is not None and not _SLOWEST <= speedup <= _FASTEST:
        raise InputError(f"expected a kernel speed-up from {_SLOWEST:g} to {_FASTEST:g}")
    rewrites = tuple(name for name in REWRITES if name in asked)
    alone = [*(Scenario((name,)) for name in rewrites), Scenario((), speedup)]
    every = dict.fromkeys([Scenario(), *alone, Scenario(rewrites, speedup)])
    return [replace(each, kernels=kernels) for each in every]


def predict(trace: Trace, scenario: Scenario, costs: Mapping[str, Cost]) -> Prediction:
    name = scenario.name
    scenario, left_out = preconditions.effective(trace, scenario)
    if reason := preconditions.missing(trace, scenario):
        return Prediction([Row(name, "span_ms", "ms", basis=reason)])
    no_span = preconditions.missing_span(trace, scenario)
    if scenario.is_replay:
        replay = None if no_span else rewritten(trace, scenario, {})
        span = None if replay is None else span_ms(replay)
        return Prediction([Row(name, "span_ms", "ms", span, basis=no_span)], replay)

    used = {key: cost for key, cost in costs.items() if {*cost.rewrites} & {*scenario.rewrites}}
    likeliest = rewritten(trace, scenario, {key: cost.value for key, cost in used.items()})
    outcomes = [_outcome(likeliest), *map(_outcome, _extremes(trace, scenario, used))]
    spans, kernels, copies = ([outcome[i] for outcome in outcomes] for i in range(3))

    rows = [Row(name, "span_ms", "ms", basis=no_span)]
    if not no_span:
        rows = _span_rows(name, trace, spans, min(kernels), costs)
        used |= {key: cost for key, cost in costs.items() if not cost.rewrites}
    rows.append(Row(name, "kernel_ms", "ms", kernels[0], min(kernels), max(kernels)))
    if trace.table["copies_traced"].all():
        rows.append(Row(name, "copy_ms", "ms", copies[0], min(copies), max(copies)))
    rows += [
        Row(name, "cost", cost.unit, cost.value, cost.low, cost.high, key, cost.source)
        for key, cost in used.items()
    ]
    if no_span:
        return Prediction(rows)
    assumed = [*left_out, *preconditions.assumptions(trace, scenario)]
    rows += [Row(name, NOTE, basis=said) for said in assumed]
    return Prediction(rows, likeliest)


def _extremes(trace: Trace, scenario: Scenario, used: Mapping[str, Cost]) -> list[pl.DataFrame]:
    """Each cost moves the span one way only, so the cheapest and dearest sets bound it."""
    low = {key: cost.high if key in SAVINGS else cost.low for key, cost in used.items()}
    high = {key: cost.low if key in SAVINGS else cost.high for key, cost in used.items()}
    runs = [] if low == high else [(scenario, low), (scenario, high)]
    if scenario.joins_kernels and trace.links(scenario).doubtful:
        # A host that is paced by a camera looks like one that is slow to launch.
        scenario = replace(scenario, sure_pause_us=PAUSE_US)
        runs.append((scenario, high))
    if OVERLAP in scenario.rewrites:
        # A trace shows neither which data a kernel needs nor whether a copy engine exists.
        rest = tuple(name for name in scenario.rewrites if name != OVERLAP)
        runs.append((replace(scenario, rewrites=rest), high))
    return [rewritten(trace, *run) for run in runs]


def _outcome(table: pl.DataFrame) -> tuple[float, float, float]:
    return span_ms(table) or 0, total_ms(table, IS_KERNEL), total_ms(table, IS_COPY)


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
    low, high = low / noise, high * noise
    rows = [Row(name, "span_ms", "ms", value, low, high)]
    if measured_ms:
        value, low, high = (_off_pct(span, measured_ms) for span in (value, low, high))
        rows.append(Row(name, "change_pct", "%", value, low, high))
    return rows


def errors(predicted: Row, before_ms: float | None, after_ms: float) -> list[Row]:
    """The error of a predicted span, and that of predicting no change."""
    if predicted.value is None or before_ms is None:
        return [Row(predicted.scenario, "error_pct", "%", basis=predicted.basis)]
    low, high = (
        None if span is None else _off_pct(span, after_ms)
        for span in (predicted.low, predicted.high)
    )
    return [
        Row(predicted.scenario, "error_pct", "%", _off_pct(predicted.value, after_ms), low, high),
        Row(predicted.scenario, "no_change_error_pct", "%", _off_pct(before_ms, after_ms)),
    ]


def _off_pct(value: float, reference: float) -> float:
    return 100 * (value / reference - 1)


def rank(
    trace: Trace, kernels: tuple[str, ...], costs: Mapping[str, Cost]
) -> tuple[list[Row], Prediction | None]:
    """A row for each rewrite, then the costs and assumptions; and the best one's prediction.

    `basis` gives the evidence for a gain, or why there is no number.
    """
    scope = []
    if (count := len(trace.timed)) > MOST_COMMANDS:
        trace = trace.head(MOST_COMMANDS)
        why = (
            f"Only the first {MOST_COMMANDS:,} of {count:,} commands are ranked, and gains are "
            "shares of their span. --what-if simulates them all."
        )
        scope = [Row(RANKING, RANKED, "count", MOST_COMMANDS, basis=why)]
    answered: list[tuple[Row, Prediction]] = []
    unanswered = []
    for name in REWRITES:
        scenario = Scenario((name,), kernels=kernels)
        prediction = predict(trace, scenario, costs)
        change = next((row for row in prediction.rows if row.quantity == "change_pct"), None)
        if change is None:
            why = prediction.rows[0].basis or "the trace's span is zero"
            unanswered.append(Row(RANKING, GAIN, "%", name=name, basis=why))
        else:
            gains = (0.0 - (pct or 0) for pct in (change.value, change.high, change.low))
            value, low, high = gains
            row = Row(RANKING, GAIN, "%", value, low, high, name, _evidence(trace, scenario))
            answered.append((row, prediction))
    answered.sort(key=lambda each: -(each[0].value or 0))
    rests = dict.fromkeys(
        row._replace(scenario=RANKING, name=gain.name if row.quantity == NOTE else row.name)
        for gain, prediction in answered
        for row in prediction.rows
        if row.quantity in ("cost", NOTE)
    )
    best = answered[0][1] if answered else None
    return [*(row for row, _ in answered), *unanswered, *scope, *rests], best


def _evidence(trace: Trace, scenario: Scenario) -> str:
    """What the trace shows that the rewrite would take away."""
    (name,) = scenario.rewrites
    if name == ATOMICS:
        return f"{trace.requests(scenario).sum():,} round trips"
    if name == WORK_GROUP:
        return f"{trace.named(scenario).sum():,} passes"
    if not scenario.joins_kernels:
        which = IS_SHARING if name == FINE_SVM else IS_TRANSFER
        found = trace.timed.filter(which)
        what = (
            "copies" if found.select((pl.col("kind") == "copy").all()).item() else "copies and maps"
        )
        return f"{len(found):,} {what}, {total_ms(found, which):,.2f} ms"
    links, (_, start, end) = trace.links(scenario), stamps(trace.timed)
    gaps_us = np.maximum(start - end[links.awaited], 0)[links.joined]
    shown = [f"{len(gaps_us):,} gaps, {gaps_us.sum() / US_PER_MS:,.2f} ms"] if len(gaps_us) else []
    if name == PERSISTENT and not trace.groups.is_empty():
        shown.append(f"busiest core at {imbalance(core_loads(trace.groups)) or 1:.2f} x the mean")
    return "; ".join(shown)
