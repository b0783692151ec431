"""Whether a run, or a prediction, keeps to one rule of a budget."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from framecast.models.compare.budget import MIN, RULES, Limit, Rule
from framecast.models.compare.changes import RATES
from framecast.models.compare.figures import (
    FILL_RATE,
    HIGHER_IS_BETTER,
    MEMORY,
    TIME,
    WHOLE,
    Figure,
    Key,
    joined,
    lacks_mean,
    unseen,
)
from framecast.models.compare.outcomes import FAIL, MISSING, PASS, UNDECIDED, UNSETTLED
from framecast.models.tables import Row
from framecast.models.verdict import CAP, CAP_TOLERANCE, MISSES, OVERLAPPING

MEASURED, PREDICTED = "measured", "predicted"
MIN_FPS = RULES["min_fps"]
# Arithmetic may leave a figure this far on the wrong side of a limit that it equals.
_ROUNDING = 1e-9
# A run that was not seen whole can still show these.
_OF_ITS_LENGTH = ("duration_s", "unobserved_s")

# The rows of one prediction, by quantity.
Forecast = Mapping[str, Mapping[str, Any]]


class Outcome(NamedTuple):
    """What is known of one quantity, in its own unit, and what the rule makes of it."""

    verdict: str
    basis: str | None
    value: float | None = None
    low: float | None = None
    high: float | None = None
    evidence: str | None = None
    file: str | None = None
    # The run that was measured, or whose size was predicted.
    run: Row | None = None


def _held(
    rule: Rule, threshold: float, value: float | None, low: float | None, high: float | None
) -> str:
    """For a figure between `low` and `high`. An end that is None is open."""
    ends = (low or 0.0, math.inf if high is None else high)
    best, worst = ends[::-1] if rule.bound == MIN else ends
    way = 1 if rule.bound == MIN else -1

    def keeps(figure: float | None) -> bool:
        return (
            figure is not None
            and way * (figure - threshold * rule.scale * (1 - way * _ROUNDING)) >= 0
        )

    if keeps(worst) or not keeps(best):
        return PASS if keeps(worst) else FAIL
    return UNDECIDED if keeps(value) and 0 < worst < math.inf else UNSETTLED


def figure_for(rule: Rule, figures: Mapping[Key, Figure]) -> Figure | None:
    return figures.get(
        FILL_RATE if rule.quantity == "texture" and FILL_RATE in figures else rule.key
    )


def measured(rule: Rule, threshold: float, run: Row, figures: Mapping[Key, Figure]) -> Outcome:
    """For `min_fps`, the run is as `judge` gave it at the threshold."""
    figure = figure_for(rule, figures)
    if rule == MIN_FPS and (figure or run["verdict"]):
        found = _rate(run)
    elif figure:
        found = _figure(rule, threshold, run, figure)
    else:
        lacks_clock = rule.key == TIME and run["cycles_per_frame"]
        hint = ", for want of a clock. Give --gpu-mhz or --device" if lacks_clock else ""
        found = Outcome(MISSING, f"the run has no figure for {rule.quantity}{hint}")
    why = unseen(run) if rule.quantity not in _OF_ITS_LENGTH else None
    if lacks_mean(run) and (rule == MIN_FPS or rule.key in WHOLE):
        why = "this fleet output has only medians. Run `framecast fleet` again"
    if why and found.verdict != FAIL:
        found = found._replace(verdict=MISSING, basis=why)
    return found._replace(
        evidence=None if found.value is None else MEASURED, file=run["file"], run=run
    )


def _rate(run: Row) -> Outcome:
    if run["verdict"] != MISSES or run["fps_mean"] is None:
        return Outcome(
            FAIL if run["verdict"] == MISSES else PASS, None, run["fps"] or run["fps_mean"]
        )
    missed = f"it misses for {run['missed_pct']:.0f}% of its time" if run["missed_pct"] else None
    return Outcome(FAIL, joined(["the mean over time", missed]), run["fps_mean"])


def _figure(rule: Rule, threshold: float, run: Row, figure: Figure) -> Outcome:
    value, bases = figure.value, [figure.basis]
    if rule.quantity == "fps_uncapped" and (overhead_ms := run["overhead_ms"]):
        left_ms = max(1000 - overhead_ms * (run["refresh_hz"] or 0), 0)
        shared = min(1000 / (1000 / value + overhead_ms), left_ms * value / 1000)
        # A time that was taken from the GPU's load holds the compositor's already.
        value = max(shared, min(value, run["fps"] or 0))
        bases.append(f"after the compositor's {overhead_ms:.2f} ms a refresh")
    low: float | None = value
    if (
        rule.key in RATES
        and run["limited_by"] == CAP
        and value >= run["fps_cap"] * (1 - CAP_TOLERANCE)
    ):
        low = (max if rule.bound == MIN else min)(value, run["fps_cap"])
        bases.append(f"at its cap, so taken as {run['fps_cap']:g} FPS")
    high = low
    overlaps = rule.quantity in ("time_ms", "time_ms_p95") and (run["gpu_share"] or 0) > OVERLAPPING
    if figure.may_be_worse:
        low, high = (0.0, high) if rule.key in HIGHER_IS_BETTER else (low, None)
    elif overlaps and "gpu_time_ms" in (run["metrics"] or ()):
        low = 0.0
    ends = () if low == high else (low, high)
    return Outcome(_held(rule, threshold, value, low, high), joined(bases), value, *ends)


def predicted(limit: Limit, rule: Rule, forecast: Forecast, sources: Sequence[Row]) -> Outcome:
    """`sources` are the workload's runs. What is in doubt there is in doubt on the target."""
    names = ("memory_read", "memory_write") if rule.quantity == MEMORY else (rule.quantity,)
    if rule == MIN_FPS and "fps_sustained" in forecast:
        names = ("fps_sustained",)
    if lacking := [name for name in names if name not in forecast]:
        if rule.key in WHOLE and any(run[rule.quantity] is not None for run in sources):
            return Outcome(
                MISSING, f"{rule.quantity} is never predicted. Measure it on this device"
            )
        return Outcome(MISSING, f"no run has {' or '.join(lacking)} to predict from")

    # Reads and writes rise and fall together, so the ends of their ranges add up.
    def total(column: str) -> float | None:
        values = [forecast[name][column] for name in names]
        return None if None in values else sum(values)

    row = forecast[names[0]]
    bases = [
        f"at {limit.pixel_scale:g} x the pixels" if limit.pixel_scale not in (None, 1) else None,
        f"at {limit.gpu_mhz:g} MHz" if limit.gpu_mhz else None,
        f"capped at {limit.fps_cap:g} FPS" if limit.fps_cap else None,
        "with no cap" if limit.fps_cap == 0 else None,
        f"from {row['source_device']}" if row["source_device"] else None,
        row["basis"],
    ]
    value, low, high = map(total, ("predicted", "low", "high"))
    if low is None and high is None:
        return Outcome(MISSING, joined(bases), file=row["file"])
    if any((run["saturated_pct"] or 0) >= 50 for run in sources):
        low, high = (0.0, high) if rule.key in HIGHER_IS_BETTER else (low, None)
    verdict = _held(rule, limit.thresholds[rule], value, low, high)
    # `holds` also weighs the slow frames, the CPU, and what the source itself missed.
    if rule == MIN_FPS and (holds := forecast["fps"]["holds"]) != UNDECIDED:
        verdict = {"yes": PASS, "no": FAIL}.get(holds, verdict)
    elif rule == MIN_FPS and verdict in (PASS, UNDECIDED):
        verdict = UNSETTLED if any(run["verdict"] == MISSES for run in sources) else UNDECIDED
    if (why := next(filter(None, map(unseen, sources)), None)) and verdict != FAIL:
        verdict, bases = MISSING, [f"its source cannot show a pass: {why}"]
    return Outcome(verdict, joined(bases), value, low, high, PREDICTED, row["file"])
