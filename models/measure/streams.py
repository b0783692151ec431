"""Sorts a capture's readings by take, and by who made them: process, context and scope."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import reduce
from itertools import pairwise
from operator import or_
from typing import Any

import numpy as np
import polars as pl

from framecast.models.runs import Floats, Mask, Stream, Streams

# Metrics that count the GPU's work, in order of preference as the time axis of a run.
WORK = (
    *("gpu_time_ms", "clocks", "read_bytes", "write_bytes", "fragment_instructions"),
    *("fragment_alu_full", "fragment_alu_half", "fragment_efu", "vertex_instructions"),
    *("fragments", "vertices", "polygons", "shaders_busy", "alu_capacity", "texture_busy"),
)
# True of the whole device, whoever logged them.
OF_DEVICE = (
    *("gpu_hz", "gpu_load", "cpu_hz", "busiest_core"),
    *("temperature", "throttle_level", "power_w", "battery_pct"),
)
# True of the frames on screen, so they hold for whole-system counters too.
OF_FRAMES = (
    *("fps", "fps_cap", "refresh_hz", "width", "height", "frame_ms", "cpu_ms"),
    *("stale_frames", "swap_interval", "spacewarp_fps", "jank", "big_jank"),
    *("scene", "recorded_s", "ended_early", "restart"),
)
# These keep their last value until the next reading.
SETTINGS = ("gpu_hz", "fps_cap", "refresh_hz", "width", "height", "temperature", "throttle_level")
# A Trace's blocks of GPU time.
STAGES = ("binning_ms", "render_ms")
BLOCKS = ("surface_ms", *STAGES)
# No counter reads outside these. A damaged cell may, and would overflow all that follows from it.
SMALLEST, LARGEST = 1e-9, 1e18
# A lone FPS this many times its neighbours is the profiler catching up (531 in a 30 FPS app).
# A lone low one may be a real hitch, so it stays.
FPS_LEAP = 4

KEYS = ["process", "context", "scope", "metric"]
# A stream for each value of KEYS. Where there is no time axis, the times are NaN.
Keyed = Mapping[tuple[Any, ...], Stream]
# With more blocks than this, the metrics' rows take turns.
_MOST_BLOCKS = 1000
# Shorter pieces are rows out of order, as in a file that was sorted by another column.
_LEAST_TAKE = 3


@dataclass(eq=False)
class Group:
    process: str | None
    context: str | None
    scope: str | None
    streams: Streams = field(default_factory=dict)

    @property
    def name(self) -> str:
        name = self.process or self.scope or "unnamed"
        return f"{name}[{self.context}]" if self.context else name

    def holds(self, metrics: Iterable[str]) -> bool:
        return any(top(self.streams[name]) > 0 for name in metrics if name in self.streams)

    @property
    def has_blocks(self) -> bool:
        return not self.streams.keys().isdisjoint(BLOCKS)


def top(stream: Stream) -> float:
    """The highest reading, or NaN. Exports write -1 for "unavailable"."""
    highest = float(np.fmax.reduce(stream.value))
    if highest >= LARGEST:
        highest = float(np.fmax.reduce(valid(stream.value)))
    return highest * (highest >= SMALLEST) if highest >= 0 else np.nan


def valid(value: Floats) -> Floats:
    return np.where((value >= 0) & (value < LARGEST), value * (value >= SMALLEST), np.nan)


def where(stream: Stream, kept: Mask) -> Stream:
    return stream if kept.all() else Stream(stream.time_s[kept], stream.value[kept])


def played(fps: Stream) -> Stream:
    """The readings from the first frame on. A zero before it is start-up, and after it a freeze."""
    value = fps.value
    if 0 < (highest := value.max()) < FPS_LEAP * value.min() and highest < LARGEST:
        return fps
    known = valid(value)
    kept = (known >= 0) & np.logical_or.accumulate(known > 0)
    leaps = np.flatnonzero(value[1:-1] > FPS_LEAP * np.fmax(value[:-2], value[2:])) + 1
    if leaps.size and kept.any():  # a good second between two freezes is no leap
        kept[leaps] &= value[leaps] <= 2 * np.quantile(known[known > 0], 0.9, method="lower")
    return where(Stream(fps.time_s, known), kept)


def period_of(time_s: Floats) -> float:
    """The usual step, from some in the middle."""
    some = time_s[max(time_s.size // 2 - 32, 0) :][:64]
    steps = some[1:] - some[:-1]
    steps.sort()
    return float(steps[(steps.size - 1) // 2]) if steps.size else 0.0


def streams_in(samples: pl.DataFrame) -> Keyed:
    """A long table's streams. Most exports have one block of rows for each, which is not copied."""
    differs = (samples[n].ne_missing(samples[n].shift()) for n in KEYS)
    firsts = reduce(or_, differs).arg_true().head(_MOST_BLOCKS).to_list()
    parts = [samples[first:end] for first, end in pairwise([*firsts, samples.height])]
    if len(firsts) == _MOST_BLOCKS or samples[firsts].n_unique(KEYS) < len(firsts):
        parts = samples.partition_by(KEYS)
    return {p[KEYS].row(0): Stream(p["time_s"].to_numpy(), p["value"].to_numpy()) for p in parts}


