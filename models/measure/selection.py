"""Assigns a capture's streams to runs: by take, by process, and by the time that was chosen.

These are a few decisions for each file, made on views of its columns. All that is done for each
sample comes later, for many runs at once.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from framecast.models.devices.catalogue import Device
from framecast.models.errors import InputError
from framecast.models.measure import frames, processes, trace
from framecast.models.measure.streams import (
    SETTINGS,
    WORK,
    Group,
    Keyed,
    is_timed,
    played,
    takes_in,
    top,
    valid,
    where,
)
from framecast.models.measure.windows import Spans, chosen_time, matching, scenes_in
from framecast.models.metrics import metrics
from framecast.models.notes import Note, assumption, basis, warning
from framecast.models.runs import Conditions, Stream, Streams, median
from framecast.models.schemas import SYSTEM
from framecast.models.text import listed
from framecast.models.units import CLOCK_HZ
from framecast.models.verdict import GIVEN

# The level is logged in whole percent, so fewer steps than this give little but rounding.
_LEAST_BATTERY_STEPS = 3
# The metrics that may give a run its time axis, the best first.
LEADING = (*WORK, "gpu_utilization", "fps", "gpu_load")
_NO_SIGN_OF_WORK = {"fps", "cpu_utilization", "cpu_hz", "busiest_core", "temperature"}
_MAY_BE_ZERO = ("stale_frames", "throttle_level", "foveation", "jank", "big_jank")


@dataclass
class Selection:
    """What is to become one run. `facts` are columns of its row."""

    streams: Streams
    conditions: Conditions
    device: Device | None
    facts: dict[str, Any]
    notes: list[Note] = field(default_factory=list)
    # None is all of its time.
    kept: Spans | None = None
    scenes: Mapping[str, Spans] = field(default_factory=dict)
    # Its rows of `slices`: a Trace's surfaces, or a Snapshot's draws and passes.
    slices: pl.DataFrame | None = None

    def __post_init__(self) -> None:
        target = self.conditions.target_fps
        said = {"device": self.conditions.device, "target_fps": target}
        said["due_s"] = self.conditions.due_s
        self.facts = said | {"target_source": GIVEN if target else None} | self.facts

    def part(self, spans: Spans, **facts: Any) -> "Selection":
        """A scene or a phase."""
        kept = spans if self.kept is None else self.kept.without(spans.rest())
        return Selection(self.streams, self.conditions, self.device, self.facts | facts, [], kept)


def select(
    streams: Keyed,
    conditions: Conditions,
    device: Device | None,
    scene_names: Sequence[str] = (),
    surfaces: pl.DataFrame | None = None,
) -> list[Selection]:
    """One for each take, process, context and scope that has readings, the main one first."""
    timed = is_timed(streams) or conditions.period_s is not None
    if not timed and conditions.is_windowed:
        raise InputError("it has no time axis for a window. Give --period, the seconds per sample")

    def is_asked(names: Iterable[str]) -> bool:
        return any(matching(glob, names) for glob in conditions.scenes)

    takes, found = takes_in(streams, conditions.period_s), []
    for number, groups in enumerate(takes, 1):
        notes: list[Note] = []
        try:
            chosen, cuts = _chosen(groups, conditions, notes)
        except InputError as error:
            raise InputError(f"take {number}: {error}" if takes[1:] else str(error)) from None
        for group in chosen:
            facts = {"process": group.process, "context": group.context, "scope": group.scope}
            facts |= {"take": str(number)} if takes[1:] else {}
            own = Selection(group.streams, conditions, device, {**facts, "timed": timed}, notes)
            own.scenes = scenes_in(group.streams.get("scene"), scene_names)
            if own.scenes and not is_asked(own.scenes) and is_asked(scene_names):
                continue  # another take has the scene
            own.kept, notes = chosen_time(conditions, own.scenes), []
            for glob in conditions.skips:
                if isinstance(glob, str) and not matching(glob, scene_names):
                    own.notes.append(warning("unused-option", f"--skip {glob} names no scene"))
            if group.has_blocks:  # its own, or those of its process that name no context
                known = cuts.get((group.process, group.context)) or cuts[group.process, None]
                stages, own.slices = trace.surfaces(group, surfaces, known, own.kept, own.notes)
                own.facts |= stages
            found.append(own)
    return found


def _chosen(
    groups: list[Group], conditions: Conditions, notes: list[Note]
) -> tuple[list[Group], trace.Cuts]:
    for group in groups:
        if group.scope == SYSTEM and "fps_cap" in group.streams:  # a screen's rate caps no game
            group.streams["refresh_hz"] = group.streams.pop("fps_cap")
    if conditions.process is None:
        asked = groups = processes.select_game(groups, notes)
    elif not (asked := processes.named(groups, conditions.process)):
        names = list(dict.fromkeys(group.process or group.name for group in groups))
        raise InputError(f"no process named {conditions.process}. It has: {listed(names, most=20)}")
    groups = processes.select_surface(groups, asked, notes)
    for group in groups:
        _count_frames(group.streams)
        notes += _clocks_in_hz(group.streams)
    cuts = trace.add_frames(groups, conditions.fps)
    return processes.select_processes(groups, asked) or [_counters(asked)], cuts


def _count_frames(streams: Streams) -> None:
    """Single frames give a frame rate, where none is logged."""
    if (shown := streams.pop("frame_ms", None)) and top(shown) > 0:
        streams["frame_ms"] = where(shown, valid(shown.value) > 0)
        if "fps" not in streams:
            time_s, _, fps = frames.seconds_of_frames(streams["frame_ms"])
            streams["fps"] = Stream(time_s, fps)


def _clocks_in_hz(streams: Streams) -> Iterator[Note]:
    """Some profilers log a clock in MHz or kHz under the name that others use for Hz."""
    for name in sorted(streams.keys() & {"gpu_hz", "cpu_hz"}):
        highest = top(streams[name])
        if highest < CLOCK_HZ.least and (unit := CLOCK_HZ.likely_unit(highest)):
            time_s, value = streams[name]
            streams[name] = Stream(time_s, value * CLOCK_HZ.factor(unit))
            clock = f"The {name[:3].upper()} clock reads {highest:g} at most"
            yield assumption("clock-unit", f"{clock}, so it is taken to be in {unit}.")


def _counters(groups: list[Group]) -> Group:
    """A capture with no frame rate and no GPU work still has its counters, or its power."""
    streams = {name: each for group in reversed(groups) for name, each in group.streams.items()}
    # A profiler that names processes has metrics of the CPU and the network too.
    of_gpu = streams.keys() & metrics() if groups and groups[0].process else streams.keys()
    merged = Group(None, None, None, streams)
    if not merged.holds(of_gpu - _NO_SIGN_OF_WORK):
        raise InputError(
            f"no GPU work or frame rate among its metrics ({listed(sorted(streams)) or 'none'}). "
            "Capture at least FPS and Clocks / Second"
        )
    return replace(merged, process=groups[0].process, scope=groups[0].scope)


@dataclass
class Cut:
    """A selection's readings within its time, and what is counted on their own times."""

    streams: Streams
    # The metrics that read zero throughout, and so are no part of `streams`.
    zero: frozenset[str]
    facts: dict[str, Any] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)
    seconds: frames.Seconds | None = None
    frames: Stream | None = None


