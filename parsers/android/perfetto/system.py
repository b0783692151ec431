"""The device's clocks, loads, temperatures, battery and power rails."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError

from framecast.models.notes import Note, note
from framecast.models.runs import Floats, Series, median
from framecast.parsers.android.perfetto.clocks import BOOTTIME, MONOTONIC_RAW, Batch, Clocks
from framecast.parsers.android.perfetto.rows import Ints, Rows, groups, text
from framecast.parsers.android.perfetto.schema import TRACE, fields_in, messages
from framecast.parsers.android.perfetto.windows import Losses, Span, Windows
from framecast.parsers.android.surfaces import SECOND_NS
from framecast.parsers.samples import Stream

# Field of a kernel event: what it is the clock of, and its fields for the unit's number and kHz.
_CLOCK_EVENTS = {
    "cpu_frequency": ("cpu", "cpu_id", "state"),
    "gpu_frequency": ("gpu", "gpu_id", "state"),
    "kgsl_gpu_frequency": ("gpu", "gpu_id", "gpu_freq"),
}
_CPU_BUSY = ("user_ns", "user_nice_ns", "system_mode_ns", "irq_ns", "softirq_ns")
# The zones that stand for the device, best first. Others hold volts, amperes or limits too.
_ZONES = "gpu|g3d", "cpu|^(?:big|mid|little)", "skin", "batt", "^(?!soc$)(?!.*(?:[iv]bat|bcl))"
_HOTTEST_C = 150
# A lit screen alone draws more. A Pixel 6a that is full and on a cable shows 27 mA.
_LEAST_DRAIN_UA = 50_000
# What a game draws, within a factor of 30. Units are a factor of 1000 apart.
_USUAL_DRAIN_UA, _USUAL_UV = 3e5, 4e6
_BATTERY = ("capacity_percent", "charge_counter_uah", "current_ua", "voltage_uv")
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
        self._losses = Losses()

    def add(self, batch: Batch, clocks: Clocks) -> None:
        packets, time_ns = batch.packets, batch.time_ns
        for events, at_ns in _kernel_events(packets, clocks, self._losses):
            self._add_kernel(events, at_ns, clocks)
        self._add_polled(packets.child("sys_stats"), time_ns)
        gpu = packets.child("generic_gpu_frequency_event")
        self._log("gpu", gpu.get("gpu_id"), time_ns[gpu.packet], gpu.get("frequency_khz") * 1e3)
        battery = packets.child("battery")
        for name in _BATTERY:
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

    def streams(self, span: Span, notes: list[Note], unplugged_v: float | None) -> list[Stream]:
        """`unplugged_v` is the voltage of a battery that is known to have had no cable."""
        # The last readings hold for a moment, or they would count for nothing.
        whole_ns, found = np.array([span.first_ns, span.last_ns + 1]), dict[str, Floats]()
        windows, unbroken = Windows(span, whole_ns, self._losses), Windows(span, whole_ns)
        # A clock of 0 means that the unit is off, so this is the mean clock while it is on.
        cpus, gpus = (
            {n: windows.held(t, np.where(hz > 0, hz, np.nan)) for n, t, hz in self._of(kind, span)}
            for kind in ("cpu", "gpu")
        )
        # A Pixel has two ids for its one GPU: 0 is the top level, and 1 the shaders.
        for number, hz in sorted(gpus.items(), key=lambda each: each[0] != 1):
            found[f"GPU {number} Frequency (Hz)" if "gpu_hz" in found else "gpu_hz"] = hz
        if cpus:
            found["cpu_hz"] = np.fmax.reduce(list(cpus.values()))
        if cores := [windows.growth(t, busy_ns) for _, t, busy_ns in self._of("core", span)]:
            found["busiest_core"] = np.minimum(np.fmax.reduce(cores) / SECOND_NS * 100, 100)
        found |= self._temperatures(span, windows)
        streams = [windows.stream(*each) for each in found.items()]
        streams += self._battery(span, unbroken, notes, unplugged_v)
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
        windows = Windows(span, np.append(start_ns[kept], end_ns[kept]), self._losses)
        # The periods of all apps add up.
        (busy_ns,) = windows.sums(start_ns[kept], end_ns[kept], active_ns[kept])
        return [
            windows.stream("gpu_load", np.clip(busy_ns / np.diff(windows.edges_ns), 0, 1) * 100)
        ]

    def _temperatures(self, span: Span, windows: Windows) -> Series:
        zones = {
            name: windows.held(time_ns, np.where(is_real, degrees, np.nan))
            for name, time_ns, degrees in self._of("zone", span)
            if (is_real := (degrees > 0) & (degrees < _HOTTEST_C)).any()
        }
        found = {f"Temperature of {name} (°C)": each for name, each in zones.items()}
        for pattern in _ZONES:
            if chosen := [each for name, each in zones.items() if re.search(pattern, name.lower())]:
                return {"temperature": np.fmax.reduce(chosen)} | found
        return found

    def _battery(
        self, span: Span, windows: Windows, notes: list[Note], unplugged_v: float | None
    ) -> Iterator[Stream]:
        """Makers give the current in mA too, and as positive while draining. A battery that is
        known to drain settles both. Any other is taken at Android's word."""
        logged = {kind: each[1:] for kind in _BATTERY for each in self._of(kind, span)}
        percent, charge, current, voltage = (
            windows.held(*logged.get(kind, np.empty((2, 0)))) for kind in _BATTERY
        )
        drain_ua = 0.0
        if unplugged_v:
            drain_ua, voltage = _USUAL_DRAIN_UA, np.where(voltage > 0, voltage, unplugged_v * 1e6)
        elif (charge := charge[charge > 0]).size:
            drain_ua = (charge[0] - charge[-1]) / charge.size * 3600
        current = -_in_unit_of(drain_ua, current) if drain_ua > 0 else current
        yield windows.stream("battery_pct", percent)
        yield windows.stream("Battery Current (mA)", current / 1e3)
        if drain_ua >= 0 and not (current > -_LEAST_DRAIN_UA).any():
            yield windows.stream("power_w", -current * _in_unit_of(_USUAL_UV, voltage) / 1e12)
        elif not unplugged_v:
            said = "The battery drained little or not at all, as on a cable, so power is unknown."
            notes.append(note("charging", said))

    def _power_rails(self, span: Span, notes: list[Note]) -> list[Stream]:
        """The rails feed only parts of the device, so their sum is not its power."""
        streams, parts = [], defaultdict[str, float](float)
        for number, time_ns, energy_uws in self._of("rail", span):
            name, part = self._rails.get(number, (f"Rail {number}", ""))
            windows = Windows(span, time_ns)
            mw = windows.growth(time_ns, energy_uws) / 1e3
            if np.isfinite(mw).any():
                streams.append(windows.stream(f"{name} (mW)", mw))
                parts[part or name] += float(np.nanmean(mw))
        if parts:
            named = sorted(parts, key=lambda part: ("GPU" not in part, -parts[part]))[:_NAMED_RAILS]
            shares = ", ".join(f"{part} {parts[part]:,.2f}" for part in named)
            said = f"The power rails draw {sum(parts.values()):,.0f} mW, of which {shares}."
            notes.append(note("power-rails", said))
        return streams


