"""From aligned metrics and the user's conditions to quantities, sample by sample.

`Clocks / Second` follows the load for one process, but for the whole system it may count idle
cycles too. Two identities give the busy cycles B without it, for N FP32 lanes and a port K bytes
wide:

    (1) alu = ALU Capacity x Shaders Busy x B x N
    (2) Bus Busy = Stalled on System Memory + (Read + Write) / (K x B)
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import polars as pl

from framecast.models.devices.catalogue import Device
from framecast.models.measure.rates import Exprs, finite, unit_loads, unit_rates
from framecast.models.measure.selection import Cut, Selection
from framecast.models.measure.streams import WORK
from framecast.models.notes import Note, basis
from framecast.models.schemas import SYSTEM
from framecast.models.tables import per_run
from framecast.models.verdict import BOUND_SHARE, MISS

# K, and the GPUs whose captures confirm it. Other chips may differ.
PORT_BYTES = 64
_PORT_CHECKED_ON = ("Adreno 650", "Adreno 740")
# Counters are read a moment apart, so figures that must agree can differ by this factor.
SLACK = 1.1
# Published and logged clocks differ by rounding.
CLOCK_SLACK = 1.02
# No mobile GPU comes near this clock; sdpcli's start-up rows reach 3.9e10.
IMPOSSIBLE_HZ = 2e9
# A headset's log holds microseconds in 16 bits, and a longer time reads as the largest.
SATURATED = pl.col("time_ms").is_between(65.525, 65.545)
# No compositor takes this share of the GPU. Where the load exceeds the app's own by more, the two
# do not describe the same work. Loading screens do that for less than the second share of a run.
_MOST_OVERHEAD, _CONTRADICTED_SHARE = 0.5, 0.25
# sdpcli's idle rows are up to 4% busy. By default an idle sample must also be under a third of the
# capture's working level, so that a load that is light throughout is kept whole.
_IDLE_SHARE, _IDLE_OF_WORKING, _WORKING_QUANTILE = 0.05, 1 / 3, 0.9
# An app that works the GPU less than this is light, and its lightest frames are still its work.
_LIGHT_APP = 0.25

# Where `busy` or `time_ms` comes from. The column `way` holds a place in this list.
WAYS = (
    basis("busy", "the ALU counters and the device's FP32 lanes"),
    basis("busy", f"the bus counters and a {PORT_BYTES}-byte memory port"),
    basis("busy", "the GPU's count of its active cycles"),
    basis("busy", "the logged GPU load"),
    basis("busy", "GPU % Utilization, whose peak clock the driver may have wrong"),
    basis("busy", "Clocks / Second, which system-wide may count idle cycles too"),
    basis("busy", "Clocks / Second"),
    basis("time_ms", "the GPU's load over the frame rate, other apps' work included"),
    basis("time_ms", "the GPU's load over the frame rate, where the logged time is too short"),
)
_ALU, _BUS, _ACTIVE, _LOAD, _UTILIZATION, _SYSTEM_CLOCKS, _CLOCKS, _OF_LOAD, CONTRADICTED = range(9)

# A sample's `state`. A stalled one keeps its frame rate, and its other rates say nothing.
OK, STALLED, IDLE, JUNK = range(4)

# Metrics that become a column of another name or unit.
_RENAMED = {
    "gpu_hz": ("logged_mhz", 1e6),
    "cpu_hz": ("cpu_mhz", 1e6),
    "busiest_core": ("cpu_load", 100),
    "render_scale": ("render_scale", 100),
    "system_utilization": ("system_share", 100),
    "temperature": ("temperature_c", 1),
}
_NEVER_JUNK = ("shown_fps", "fps_cap", "refresh_hz", "stale_frames", "cpu_load", "throttle_level")
_TYPED = ("fps", "fps_cap", "width", "height", "mem_gbs", "gpu_mhz", "cpu_mhz", "idle_pct")
_SPECIFIED = ("max_mhz", "fp32_lanes", "texels_per_clk", "mem_gbs")


class Kind(NamedTuple):
    """All that decides which expressions a run's samples need. Runs of a kind go together."""

    metrics: frozenset[str]
    zero: frozenset[str]
    given: frozenset[str]
    has_frames: bool
    is_system: bool
    is_adreno: bool
    has_known_port: bool


def kind_of(selection: Selection, cut: Cut, given: Mapping[str, float]) -> Kind:
    device = selection.device
    return Kind(
        frozenset(cut.streams),
        cut.zero,
        frozenset(given),
        cut.frames is not None,
        selection.facts["scope"] == SYSTEM,
        device is None or is_adreno(device),
        device is None or device.gpu in _PORT_CHECKED_ON,
    )


