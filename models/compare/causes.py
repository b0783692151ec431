"""Which unit a change in GPU time comes from."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from framecast.models.compare.changes import Change
from framecast.models.compare.figures import CYCLES, MEMORY, Key, per_frame, unit_cycles
from framecast.models.compare.outcomes import BETTER, WORSE
from framecast.models.findings.units import UNIT_NAMES
from framecast.models.quantities import QUANTITIES
from framecast.models.schemas import SUSTAINED_BANDWIDTH_SHARE, UNIT_RATES, UNITS

# A unit explains a change when its own time moved by at least this share of it.
_EXPLAINING_SHARE = 0.5
# Time cannot grow faster than the work behind it, but both are measured with some error.
_KEEPING_UP = 0.8
_WORK = {
    unit: [name for name in UNIT_RATES if QUANTITIES[name].gpu_unit == unit] for unit in UNITS
} | {MEMORY: [MEMORY]}


@dataclass(frozen=True)
class Cause:
    unit: str | None
    sentence: str


def explain(time: Change, changes: Mapping[Key, Change]) -> Cause:
    """`time` has changed. A unit with a measured load is judged by it, any other by its work."""
    shares, growths = {}, {}
    for unit, names in _WORK.items():
        own, cycles = changes.get(unit_cycles(unit)), changes.get(CYCLES)
        if own and cycles and _difference(cycles):
            sustained = SUSTAINED_BANDWIDTH_SHARE if unit == MEMORY else 1
            if _follows(own, time):
                shares[unit] = _difference(own) / sustained / _difference(cycles)
            continue
        for name in names:
            work = changes.get(per_frame(name))
            if work and _follows(work, time) and _size(work) >= _KEEPING_UP * _size(time):
                growths[unit] = work

    if shares and max(shares.values()) >= _EXPLAINING_SHARE:
        unit = max(shares, key=lambda each: shares[each])
        return Cause(
            unit,
            f"The {UNIT_NAMES[unit]} unit explains it: its own time per frame moved by "
            f"{shares[unit]:.0%} of the change.",
        )
    if growths:
        unit = max(growths, key=lambda each: _size(growths[each]))
        return Cause(
            unit,
            f"The {UNIT_NAMES[unit]} unit is the likely cause: its work per frame changed by "
            f"{growths[unit].change_pct:+.0f}%, though its load was not measured.",
        )
    counted = [changes[per_frame(name)] for name in UNIT_RATES if per_frame(name) in changes]
    if not counted and not shares:
        return Cause(None, "No unit's work was counted on both sides, so the cause is unknown.")
    if both := changes.get(per_frame(MEMORY)):
        # Reads and writes share one port: either alone may grow a lot and cost little.
        counted = [*(c for c in counted if not c.key[0].startswith(MEMORY)), both]
    sentence = "The counters do not explain it."
    if moved := [f"{c.key[0]} {c.change_pct:+.0f}%" for c in counted if _follows(c, time)]:
        way = "rose" if (time.log_ratio or 0) > 0 else "fell"
        sentence += f" Work per frame {way} ({', '.join(moved)}), but not enough to be the cause."
    return Cause(None, sentence)


def _follows(change: Change, time: Change) -> bool:
    """Whether it moved the same way as the time, beyond doubt where doubt can be measured."""
    decided = change.error is None or change.verdict() in (BETTER, WORSE)
    return decided and (change.log_ratio or 0) * (time.log_ratio or 0) > 0


def _difference(change: Change) -> float:
    return (change.before or 0) * math.expm1(change.log_ratio or 0)


def _size(change: Change) -> float:
    return abs(change.log_ratio or 0)
