"""Which unit a change in GPU time comes from."""

from collections.abc import Mapping
from typing import NamedTuple

from framecast.models.compare.changes import Change
from framecast.models.compare.figures import CYCLES, MEMORY, TIME, Key, per_frame, unit_cycles
from framecast.models.quantities import QUANTITIES
from framecast.models.schemas import SUSTAINED_BANDWIDTH_SHARE, UNIT_RATES, UNITS

# A unit explains a change when its own time moved by at least this share of it.
_EXPLAINING_SHARE = 0.5
# Time cannot grow faster than the work behind it, but both are measured with some error.
_KEEPING_UP = 0.8
# Reads and writes share one port: either alone may grow a lot and cost little.
_WORK = {name: QUANTITIES[name].gpu_unit for name in UNIT_RATES if not name.startswith(MEMORY)}
_WORK[MEMORY] = MEMORY
# What a cause rests on, beside the rows of `diff`.
EVIDENCE = {per_frame(MEMORY), *map(unit_cycles, UNITS)}


class Cause(NamedTuple):
    """`share` is the unit's change in time over the frame's. Without it, `unit` is only likely."""

    unit: str | None = None
    share: float | None = None


def cause_of(changes: Mapping[Key, Change], tolerance_pct: float) -> Cause | None:
    """None if GPU time is unchanged. A unit with a load is judged by it, any other by its work."""
    time = changes.get(TIME) or changes.get(CYCLES)
    if not (time and time.has_moved(tolerance_pct)):
        return None

    def keeps_up(change: Change) -> float:
        """Its change over that of the time, in logarithms."""
        return (change.log_ratio or 0) / (time.log_ratio or 1) if change.has_moved() else 0

    shares, cycles = {}, changes.get(CYCLES)
    for unit in UNITS:
        if (own := changes.get(unit_cycles(unit))) and cycles and cycles.rise:
            sustained = SUSTAINED_BANDWIDTH_SHARE if unit == MEMORY else 1
            shares[unit] = own.rise / sustained / cycles.rise if keeps_up(own) > 0 else 0
    if max(shares.values(), default=0) >= _EXPLAINING_SHARE:
        return Cause(*max(shares.items(), key=lambda each: each[1]))
    paces = [
        (keeps_up(changes[per_frame(name)]), owner)
        for name, owner in _WORK.items()
        if owner and owner not in shares and per_frame(name) in changes
    ]
    pace, likeliest = max(paces, default=(0, None))
    return Cause(likeliest if pace >= _KEEPING_UP else None)
