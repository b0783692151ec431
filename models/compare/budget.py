"""A budget file's limits, and whether a run or a prediction keeps to each."""

import math
import sys
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec import Meta, Struct

from framecast.models.compare import figures
from framecast.models.compare.figures import KEYS, MEMORY, Figure, Key, joined, per_second
from framecast.models.compare.gate import unseen
from framecast.models.compare.outcomes import FAIL, MISSING, PASS, UNDECIDED, UNSETTLED
from framecast.models.errors import InputError
from framecast.models.quantities import QUANTITIES, UNIT_RATES, WHOLE_RUN
from framecast.models.records import Positive, Text, check_version, convert, spelt
from framecast.models.tables import Row
from framecast.models.verdict import CAP, CAP_TOLERANCE, MISSES, OVERLAPPING

VERSION = 1
MIN, MAX = "min", "max"
MEASURED, PREDICTED = "measured", "predicted"
# A run that was not seen whole can still show these.
_OF_ITS_LENGTH = ("duration_s", "unobserved_s")

# The rows of one prediction, by quantity.
Forecast = Mapping[str, Mapping[str, Any]]


class Rule(NamedTuple):
    """What a key of the budget limits. One `unit` is `scale` of the reading's own."""

    quantity: str
    key: Key
    bound: str
    unit: str
    scale: float = 1.0


# A rate over the FPS stands for a Snapshot's count.
_KEYS = KEYS | {f"{name}_per_frame": figures.per_frame(name) for name in UNIT_RATES}
RULES = {
    f"{bound}_{name}": Rule(name, _KEYS[name], bound, each.unit)
    for name, each in QUANTITIES.items()
    for bound in (MIN, MAX)
} | {
    f"max_{word}_gbs": Rule(name, per_second(name), MAX, "GB/s", 1e9)
    for word, name in (
        ("memory", MEMORY),
        ("read", "memory_read"),
        ("write", "memory_write"),
    )
}
MIN_FPS = RULES["min_fps"]

_FromZero = Annotated[float, Meta(ge=0, le=sys.float_info.max, description="a number from 0 up")]
_Names = Annotated[
    Text | Annotated[list[Text], Meta(min_length=1)],
    Meta(description="a name in quotes, or a list of them"),
]


class _Where(Struct):
    name: Text | None = None
    device: _Names | None = None
    workload: _Names | None = None
    scene: _Names | None = None
    gpu_mhz: Positive | None = None
    fps_cap: _FromZero | None = None
    pixel_scale: Positive | None = None


# One `[[limit]]` table.
_Table: Any = msgspec.defstruct(
    "Table",
    [(key, _FromZero if r.quantity in WHOLE_RUN else Positive, None) for key, r in RULES.items()],
    bases=(_Where,),
)


class _File(Struct):
    version: int
    limit: Any = None


class Limit(NamedTuple):
    """With no `devices` or `workloads`, it holds for each one measured."""

    name: str
    thresholds: Mapping[Rule, float]
    devices: list[str]
    workloads: list[str]
    scenes: list[str]
    gpu_mhz: float | None
    fps_cap: float | None
    pixel_scale: float | None


def limits_of(document: Mapping[str, Any], file: str) -> list[Limit]:
    """The limits in a budget file's tables. A key that is not understood is an error."""
    check_version(document, VERSION, file, "budget")
    if misplaced := [key for key in document if spelt(key) in RULES]:
        raise InputError(f"{file}: {misplaced[0]} belongs below a [[limit]] line")
    if not (tables := convert(document, _File, file).limit):
        raise InputError(f"{file}: it sets no limit. Add a [[limit]] table with, say, min_fps = 60")
    return [_limit(each, f"limit {n}", file) for n, each in enumerate(_listed(tables), 1)]


def _limit(typed: Any, name: str, file: str) -> Limit:
    where = f"{file}: {name}"
    # The closest spelling would be the wrong key.
    if isinstance(typed, Mapping) and (key := next((k for k in typed if "bandwidth" in k), None)):
        raise InputError(f'{where}: unknown key "{key}". Did you mean max_memory_gbs?')
    table = convert(typed, _Table, where)
    thresholds = {RULES[key]: getattr(table, key) for key in map(spelt, typed) if key in RULES}
    if not thresholds:
        raise InputError(f"{where}: it limits nothing. Add a key such as min_fps or max_time_ms")
    devices, workloads, scenes = (
        [each.strip() for each in _listed(names or [])]
        for names in (table.device, table.workload, table.scene)
    )
    conditions = table.gpu_mhz, table.fps_cap, table.pixel_scale
    return Limit((table.name or name).strip(), thresholds, devices, workloads, scenes, *conditions)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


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
    least, most, limit = low or 0.0, math.inf if high is None else high, threshold * rule.scale
    worst, best = (least, most) if rule.bound == MIN else (most, least)

    def keeps(figure: float) -> bool:
        is_within = figure > limit if rule.bound == MIN else figure < limit
        return is_within or math.isclose(figure, limit)

    if keeps(worst):
        return PASS
    if not keeps(best):
        return FAIL
    return UNDECIDED if value is not None and keeps(value) and 0 < worst < math.inf else UNSETTLED


