"""GPU counters. They count the whole GPU, and come every millisecond or so.

Samples are laid out in tables with a row for each counter and a column for each time.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from google.protobuf.message import DecodeError

from framecast.models.metrics import metric_id
from framecast.models.notes import Note, assumption, warning
from framecast.models.runs import Floats
from framecast.parsers.android.perfetto.clocks import Batch
from framecast.parsers.android.perfetto.rows import Ints, Rows, groups, text
from framecast.parsers.android.perfetto.schema import messages
from framecast.parsers.android.perfetto.windows import Losses, Span, Windows
from framecast.parsers.android.surfaces import SECOND_NS
from framecast.parsers.samples import Stream

# Mali counts what happened in each sample. The names are those of Arm's libGPUCounters.
_MALI_COUNTS = {
    "gpu active cycles": "clocks",
    "pixels": "fragments",
    "total input primitives": "polygons",
    "output external read bytes": "read_bytes",
    "output external write bytes": "write_bytes",
    "texture unit read bytes from external memory": "texture_read_bytes",
}
_MALI = _MALI_COUNTS | {"gpu utilization": "gpu_load"}
# Mesa marks the counters that it doubts.
_DOUBTED = "(?) "
# Perfetto's units in bytes, hertz and seconds.
_UNITS = {8: 1e3, 9: 1e6, 10: 1e9, 14: 1e3, 15: 1e6, 16: 1e9}
_TIME_UNITS = {19: 1e-9, 20: 1e-6, 21: 1e-3, 22: 1.0}
_LOOKS_FORWARD = 2
_PIXELS = assumption(
    "pixels-for-fragments",
    "The fragment rate is Mali's count of output pixels, which leaves out overdraw.",
)
# Mali describes about 400 counters. Samples are laid out in tables of at most this many cells.
_MOST_COUNTERS, _TABLE_CELLS = 1000, 1_000_000
# Merged into one message, an event's counters give their ids and values as two lists. Those pair
# up where all values are doubles, as Adreno's are, and that takes a third of the time.
_MERGED = messages(
    {
        "Event": "counters 2 Counters",
        "Counters": "counter_id* 1 int64, int_value* 2 int64, double_value* 3 double",
    }
)["Event"]
_MARK_ID = -1
_MARK = _MERGED(counters={"counter_id": [_MARK_ID]}).SerializeToString()
# A ratio is weighted by the work that it is a ratio of: the product of these, where sampled.
_BUSY = "busy"
_WORK = {
    (_BUSY,): (
        *("shaders_busy", "shaders_stalled", "texture_busy", "texture_stall", "vertex_stall"),
        *("memory_stall", "bus_busy"),
    ),
    (_BUSY, "shaders_busy"): (
        *("alu_capacity", "alus_working", "efus_working"),
        *("shading_vertices", "shading_fragments", "shading_compute"),
    ),
    ("vertices",): ("alu_per_vertex", "efu_per_vertex", "textures_per_vertex", "bytes_per_vertex"),
    ("fragments",): (
        *("alu_per_fragment", "efu_per_fragment", "textures_per_fragment", "bytes_per_fragment"),
    ),
}
_WORK_OF = {metric: work for work, ratios in _WORK.items() for metric in ratios}
# Samples are added up in pieces of this length as they are read, so that none need be kept.
_PIECE_NS = SECOND_NS / 10
# A longer step is a pause in the sampling.
_LONGEST_STEP_NS = 10 * SECOND_NS
# After a zero, a step of this many usual ones holds zeros that were left out.
_SKIPPED_STEPS = 20


class Counter(NamedTuple):
    metric: str
    factor: float
    is_count: bool
    looks_forward: bool


def metric_of(name: str) -> str | None:
    name = name.removeprefix(_DOUBTED)
    return _MALI.get(name.casefold()) or metric_id(name)


def _counters_in(descriptor: Any) -> dict[int, Counter]:
    found = {}
    for spec in descriptor.specs:
        name = text(spec.name).removeprefix(_DOUBTED)
        metric = metric_of(name)
        per_s = [_TIME_UNITS[unit] for unit in spec.denominator_units if unit in _TIME_UNITS]
        factor = np.prod([_UNITS.get(unit, 1) for unit in spec.numerator_units]) / np.prod(per_s)
        found[spec.counter_id] = Counter(
            metric or name or f"Counter {spec.counter_id}",
            float(factor) if metric else 1.0,
            name.casefold() in _MALI_COUNTS and not per_s,
            spec.value_direction == _LOOKS_FORWARD,
        )
    return found


@dataclass
class _Sampler:
    """One producer's counters, by id, and its latest sample."""

    counters: dict[int, Counter]
    last_ns: float = np.nan
    last: dict[int, float] = field(default_factory=dict)