def is_timed(streams: Keyed) -> bool:
    return any(not np.isnan(np.fmax.reduce(each.time_s)) for each in streams.values())


def takes_in(streams: Keyed, period_s: float | None) -> list[list[Group]]:
    """Each take's groups, with their streams in time order. Untimed samples are a period apart."""
    if not is_timed(streams):
        count = max((each.value.size for each in streams.values()), default=0)
        time_s = np.arange(count, dtype=np.float64) * (period_s or 1.0)
        streams = {key: Stream(time_s[: v.size], v) for key, (_, v) in streams.items()}
    axes = {id(each.time_s): each.time_s for each in streams.values()}
    if all((each[1:] >= each[:-1]).all() and each[0] == each[0] for each in axes.values()):
        return [_grouped(streams)]
    return [_grouped({key: _sorted(each) for key, each in t.items()}) for t in _takes(streams)]


def _grouped(streams: Keyed) -> list[Group]:
    groups: dict[tuple[str | None, ...], Group] = {}
    for key, stream in streams.items():
        if stream.value.size and key[3] is not None:
            group = groups.get(key[:3]) or groups.setdefault(key[:3], Group(*key[:3]))
            group.streams[key[3]] = stream
    return list(groups.values())


def _sorted(stream: Stream) -> Stream:
    order = np.argsort(stream.time_s, kind="stable")[: np.count_nonzero(~np.isnan(stream.time_s))]
    return Stream(stream.time_s[order], stream.value[order])


def _takes(streams: Keyed) -> list[Keyed]:
    """A take ends where the streams go back over time that they have already covered."""
    # A Trace lists its blocks track by track, so their times do go back.
    cuts = {k: _restarts(s.time_s) for k, s in streams.items() if k[3] not in (*BLOCKS, "swap_ms")}
    again = [key[3] for key, each in cuts.items() if each]
    if 2 * len(again) < max(len(cuts), 1) and not {"fps", "frame_ms"} & set(again):
        return [streams]
    takes = defaultdict[int, dict[Any, Stream]](dict)
    for key, (time_s, value) in streams.items():
        own = cuts.get(key, [])
        for take, piece in enumerate(map(Stream, np.split(time_s, own), np.split(value, own))):
            takes[take][key] = piece
    return list(takes.values())


def _restarts(time_s: Floats) -> list[int]:
    steps_s = np.diff(time_s)
    if not (cuts := np.flatnonzero(steps_s < 0) + 1).size:
        return []
    edges = np.array([0, *cuts, time_s.size])
    repeats = (time_s[edges[2:] - 1] > time_s[edges[:-2]]).all()
    if not repeats or np.median(np.diff(edges)) < _LEAST_TAKE:
        return []
    # Rows that were sorted by value fall back into one even series, and takes fall between or on
    # each other.
    is_denser = np.diff(np.sort(time_s)).min() <= 0.55 * steps_s[steps_s >= 0].min()
    return cuts.tolist() if is_denser else []