def cut(selection: Selection) -> Cut:
    streams, kept = selection.streams, selection.kept
    tops = {name: top(stream) for name, stream in streams.items()}
    zero = frozenset(name for name, highest in tops.items() if highest == 0)
    whole = {name: streams[name] for name, highest in tops.items() if highest > 0}
    whole |= {name: streams[name] for name in zero if name in _MAY_BE_ZERO}
    if "fps" in whole:
        whole["fps"] = played(whole["fps"])
    own = Cut(whole if kept is None else _within(whole, kept), zero)
    if "fps" in whole:
        until_s = max(streams[name].time_s[-1] for name in LEADING if name in streams)
        _add_rates(own, whole, until_s, kept)
    if "ended_early" in whole:
        last_s = whole["fps"].time_s[-1] if "fps" in whole else -np.inf
        sees_the_end = kept is None or bool(kept.ends[-1] >= last_s)
        own.facts["ended_early"] = "ended_early" in own.streams or sees_the_end
    if not selection.facts["timed"]:
        own.facts |= {"duration_s": None, "unobserved_s": None}
    for name in own.streams.keys() & {"jank", "big_jank"}:  # PerfDog may give them without frames
        own.facts.setdefault(name, float(np.nansum(valid(own.streams[name].value))))
    if power := _while_running(own.streams, "power_w"):
        own.facts["power_w"] = mean_over_time(power)
    if selection.facts["timed"] and (battery := _while_running(own.streams, "battery_pct")):
        _add_battery(own, battery)
    return own