def given_for(selection: Selection) -> dict[str, float]:
    """The conditions that were typed, and under `device_` the device's specification."""
    typed = {name: getattr(selection.conditions, name) for name in _TYPED}
    specified = {f"device_{name}": getattr(selection.device, name, None) for name in _SPECIFIED}
    return {name: float(value) for name, value in (typed | specified).items() if value is not None}


def is_adreno(device: Device) -> bool:
    """The counters' names and identities are Adreno's. A GPU with no name may be one."""
    return not device.gpu or device.gpu.casefold().startswith("adreno")


def peaks_per_cycle(given: Mapping[str, pl.Expr], clock_hz: pl.Expr | None) -> Exprs:
    names = {"alu": "device_fp32_lanes", "texture": "device_texels_per_clk"}
    peaks = {unit: given[name] for unit, name in names.items() if name in given}
    if clock_hz is not None and "device_mem_gbs" in given:
        peaks["memory"] = given["device_mem_gbs"] * 1e9 / clock_hz
    return peaks


class _Steps:
    """The columns that are added, in turn."""

    def __init__(self, samples: pl.DataFrame):
        self.plan, self.had = samples.lazy(), set(samples.columns)

    def add(self, **columns: pl.Expr) -> None:
        self.plan = self.plan.with_columns(**columns)
        self.had |= columns.keys()

    def has(self, *names: str) -> bool:
        return self.had.issuperset(names)


def derive(
    samples: pl.DataFrame, kind: Kind, conditions: pl.DataFrame
) -> tuple[pl.DataFrame, list[Note]]:
    """The samples with their quantities and their `state`, and the basis of the rates.

    `conditions` has each run's `given_for`. `fps` is null while frozen; `shown_fps` is then 0.
    """
    given = {name: per_run(conditions, name) for name in kind.given}
    steps = _Steps(samples)
    rates, bases = unit_rates(kind.metrics, kind.zero)
    columns = rates | {n: pl.col(m) / per for m, (n, per) in _RENAMED.items() if steps.has(m)}
    if steps.has("fps"):
        columns |= {"shown_fps": pl.col("fps"), "fps": pl.col("fps").replace(0, None)}
    if steps.has("fps_cap"):
        columns |= _logged_cap(kind)
    if steps.has("gpu_hz"):
        columns["gpu_mhz"] = columns["logged_mhz"]
    typed = {name: given[name] for name in _TYPED[:-1] if name in given}
    signs = _signs_of_junk(kind)
    junk = pl.any_horizontal(signs or [False]).fill_null(False)
    if signs and steps.has("fps"):  # a freeze may log like a start-up
        junk &= pl.col("fps").ne_missing(0)
    steps.add(**(columns | typed), junk=junk)
    if signs:
        read = pl.col(sorted(steps.had - {"run", "time_s", "junk", *_NEVER_JUNK}))
        steps.plan = steps.plan.with_columns(pl.when(~pl.col("junk")).then(read))

    clock_hz = pl.col("gpu_mhz") * 1e6 if steps.has("gpu_mhz") else None
    if clock_hz is None and "device_max_mhz" in given:
        clock_hz = given["device_max_mhz"] * 1e6
    is_exact = "alu" in rates and all(each.code != "alu" for each in bases)
    _identities(steps, is_exact)
    if not _from_time(steps, kind):
        _from_cycles(steps, kind, given, clock_hz)
    loads = unit_loads(steps.had, peaks_per_cycle(given, clock_hz))
    steps.add(**loads, **_gpu_load(steps), **_compositor(steps), idle=_idle(steps, kind, given))
    steps.add(state=_state(steps))
    return steps.plan.drop("junk", "idle").collect(engine="in-memory"), bases


def _median(value: pl.Expr | str) -> pl.Expr:
    return (pl.col(value) if isinstance(value, str) else value).median().over("run")


def _logged_cap(kind: Kind) -> Exprs:
    """A headset logs its refresh rate, and how many refreshes each frame is meant to last."""
    refreshes = [pl.lit(1.0), *[pl.col("swap_interval")] * ("swap_interval" in kind.metrics)]
    if "spacewarp_fps" in kind.metrics:
        refreshes.append(2 * (pl.col("spacewarp_fps") > 0))
    cap = {"fps_cap": pl.col("fps_cap") / pl.max_horizontal(refreshes)}
    return cap if kind.has_frames else cap | {"refresh_hz": pl.col("fps_cap")}


def _signs_of_junk(kind: Kind) -> list[pl.Expr]:
    """Of samples that no GPU can have produced. A headset's start-up rows are 0x0 pixels."""
    signs = {
        ("clocks",): pl.col("clocks") > IMPOSSIBLE_HZ,
        ("read_bytes", "texture_read_bytes"): (pl.col("read_bytes") == 0)
        & (pl.col("texture_read_bytes") > 0),
        ("width", "height"): pl.col("width").is_null() & pl.col("height").is_null(),
    }
    return [sign for needed, sign in signs.items() if kind.metrics.issuperset(needed)]