class Counters:
    def __init__(self) -> None:
        # By sequence, by scope and interned id, or under None those of all sequences.
        self._described: dict[Any, dict[int, Counter]] = defaultdict(dict)
        self._interned_gpus: dict[Any, int] = {}
        self._samplers: dict[Any, _Sampler] = {}
        # By GPU and metric: starts, ends, amounts and weights.
        self._pieces: dict[int, dict[str, list[tuple[Floats, ...]]]] = defaultdict(dict)
        self._has_undescribed = self._counts_pixels = False
        self._losses = Losses()

    def add(self, batch: Batch, interned: Rows) -> None:
        for row, each in interned.messages("gpu_counter_descriptors"):
            key = (int(batch.scope[interned.packet[row]]), each.iid)
            self._described[key] = _counters_in(each.counter_descriptor)
            self._interned_gpus[key] = each.gpu_id
        events = batch.packets.child("gpu_counter_event")
        sequence, time_ns = batch.sequence[events.packet], batch.time_ns[events.packet]
        for row, descriptor in events.messages("counter_descriptor"):
            for owner in (int(sequence[row]), None):
                self._described[owner] |= _counters_in(descriptor)
        self._losses.of_packets(batch, events.packet)
        counts, ids, values = _samples(events)
        iid = events.get("counter_descriptor_iid", -1)
        scope = np.where(iid < 0, 0, batch.scope[events.packet])
        is_sample = np.isfinite(time_ns) & (counts > 0)
        for (gpu, number, own, id_), rows in groups(events.get("gpu_id"), sequence, scope, iid):
            name = (own, id_) if own else number if number in self._described else None
            sampler = self._samplers.setdefault((gpu, number), _Sampler({}))
            sampler.counters = self._described[name]
            rows = rows[is_sample[rows]]
            times_ns, places = np.unique(time_ns[rows], return_inverse=True)
            line = np.full(len(events), -1)
            line[rows] = places
            counted = self._interned_gpus.get(name) or gpu
            self._tabulate(counted, sampler, times_ns, line.repeat(counts), ids, values)

    def _tabulate(
        self, gpu: int, sampler: _Sampler, times_ns: Floats, line: Ints, ids: Ints, values: Floats
    ) -> None:
        """Lays out the values whose `line` is a place in `times_ns`, a row for each counter."""
        if (line < 0).any():
            line, ids, values = line[line >= 0], ids[line >= 0], values[line >= 0]
        known = sorted(sampler.last.keys() & sampler.counters.keys())
        column = np.searchsorted(known, ids)
        if (is_new := np.append(known, np.nan)[column] != ids).any():
            sampled = {*known, *np.unique(ids[is_new]).tolist()}
            known = sorted(sampled & sampler.counters.keys())[:_MOST_COUNTERS]
            is_known = np.isin(ids, known)
            self._has_undescribed |= not is_known.all()
            line, ids, values = line[is_known], ids[is_known], values[is_known]
            column = np.searchsorted(known, ids)
        if not known or not line.size:
            return
        counters, height = [sampler.counters[each] for each in known], _TABLE_CELLS // len(known)
        for first in range(0, times_ns.size, height):
            edges_ns = np.append(sampler.last_ns, times_ns[first : first + height])
            table = np.full((len(known), edges_ns.size), np.nan)
            table[:, 0] = [sampler.last.get(each, np.nan) for each in known]
            inside = slice(None) if times_ns.size <= height else line // height == first // height
            table.ravel()[(column * edges_ns.size + line + (1 - first))[inside]] = values[inside]
            table = _filled(table, counters)
            sampler.last_ns = edges_ns[-1]
            sampler.last = dict(zip(known, table[:, -1].tolist(), strict=True))
            for metric, pieces in _pieces_of(edges_ns, table, counters).items():
                self._pieces[gpu].setdefault(metric, []).append(pieces)
        self._counts_pixels |= any(c.is_count and c.metric == "fragments" for c in counters)

    def times_ns(self) -> list[Floats]:
        """The edges of the time that has samples."""
        # The metrics of one table share their arrays of edges.
        edges = {id(x): x for each in self._main().values() for pieces in each for x in pieces[:2]}
        return [each[np.isfinite(each)] for each in edges.values()]

    def streams(self, span: Span, notes: list[Note]) -> list[Stream]:
        if self._has_undescribed:
            said = "some GPU counters have lost their names, and are left out"
            notes.append(warning("undescribed-counters", f"{said}. Record with a larger buffer"))
        edges = np.concatenate([[], *self.times_ns()])
        if not (edges := edges[span.holds(edges)]).size:
            return []
        notes += [_PIXELS] * self._counts_pixels
        windows = Windows(span, edges, self._losses)
        return [
            windows.stream(metric, windows.means(*map(np.concatenate, zip(*pieces, strict=True))))
            for metric, pieces in self._main().items()
        ]

    def _main(self) -> dict[str, list[tuple[Floats, ...]]]:
        """Those of the first GPU."""
        return self._pieces[min(self._pieces)] if self._pieces else {}


