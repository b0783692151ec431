"""The device's clocks, loads, temperatures, battery and power rails."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError

from framecast.models.notes import Note, note
from framecast.models.runs import Floats, Series
from framecast.models.schemas import SYSTEM
from framecast.parsers.android.perfetto.clocks import (
    BOOTTIME,
    MONOTONIC_RAW,
    SECOND_NS,
    Batch,
    Clocks,
    Span,
    growth,
    held,
    means,
)
from framecast.parsers.android.perfetto.rows import Ints, Rows, groups, text
from framecast.parsers.android.perfetto.schema import TRACE, fields_in, messages
from framecast.parsers.samples import Stream

# Field of a kernel event: what it is the clock of, and its fields for the unit's number and kHz.
_CLOCK_EVENTS = {
    "cpu_frequency": ("cpu", "cpu_id", "state"),
    "gpu_frequency": ("gpu", "gpu_id", "state"),
    "kgsl_gpu_frequency": ("gpu", "gpu_id", "gpu_freq"),
}
_CPU_BUSY = ("user_ns", "user_nice_ns", "system_mode_ns", "irq_ns", "softirq_ns")
# The zones that stand for the device, best first. Others hold volts, amperes or limits too.
_ZONES = tuple(
    re.compile(each, re.IGNORECASE)
    for each in (
        "gpu|g3d",
        "cpu|^(?:big|mid|little)",
        "skin",
        "batt",
        "^(?!soc$)(?!.*(?:[iv]bat|bcl))",
    )
)
_HOTTEST_C = 150
# A lit screen alone draws more. A Pixel 6a that is full and on a cable shows 27 mA.
_LEAST_DRAIN_UA = 50_000
# The driver reports a period of GPU work of at most a second, soon after its end.
_WORK_PERIOD_NS = 5 * SECOND_NS
# Of each kind. A Snapdragon has about 100 thermal zones.
_MOST_SENSORS = 200
_NAMED_RAILS = 3
_WANTED = [field for field in fields_in(TRACE["FtraceEvent"]) if field.type in TRACE]
_VIEWS = messages(
    {
        "Raw": TRACE["FtraceBundle"].replace("FtraceEvent", "bytes"),
        "Outline": "event* 2 Kind",
        "Kind": ", ".join(f"{field.name} {field.number} Empty" for field in _WANTED),
        "Empty": "",
    }
)
_EVENT_TAG = 0x12
_RAW_CLOCK = 4


class System:
    def __init__(self) -> None:
        # Times and values, by kind and by the number or name of the sensor.
        self._readings: dict[str, dict[Any, list[tuple[Floats, Floats]]]] = defaultdict(dict)
        # Starts, ends and active time.
        self._work: list[tuple[Floats, Floats, Floats]] = []
        # The name and the part of the device, by number.
        self._rails: dict[int, tuple[str, str]] = {}

    def add(self, batch: Batch, clocks: Clocks) -> None:
        packets, time_ns = batch.packets, batch.time_ns
        for events, at_ns in _kernel_events(packets.child("ftrace_events"), clocks):
            self._add_kernel(events, at_ns, clocks)
        self._add_polled(packets.child("sys_stats"), time_ns)
        gpu = packets.child("generic_gpu_frequency_event")
        self._log("gpu", gpu.get("gpu_id"), time_ns[gpu.packet], gpu.get("frequency_khz") * 1e3)
        battery = packets.child("battery")
        for name in ("capacity_percent", "current_ua", "voltage_uv"):
            rows, values = battery.each(name)
            self._log(name, rows * 0, time_ns[battery.packet[rows]], values * 1.0)
        rails = packets.child("power_rails")
        for _, rail in rails.messages("rail_descriptor"):
            self._rails[rail.index] = text(rail.rail_name), text(rail.subsys_name)
        energy = rails.child("energy_data")
        at_ns = energy.get("timestamp_ms", np.nan) * 1e6
        at_ns = np.where(np.isnan(at_ns), time_ns[energy.packet], at_ns)
        self._log("rail", energy.get("index"), at_ns, energy.get("energy", np.nan))

    def _add_kernel(self, events: Rows, time_ns: Floats, clocks: Clocks) -> None:
        for name, (kind, number, khz) in _CLOCK_EVENTS.items():
            found = events.child(name)
            self._log(kind, found.get(number), time_ns[found.packet], found.get(khz) * 1e3)
        zones = events.child("thermal_temperature")
        zone, names = zones.texts("thermal_zone")
        self._log("zone", zone, time_ns[zones.packet], zones.get("temp") / 1e3, names)
        if work := events.child("gpu_work_period"):
            logged_ns, end = time_ns[work.packet], work.get("end_time_ns")
            end_ns = clocks.to_boottime(MONOTONIC_RAW, end)
            end_ns = np.where(abs(end_ns - logged_ns) < _WORK_PERIOD_NS, end_ns, logged_ns)
            length_ns = end - work.get("start_time_ns", np.nan)
            end_ns[~((length_ns > 0) & (length_ns < _WORK_PERIOD_NS))] = np.nan
            self._work.append(
                (end_ns - length_ns, end_ns, work.get("total_active_duration_ns", 0.0))
            )

    def _add_polled(self, stats: Rows, time_ns: Floats) -> None:
        for kind, name, unit_hz in (("cpu", "cpufreq_khz", 1e3), ("gpu", "gpufreq_mhz", 1e6)):
            rows, values = stats.each(name)
            number = np.arange(rows.size) - rows.searchsorted(rows)
            self._log(kind, number, time_ns[stats.packet[rows]], values * unit_hz)
        zones = stats.child("thermal_zone")
        zone, names = zones.texts("type" if zones.each("type")[0].size else "name")
        self._log("zone", zone, time_ns[zones.packet], zones.get("temp", np.nan), names)
        cores = stats.child("cpu_stat")
        busy_ns = np.sum([cores.get(name, 0.0) for name in _CPU_BUSY], axis=0)
        self._log("core", cores.get("cpu_id"), time_ns[cores.packet], busy_ns)

    def _log(
        self, kind: str, sensor: Ints, time_ns: Floats, values: Floats, names: Any = None
    ) -> None:
        sensors = self._readings[kind]
        for (number,), rows in groups(sensor):
            key = names[number] if names else number
            if key in sensors or len(sensors) < _MOST_SENSORS:
                sensors.setdefault(key, []).append((time_ns[rows], values[rows]))

    def times_ns(self) -> list[Floats]:
        sensors = (parts for kind in self._readings.values() for parts in kind.values())
        logged = [time_ns for parts in sensors for time_ns, _ in parts]
        return logged + [edge for period in self._work for edge in period[:2]]

    def streams(self, span: Span, notes: list[Note]) -> list[Stream]:
        # The last readings hold for a moment, or they would count for nothing.
        edges_ns = Span(span.first_ns, span.last_ns + 1).edges_ns()
        found: Series = {}
        # A clock of 0 means that the unit is off, so this is the mean clock while it is on.
        cpus, gpus = (
            {
                n: held(edges_ns, t, np.where(hz > 0, hz, np.nan))
                for n, t, hz in self._of(kind, span)
            }
            for kind in ("cpu", "gpu")
        )
        # A Pixel has two ids for its one GPU: 0 is the top level, and 1 the shaders.
        for number, hz in sorted(gpus.items(), key=lambda each: each[0] != 1):
            found[f"GPU {number} Frequency (Hz)" if "gpu_hz" in found else "gpu_hz"] = hz
        if cpus:
            found["cpu_hz"] = np.fmax.reduce(list(cpus.values()))
        if cores := [growth(edges_ns, t, busy_ns) for _, t, busy_ns in self._of("core", span)]:
            found["busiest_core"] = np.minimum(np.fmax.reduce(cores) / SECOND_NS * 100, 100)
        found |= self._temperatures(span, edges_ns) | self._battery(span, edges_ns, notes)
        time_s = span.seconds(edges_ns[1:])
        streams = [Stream(None, SYSTEM, name, time_s, each) for name, each in found.items()]
        return streams + self._gpu_load(span) + self._power_rails(span, notes)

    def _of(self, kind: str, span: Span) -> Iterator[tuple[Any, Floats, Floats]]:
        """Each sensor with its readings in time order."""
        for sensor, parts in sorted(self._readings[kind].items()):
            time_ns, values = map(np.concatenate, zip(*parts, strict=True))
            order = time_ns.argsort(kind="stable")
            if (order := order[span.holds(time_ns[order])]).size:
                yield sensor, time_ns[order], values[order]

    def _gpu_load(self, span: Span) -> list[Stream]:
        """The driver reports nothing for the time in which the GPU had no work."""
        if not self._work:
            return []
        start_ns, end_ns, active_ns = map(np.concatenate, zip(*self._work, strict=True))
        if not (kept := span.holds(start_ns) & span.holds(end_ns)).any():
            return []
        edges_ns = Span(start_ns[kept].min(), end_ns[kept].max()).edges_ns()
        # The periods of all apps add up, over a weight that is each window's length.
        load = means(
            edges_ns,
            np.append(start_ns[kept], edges_ns[0]),
            np.append(end_ns[kept], edges_ns[-1]),
            np.append(active_ns[kept], 0),
            np.append(active_ns[kept] * 0, edges_ns[-1] - edges_ns[0]),
        )
        percent = np.clip(load, 0, 1) * 100
        return [Stream(None, SYSTEM, "gpu_load", span.seconds(edges_ns[1:]), percent)]

    def _temperatures(self, span: Span, edges_ns: Floats) -> Series:
        zones = {
            name: held(edges_ns, time_ns, np.where(is_real, degrees, np.nan))
            for name, time_ns, degrees in self._of("zone", span)
            if (is_real := (degrees > 0) & (degrees < _HOTTEST_C)).any()
        }
        found = {f"Temperature of {name} (°C)": each for name, each in zones.items()}
        for pattern in _ZONES:
            if chosen := [each for name, each in zones.items() if pattern.search(name)]:
                return {"temperature": np.fmax.reduce(chosen)} | found
        return found

    def _battery(self, span: Span, edges_ns: Floats, notes: list[Note]) -> Series:
        read = {
            kind: held(edges_ns, time_ns, values)
            for kind in ("capacity_percent", "current_ua", "voltage_uv")
            for _, time_ns, values in self._of(kind, span)
        }
        found = {"battery_pct": read["capacity_percent"]} if "capacity_percent" in read else {}
        if "current_ua" not in read:
            return found
        found["Battery Current (mA)"] = read["current_ua"] / 1e3
        if (read["current_ua"] > -_LEAST_DRAIN_UA).any():
            said = "The battery drained little or not at all, as on a cable, so power is unknown."
            notes.append(note("charging", said))
        elif "voltage_uv" in read:
            found["power_w"] = -read["current_ua"] * read["voltage_uv"] / 1e12
        return found

    def _power_rails(self, span: Span, notes: list[Note]) -> list[Stream]:
        """The rails feed only parts of the device, so their sum is not its power."""
        streams, parts = [], defaultdict[str, float](float)
        for number, time_ns, energy_uws in self._of("rail", span):
            name, part = self._rails.get(number, (f"Rail {number}", ""))
            edges_ns = Span(time_ns[0], time_ns[-1]).edges_ns()
            mw = growth(edges_ns, time_ns, energy_uws) / 1e3
            if np.isfinite(mw).any():
                streams.append(Stream(None, SYSTEM, f"{name} (mW)", span.seconds(edges_ns[1:]), mw))
                parts[part or name] += float(np.nanmean(mw))
        if parts:
            named = sorted(parts, key=lambda part: ("GPU" not in part, -parts[part]))[:_NAMED_RAILS]
            shares = ", ".join(f"{part} {parts[part]:,.2f}" for part in named)
            said = f"The power rails draw {sum(parts.values()):,.0f} mW, of which {shares}."
            notes.append(note("power-rails", said))
        return streams


def _kernel_events(bundles: Rows, clocks: Clocks) -> Iterator[tuple[Rows, Floats]]:
    """The wanted events and their times, in one part for each clock that the kernel used.

    Looking at each event from Python would take three times as long as parsing it. So protobuf
    strips the events to their kind, which leaves of an unwanted one its tag and a length of 0. No
    other byte of that outline equals the tag.
    """
    parts: dict[tuple[int, int], list[bytes]] = defaultdict(list)
    for bundle in bundles.items:
        try:
            raw, outline = _VIEWS["Raw"].FromString(bundle), _VIEWS["Outline"].FromString(bundle)
        except DecodeError:
            bundles.damage.places += 1
            continue
        outline.DiscardUnknownFields()
        data = np.frombuffer(outline.SerializeToString(), np.uint8)
        wanted = data[1:][data[:-1] == _EVENT_TAG].nonzero()[0].tolist()
        if raw.ftrace_clock == _RAW_CLOCK:
            clock = MONOTONIC_RAW, 0
        else:
            clock = BOOTTIME, raw.boot_timestamp - raw.ftrace_timestamp
        parts[clock] += map(raw.event.__getitem__, wanted)
    for (number, offset_ns), items in parts.items():
        events = Rows("FtraceEvent", items, bundles.damage)
        yield events, clocks.to_boottime(number, events.get("timestamp", -1)) + float(offset_ns)