def _in_unit_of(expected: float, values: Floats) -> Floats:
    """Readings in that unit or in one 1000 times as large, and of either sign."""
    usual = median(values)
    return values * (1000 if 30 * abs(usual) < expected else 1) * (-1 if usual < 0 else 1)


def _kernel_events(packets: Rows, clocks: Clocks, losses: Losses) -> Iterator[tuple[Rows, Floats]]:
    """The wanted events and their times, in one part for each clock that the kernel used.

    Looking at each event from Python would take three times as long as parsing it. So protobuf
    strips the events to their kind, which leaves of an unwanted one its tag and a length of 0. No
    other byte of that outline equals the tag.
    """
    parts: dict[tuple[int, int], list[bytes]] = defaultdict(list)
    bundles, is_after_loss = packets.child("ftrace_events"), packets.get("previous_packet_dropped")
    # Of each bundle: the place of its first event, its core, and its mark.
    heads: dict[tuple[int, int], list[tuple[int, int, int]]] = defaultdict(list)
    for bundle, is_dropped in zip(bundles.items, is_after_loss[bundles.packet], strict=True):
        try:
            raw, outline = _VIEWS["Raw"].FromString(bundle), _VIEWS["Outline"].FromString(bundle)
        except DecodeError:
            bundles.damage.places += 1
            continue
        outline.DiscardUnknownFields()
        data = np.frombuffer(outline.SerializeToString(), np.uint8)
        wanted = data[1:][data[:-1] == _EVENT_TAG][1:].nonzero()[0] + 1
        if raw.ftrace_clock == _RAW_CLOCK:
            clock = MONOTONIC_RAW, 0
        else:
            clock = BOOTTIME, raw.boot_timestamp - raw.ftrace_timestamp
        if raw.event:
            heads[clock].append((len(parts[clock]), raw.cpu, raw.lost_events or is_dropped))
            parts[clock] += map(raw.event.__getitem__, [0, *wanted.tolist()])
    for clock, items in parts.items():
        events = Rows("FtraceEvent", items, bundles.damage)
        time_ns = clocks.to_boottime(clock[0], events.get("timestamp", -1)) + float(clock[1])
        first, core, is_marked = np.array(heads[clock]).T
        losses.add(core, time_ns[first], is_marked != 0)
        yield events, time_ns
