"""A budget file: its limits, and what each holds for."""

import sys
from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec import Meta, Struct

from framecast.models.compare.figures import KEYS, MEMORY, Key, per_frame, per_second
from framecast.models.errors import InputError
from framecast.models.quantities import QUANTITIES, UNIT_RATES, WHOLE_RUN
from framecast.models.records import Positive, Text, check_version, convert, spelt

VERSION = 1
MIN, MAX = "min", "max"


class Rule(NamedTuple):
    """What a key of the budget limits. One `unit` is `scale` of the reading's own."""

    quantity: str
    key: Key
    bound: str
    unit: str
    scale: float = 1.0


# A rate over the FPS stands for a Snapshot's count.
_KEYS = KEYS | {f"{name}_per_frame": per_frame(name) for name in UNIT_RATES}
RULES = {
    f"{bound}_{name}": Rule(name, _KEYS[name], bound, each.unit)
    for name, each in QUANTITIES.items()
    for bound in (MIN, MAX)
} | {
    f"max_{word}_gbs": Rule(name, per_second(name), MAX, "GB/s", 1e9)
    for word, name in (("memory", MEMORY), ("read", "memory_read"), ("write", "memory_write"))
}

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