def _identities(steps: _Steps, has_exact_alu: bool) -> None:
    """`lane_cycles` is B x N by (1), and `bus_cycles` is B by (2)."""

    def over(work: pl.Expr, load: pl.Expr) -> pl.Expr:
        """No work is no cycles, whatever the load reads."""
        return pl.when(work == 0).then(0.0).when(load > 0).then(work / load)

    if has_exact_alu and steps.has("alu_capacity", "shaders_busy"):
        load = pl.col("alu_capacity") * pl.col("shaders_busy") / 1e4
        steps.add(lane_cycles=over(pl.col("alu"), load))
    if steps.has("bus_busy", "memory_stall", "read_bytes", "write_bytes"):
        moving = (pl.col("bus_busy") - pl.col("memory_stall")) / 100
        steps.add(
            bus_cycles=over(pl.col("read_bytes") + pl.col("write_bytes"), PORT_BYTES * moving)
        )
    if steps.has("lane_cycles", "bus_cycles"):
        steps.add(implied_lanes=finite(pl.col("lane_cycles") / pl.col("bus_cycles")))


def _from_time(steps: _Steps, kind: Kind) -> bool:
    """GPU time per frame where it needs no clock: as logged, or from a phone's load."""
    time_ms, fps = pl.col("time_ms"), pl.col("fps")
    # Only Snapdragon Profiler, which has no single frames, takes its load against a peak clock.
    loads = [n for n in ("gpu_utilization", "gpu_load")[not kind.has_frames :] if steps.has(n)]
    if steps.has("gpu_time_ms"):
        steps.add(time_ms=pl.col("gpu_time_ms"))
        if steps.has("system_share", "shown_fps", "refresh_hz"):
            _mend_time(steps)
    elif loads and steps.has("shown_fps") and kind.metrics.isdisjoint(WORK):
        whole_pct = pl.col(loads[0]).replace(0, None)
        steps.add(time_ms=finite(whole_pct * 10 / pl.col("shown_fps")), way=pl.lit(_OF_LOAD))
    else:
        return False
    found = {"gpu_share": time_ms * fps / 1000} if steps.has("fps") else {}
    # A measured time needs no clock, and cycles at a guessed one would look firmer than it.
    if steps.has("gpu_mhz"):
        found["cycles_per_frame"] = time_ms * pl.col("gpu_mhz") * 1e3
        found |= {"busy": found["cycles_per_frame"] * fps} if steps.has("fps") else {}
    steps.add(**found)
    return True


def _mend_time(steps: _Steps) -> None:
    """The load's time in place of the logged one, where a full GPU contradicts that."""
    load, fps, time_ms = pl.col("system_share"), pl.col("shown_fps"), pl.col("time_ms")
    # At its cap the app has the time it needs, whoever fills the GPU.
    is_pressed = (load >= BOUND_SHARE) & (fps > 0) & (fps < pl.col("refresh_hz") * BOUND_SHARE)
    wrong = is_pressed & (load - time_ms * fps / 1000 > _MOST_OVERHEAD) & ~SATURATED
    steps.add(wrong=wrong.fill_null(False))
    steps.add(
        way=pl.when(pl.col("wrong").mean().over("run") >= _CONTRADICTED_SHARE).then(CONTRADICTED)
    )
    steps.add(time_ms=pl.when("wrong", way=CONTRADICTED).then(load * 1000 / fps).otherwise(time_ms))