def _samples(events: Rows) -> tuple[Ints, Ints, Floats]:
    """How many values each event has, and each value's counter and number."""
    try:
        merged = _MERGED.FromString(_MARK.join(events.items)).counters
        ids, values = np.array(merged.counter_id, np.int64), np.array(merged.double_value, float)
        is_mark = ids == _MARK_ID
        counts = np.diff(np.flatnonzero(is_mark), prepend=-1, append=ids.size) - 1
        if (counts.size, counts.sum()) == (len(events), values.size) and not merged.int_value:
            return counts, ids[~is_mark], values
    except DecodeError:
        pass
    counters = Rows("CounterValues", events.items, events.damage).child("counters")
    values = counters.get("double_value", 0.0)
    rows, whole = counters.each("int_value")
    values[rows] = whole
    return np.bincount(counters.parent, minlength=len(events)), counters.get("counter_id"), values


def _filled(table: Floats, counters: list[Counter]) -> Floats:
    """Fills the times at which only other counters were sampled.

    A zero holds until the next value, since repeated zeros may be left out. Otherwise a value
    covers the time back to the one before it, or on to the next if it looks forward.
    """
    places = np.arange(table.shape[1])
    for index in np.flatnonzero(np.isnan(table).any(axis=1)).tolist():
        values, counter = table[index], counters[index]
        is_read = ~np.isnan(values)
        before = values[np.maximum.accumulate(np.where(is_read, places, 0))]
        after = values[np.minimum.accumulate(np.where(is_read, places, places[-1])[::-1])[::-1]]
        if counter.is_count:
            between = before * 0
        elif counter.looks_forward:
            between = before
        else:
            between = np.where(before == 0, 0, after + before * 0)
        table[index] = np.where(is_read, values, between)
    return table


def _pieces_of(
    edges_ns: Floats, table: Floats, counters: list[Counter]
) -> dict[str, tuple[Floats, ...]]:
    """Each metric's starts, ends, amounts and weights; its mean is amount over weight."""
    step_ns = np.diff(edges_ns)
    is_step = (step_ns > 0) & (step_ns <= _LONGEST_STEP_NS)
    if not is_step.any():
        return {}
    usual_ns = np.median(step_ns[is_step])
    is_long = np.flatnonzero(step_ns > _SKIPPED_STEPS * usual_ns)
    step_s = np.where(is_step, step_ns, 0) / SECOND_NS
    rates: dict[str, Floats] = {}
    for counter, values in zip(counters, table, strict=True):
        rate = (values[:-1] if counter.looks_forward else values[1:]) * counter.factor
        if counter.is_count:
            rate /= step_s
        elif counter.metric not in _WORK_OF and not counter.looks_forward:
            rate[is_long] *= np.where(values[is_long] == 0, usual_ns / step_ns[is_long], 1)
        rate[~((rate > -1) & (rate < np.inf))] = np.nan  # -1 is "unavailable"
        rates.setdefault(counter.metric, rate)
    # The whole system's clocks may count idle cycles too, which its load does not.
    works = {name: rate for name, rate in rates.items() if (rate > 0).any()}
    if busy := next((each for each in ("gpu_utilization", "clocks") if each in works), None):
        works[_BUSY] = works[busy]
    # A piece ends with each tenth of a second, and on either side of a pause.
    firsts = np.flatnonzero(
        (np.diff(edges_ns[1:] // _PIECE_NS, prepend=np.nan) != 0)
        | np.append(True, ~is_step[:-1])
        | ~is_step
    )
    starts_ns = np.where(is_step[firsts], edges_ns[firsts], np.nan)
    ends_ns = np.where(is_step[firsts], edges_ns[np.append(firsts[1:], step_s.size)], np.nan)
    pieces = {}
    for metric, rate in rates.items():
        weight = step_s
        for work in _WORK_OF.get(metric, ()):
            weight = weight * works.get(work, 1)
        amount = rate * weight
        if (is_unknown := np.isnan(amount)).any():
            amount, weight = np.where(is_unknown, 0, amount), np.where(is_unknown, 0, weight)
        sums = (np.add.reduceat(each, firsts) for each in (amount, weight))
        pieces[metric] = (starts_ns, ends_ns, *sums)
    return pieces