def _within(streams: Streams, kept: Spans) -> Streams:
    """A setting keeps the readings that were in force before."""
    found = {
        name: stream if name in SETTINGS else where(stream, kept.contain(stream.time_s))
        for name, stream in streams.items()
    }
    return {name: stream for name, stream in found.items() if stream.value.size}


def _add_rates(own: Cut, streams: Streams, until_s: float, kept: Spans | None) -> None:
    shown = streams.get("frame_ms")
    if shown:
        seconds = frames.seconds_of_frames(shown)
    else:
        seconds = frames.seconds_of_rate(streams["fps"], streams.get("restart"))
    gaps = frames.unobserved(streams, seconds, until_s)
    lost_s = gaps.ends - gaps.starts if kept is None else kept.covered_s(*gaps)
    if kept is not None and shown:
        shown = frames.frames_within(shown, kept)
        if not shown.value.size:
            return
        seconds = frames.seconds_of_frames(shown)
    elif kept is not None:
        seconds = frames.seconds_within(seconds, kept)
    own.facts["unobserved_s"] = float(lost_s.sum())
    own.facts["duration_s"] = float(seconds.span_s.sum() + lost_s.sum())
    own.facts |= frames.frame_figures(shown.value) if shown else {}
    own.seconds, own.frames = seconds if seconds.fps.size else None, shown


def _while_running(streams: Streams, name: str) -> Stream | None:
    """The battery may have been logged for longer than the app ran."""
    if (own := streams.get(name)) is None:
        return None
    axes = [streams[each].time_s for each in LEADING if each in streams]
    during = Spans.of([(each[0] - 1, each[-1] + 1) for each in axes] or [(-np.inf, np.inf)])
    own = where(own, during.contain(own.time_s) & (valid(own.value) > 0))
    return own if own.value.size else None


def _add_battery(own: Cut, battery: Stream) -> None:
    time_s, level = battery
    # A level on the edge of a step flickers by one.
    if (level - np.minimum.accumulate(level)).max() > 1:
        text = "the battery gained charge, so the device was on a cable and its power is too low"
        own.notes.append(warning("charging", text))
    elif (lost := level[0] - level[-1]) >= _LEAST_BATTERY_STEPS and time_s[-1] > time_s[0]:
        own.facts["battery_hours"] = float(100 / lost * (time_s[-1] - time_s[0]) / 3600)
        fall = f"the fall from {level[0]:.0f} to {level[-1]:.0f}%"
        own.notes.append(basis("battery_hours", fall))


def mean_over_time(stream: Stream) -> float:
    """Each reading counts for the time since the one before, but not for a gap."""
    steps_s = np.diff(stream.time_s)
    if not (usual_s := median(steps_s)) > 0:
        return float(stream.value.mean())
    weights = np.minimum(np.concatenate([[usual_s], steps_s]), 4 * usual_s)
    return float(stream.value @ weights / weights.sum())