def _from_cycles(steps: _Steps, kind: Kind, given: Exprs, clock_hz: pl.Expr | None) -> None:
    """B from the best evidence that each run has, and what follows from it."""
    clocks, has_clocks, always = pl.col("clocks"), steps.has("clocks"), pl.lit(True)
    # The GPU cannot work for more cycles than there were.
    counted = [_median(name).replace(0, None) for name in ("clocks", "gpu_hz") if steps.has(name)]
    ceiling = pl.min_horizontal(*counted, np.inf) * SLACK
    needed = always if not has_clocks else None
    if has_clocks and kind.is_system and clock_hz is not None:
        needed = _median(clocks) * CLOCK_SLACK >= (clock_hz + 0 * clocks).median().over("run")

    ways: list[tuple[int, pl.Expr, pl.Expr]] = []
    if steps.has("lane_cycles") and "device_fp32_lanes" in given:
        by_alu = pl.col("lane_cycles") / given["device_fp32_lanes"]
        ways.append((_ALU, _median(by_alu) <= ceiling, by_alu))
    if has_clocks and not kind.is_adreno:
        ways.append((_ACTIVE, always, clocks))
    is_wanted = always if kind.is_system and kind.has_known_port else needed
    if steps.has("bus_cycles") and is_wanted is not None:
        ways.append((_BUS, is_wanted & (_median("bus_cycles") <= ceiling), pl.col("bus_cycles")))
    if steps.has("gpu_utilization") and clock_hz is not None and needed is not None:
        load = pl.col("gpu_utilization") / 100
        if "fps_cap" in kind.metrics:  # only a headset logs its cap, and its load is of wall time
            ways.append((_LOAD, needed, load * clock_hz))
        else:
            peak_hz = given["device_max_mhz"] * 1e6 if "device_max_mhz" in given else clock_hz
            ways.append((_UTILIZATION, needed, (load * peak_hz).clip(0, clock_hz)))
    if has_clocks:
        ways.append((_SYSTEM_CLOCKS if kind.is_system else _CLOCKS, always, clocks))
    if not ways:
        return
    steps.add(way=pl.coalesce(pl.when(fits).then(way) for way, fits, _ in ways))
    steps.add(busy=pl.coalesce(pl.when(way=way).then(cycles) for way, _, cycles in ways))
    busy, found = pl.col("busy"), {}
    if clock_hz is not None:
        found["gpu_share"] = busy / clock_hz
    if steps.has("fps"):
        found["cycles_per_frame"] = busy / pl.col("fps")
        if clock_hz is not None:
            found["time_ms"] = found["cycles_per_frame"] / clock_hz * 1000
    steps.add(**found)


def _gpu_load(steps: _Steps) -> Exprs:
    """The share of the time that the GPU works for anyone, else its load as it was logged."""
    if shares := [name for name in ("system_share", "gpu_share") if steps.has(name)]:
        return {"gpu_load": pl.max_horizontal(shares).clip(0, 1)}
    logged = next(filter(steps.has, ("gpu_load", "gpu_utilization")), None)
    return {"gpu_load": pl.col(logged) / 100} if logged else {}


def _compositor(steps: _Steps) -> Exprs:
    """`compositor_ms` as logged, and `overhead_ms`: a refresh's GPU time that is not the app's."""
    found: Exprs = {}
    if steps.has("timewarp_ms"):
        boundary_ms = pl.col("boundary_ms").fill_null(0) if steps.has("boundary_ms") else 0
        found = dict.fromkeys(("compositor_ms", "overhead_ms"), pl.col("timewarp_ms") + boundary_ms)
    if steps.has("gpu_time_ms", "system_share", "shown_fps", "refresh_hz"):
        rest = (
            pl.col("system_share") - pl.col("time_ms") * pl.col("shown_fps").replace(0, None) / 1e3
        )
        rest_ms = pl.when(rest <= _MOST_OVERHEAD).then(rest * 1000 / pl.col("refresh_hz"))
        found["overhead_ms"] = pl.max_horizontal(rest_ms, *list(found.values())[:1]).clip(0)
    return found


def _idle(steps: _Steps, kind: Kind, given: Exprs) -> pl.Expr:
    """With no clock, a run's working level stands for a full GPU."""

    def working(level: pl.Expr) -> pl.Expr:
        return level.quantile(_WORKING_QUANTILE, "linear").over("run")

    signs = ("gpu_utilization", "gpu_share", "busy", "fragment", "memory_read")
    name = next(filter(steps.has, signs), None)
    # A headset's runtime logs only while the app draws, however little that is.
    is_drawing = kind.has_frames or kind.metrics >= {"gpu_time_ms", "fps_cap"}
    if name is None or (is_drawing and "idle_pct" not in given):
        return pl.lit(False)
    activity = pl.col(name) / {signs[0]: 100, signs[1]: 1}.get(name, working(pl.col(name)))
    if "idle_pct" in given:
        return (activity < given["idle_pct"] / 100).fill_null(False)
    steps.add(activity=activity)
    activity, level = pl.col("activity"), pl.col("level")
    steps.add(level=working(activity))
    idle = (activity < _IDLE_SHARE) & (activity < level * _IDLE_OF_WORKING)
    if steps.has("shown_fps"):
        idle &= (level >= _LIGHT_APP) | (pl.col("shown_fps").fill_null(0) == 0)
    return idle.fill_null(False)


def _state(steps: _Steps) -> pl.Expr:
    """A GPU idles while its app is frozen or waits for the CPU, and those are the bad seconds."""
    idle, stalled = pl.col("idle"), pl.lit(False)
    if steps.has("shown_fps"):
        fps = pl.col("shown_fps")
        slowest, usual = pl.when(idle, fps > 0).then(fps).min(), pl.when(~idle).then(fps).median()
        stalled = (fps == 0) | (idle & (fps > 0) & (slowest < usual * (1 - MISS)).over("run"))
    states = pl.when(stalled).then(STALLED).when("junk").then(JUNK).when(idle).then(IDLE)
    return states.otherwise(OK).cast(pl.Int8)