def figure_for(rule: Rule, own: Mapping[Key, Figure]) -> Figure | None:
    fill_rate = own.get(figures.FILL_RATE) if rule.quantity == "texture" else None
    return fill_rate or own.get(rule.key)


def measured(rule: Rule, threshold: float, run: Row, own: Mapping[Key, Figure]) -> Outcome:
    """For `min_fps`, the run is as `judge` gave it at the threshold."""
    figure = figure_for(rule, own)
    if rule == MIN_FPS and (figure or run["verdict"]):
        found = _rate(run, threshold)
    elif figure:
        found = _figure(rule, threshold, run, figure)
    else:
        lacks_clock = rule.key == figures.TIME and run["cycles_per_frame"]
        hint = ", for want of a clock. Give --gpu-mhz or --device" if lacks_clock else ""
        found = Outcome(MISSING, f"the run has no figure for {rule.quantity}{hint}")
    if (why := unseen(run)) and rule.quantity not in _OF_ITS_LENGTH and found.verdict != FAIL:
        found = found._replace(verdict=MISSING, basis=why)
    evidence = None if found.value is None else MEASURED
    return found._replace(evidence=evidence, file=run["file"], run=run)


def _rate(run: Row, threshold: float) -> Outcome:
    """The value is the median, unless that would hide why it fails."""
    median = run["fps_mean"] if run["fps"] is None else run["fps"]
    if run["verdict"] != MISSES:
        return Outcome(PASS, None, median)
    if run["fps_mean"] is None or median < threshold * (1 - CAP_TOLERANCE):
        return Outcome(FAIL, None, median)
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
    judged, cap = value, run["fps_cap"]
    is_capped = rule.key in figures.RATES and run["limited_by"] == CAP
    if is_capped and value >= cap * (1 - CAP_TOLERANCE):
        judged = max(value, cap) if rule.bound == MIN else min(value, cap)
        bases.append(f"at its cap, so taken as {cap:g} FPS")
    overlaps = (run["gpu_share"] or 0) > OVERLAPPING and "gpu_time_ms" in (run["metrics"] or ())
    if figure.may_be_worse:
        low, high = (0.0, judged) if rule.key in figures.HIGHER_IS_BETTER else (judged, None)
    elif overlaps and rule.quantity in ("time_ms", "time_ms_p95"):
        low, high = 0.0, judged
        bases.append("an upper bound, since the GPU works on several frames at once")
    else:
        return Outcome(_held(rule, threshold, value, judged, judged), joined(bases), value)
    return Outcome(_held(rule, threshold, value, low, high), joined(bases), value, low, high)


def predicted(limit: Limit, rule: Rule, forecast: Forecast, sources: Sequence[Row]) -> Outcome:
    """`sources` are the workload's runs. What is in doubt there is in doubt on the target."""
    names = ("memory_read", "memory_write") if rule.quantity == MEMORY else (rule.quantity,)
    if rule == MIN_FPS and "fps_sustained" in forecast:
        names = ("fps_sustained",)
    if lacking := [name for name in names if name not in forecast]:
        if rule.key in figures.WHOLE and any(run[rule.quantity] is not None for run in sources):
            return Outcome(MISSING, f"{rule.quantity} is never predicted. Measure it there")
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
        low, high = (0.0, high) if rule.key in figures.HIGHER_IS_BETTER else (low, None)
    verdict = _held(rule, limit.thresholds[rule], value, low, high)
    # `holds` also weighs the slow frames, the CPU, and what the source itself missed.
    if rule == MIN_FPS and (holds := forecast["fps"]["holds"]) != UNDECIDED:
        verdict = {"yes": PASS, "no": FAIL}.get(holds, verdict)
    elif rule == MIN_FPS and verdict in (PASS, UNDECIDED):
        missed = any(run["scope"] and run["verdict"] == MISSES for run in sources)
        verdict = UNDECIDED if row["likely_holds"] and not missed else UNSETTLED
    if (why := next(filter(None, map(unseen, sources)), None)) and verdict != FAIL:
        verdict, bases = MISSING, [f"its source cannot show a pass: {why}"]
    return Outcome(verdict, joined(bases), value, low, high, PREDICTED, row["file"])
