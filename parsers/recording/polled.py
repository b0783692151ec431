"""The GPU's and CPU's load, threads, heat, battery and scenes, from what the phone printed."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np

from framecast.models import runs
from framecast.models.measure.align import on_axes
from framecast.models.schemas import SYSTEM
from framecast.parsers.recording.manifest import SCENE_MARK, Output
from framecast.parsers.samples import Stream

VOLTAGE = "Battery Voltage (V)"
_PERCENT = 100
_HZ_PER_KHZ = 1e3
_W_PER_UAH_MV_PER_S = 3600e-9
_INTEGER = r"\d{1,19}"
# The CPU, GPU, battery and skin. Other types are volts, amps or parts far from the game's work.
_SENSOR = re.compile(r"Temperature\{mValue=(\d{1,3}(?:\.\d+)?), mType=[0-3],")
# `cmd thermalservice override-status` pins it.
_STATUS = re.compile(r"(?!IsStatusOverride: true).*?^Thermal Status: (\d)", re.DOTALL | re.M)
_CURRENT = re.compile(r"Current temperatures from HAL:(.*?)(?:^\S|\Z)", re.DOTALL | re.MULTILINE)
# A line of /proc/PID/task/*/stat: the id, the name, and the ticks in user and in kernel mode.
_THREAD = re.compile(rf"^(\d+) \((.*)\)(?: \S+){{11}} ({_INTEGER}) ({_INTEGER}) ", re.MULTILINE)
_TICKS_PER_S = 100
# After `dumpsys battery unplug`, which hides a cable too.
_FAKED = "UPDATES STOPPED"
# A mark that comes sooner than this names the run from its start.
_FIRST_SCENE, _FIRST_S = "start", 1.0

# A metric, a time and a value.
Reading = tuple[str, float, float]


def _integers(text: str) -> list[int]:
    """None of an error's, whose path has digits in it."""
    words = text.split()
    return list(map(int, words)) if all(re.fullmatch(_INTEGER, word) for word in words) else []


def _gpu(outputs: list[Output]) -> Iterator[Reading]:
    for output in outputs:
        match _integers(output.text):
            case [busy, total]:  # microseconds of the last second or so, both 0 while it sleeps
                yield "gpu_load", output.time_s, _PERCENT * busy / total if total else 0
            case [hz] if output.about != "gpubusy":
                yield "gpu_hz", output.time_s, hz


def _cpu(outputs: list[Output]) -> Iterator[Reading]:
    before: dict[str, tuple[int, int]] = {}
    for output in outputs:
        if output.about == "scaling_cur_freq" and (khz := _integers(output.text)):
            yield "cpu_hz", output.time_s, max(khz) * _HZ_PER_KHZ
        if output.about != "stat":
            continue
        loads = {}
        for core, text in re.findall(rf"^cpu(\d*)((?: +{_INTEGER}){{8}})", output.text, re.M):
            ticks = _integers(text)
            total, idle = sum(ticks), ticks[3] + ticks[4]
            old_total, old_idle = before.get(core, (total, idle))
            before[core] = total, idle
            if total > old_total:
                loads[core] = _PERCENT * (1 - (idle - old_idle) / (total - old_total))
        if "" in loads:
            yield "cpu_utilization", output.time_s, loads.pop("")
        if loads:
            yield "busiest_core", output.time_s, max(loads.values())


def _thermal(outputs: list[Output]) -> Iterator[Reading]:
    for output in outputs:
        if "HAL Ready: false" in output.text:
            continue
        if status := _STATUS.match(output.text):
            yield "throttle_level", output.time_s, int(status[1])
        # The cached temperatures above these can be far off. An absent sensor reads 0.
        current = _CURRENT.search(output.text)
        if current and (hottest := max(map(float, _SENSOR.findall(current[1])), default=0)):
            yield "temperature", output.time_s, hottest


def lacks_in(text: str) -> dict[str, str]:
    """What the battery's state rules out, and why."""
    if _FAKED in text:
        return {"power": "the battery's state is faked, until `adb shell dumpsys battery reset`"}
    return {"power": "the phone is on a cable"} if " powered: true" in text else {}


def _battery(outputs: list[Output]) -> Iterator[Reading]:
    charges: list[tuple[float, int, int]] = []
    for output in (each for each in outputs if _FAKED not in each.text):
        pairs = re.findall(rf"^ +([\w ]{{1,40}}): (-?{_INTEGER})\r?$", output.text, re.MULTILINE)
        # Makers add keys of their own further down, and repeat some.
        state = {key: int(value) for key, value in reversed(pairs)}
        if "temperature" in state:
            yield "temperature", output.time_s, state["temperature"] / 10
        if "level" in state and state.get("scale"):
            yield "battery_pct", output.time_s, _PERCENT * state["level"] / state["scale"]
        if "voltage" in state:
            yield VOLTAGE, output.time_s, state["voltage"] / 1000
        if state.get("Charge counter") and "voltage" in state:
            charges.append((output.time_s, state["Charge counter"], state["voltage"]))
    # The counter moves in steps, so only the time from one step to the next gives a power.
    steps = [
        index for index in range(1, len(charges)) if charges[index][1] != charges[index - 1][1]
    ]
    for first, last in pairwise(steps):
        (start_s, start_uah, _), (end_s, end_uah, _) = charges[first], charges[last]
        for time_s, _, mv in charges[first + 1 : last + 1] if end_s > start_s else ():
            uah_per_s = (start_uah - end_uah) / (end_s - start_s)
            yield "power_w", time_s, uah_per_s * mv * _W_PER_UAH_MV_PER_S


# Of two that give one metric, the first is the better.
READERS = {"gpu": _gpu, "gpu_clock": _gpu, "cpu": _cpu, "thermal": _thermal, "battery": _battery}


def uptime_s(output: Output) -> float:
    """The phone's CLOCK_BOOTTIME, which starts each output of the threads; else its arrival."""
    return float(found[0]) if (found := re.match(r"\d{1,12}\.\d+", output.text)) else output.time_s


def busiest_thread(outputs: list[Output], fps: runs.Stream) -> tuple[runs.Floats, str | None]:
    """A frame's time on the busiest thread, beside each rate, and which thread that mostly is."""
    before, before_s, found = dict[str, int](), np.inf, []
    for output in outputs:
        now_s, threads = uptime_s(output), _THREAD.findall(output.text)
        now = {id_: int(user) + int(kernel) for id_, _, user, kernel in threads}
        gains = [(now[id_] - before[id_], name) for id_, name, *_ in threads if id_ in before]
        if gains and now_s > before_s:
            ticks, name = max(gains)
            found.append((output.time_s, min(ticks / _TICKS_PER_S / (now_s - before_s), 1), name))
        before, before_s = now, now_s
    if not found:
        return fps.value * np.nan, None
    time_s, share, names = map(np.array, zip(*found, strict=True))
    rate = np.where(fps.value > 0, fps.value, np.nan)
    # The slow seconds weigh most, since they are what the name is to explain.
    weights = np.nan_to_num(share / np.interp(time_s, fps.time_s, rate))
    cpu_ms = 1000 * on_axes([runs.Stream(time_s, share)], [fps.time_s], [1], False) / rate
    return cpu_ms, str(max(sorted(set(names)), key=lambda name: weights[names == name].sum()))


def scenes(outputs: list[Output], end_s: float) -> tuple[list[str], list[Stream]]:
    """The names, and each scene's place among them at the time when it ended."""
    marks = [(0.0, _FIRST_SCENE)] + [
        (output.time_s, name.strip())
        for output in outputs
        for name in re.findall(rf"{SCENE_MARK}[ \t]*(\S.*)", output.text)
    ]
    ended = [(until_s, name) for (_, name), (until_s, _) in pairwise([*marks, (end_s, "")])]
    ended = ended[ended[0][0] < _FIRST_S :] if marks[1:] else []
    names = list(dict.fromkeys(name for _, name in ended))
    return names, streams_of(("scene", until_s, names.index(name)) for until_s, name in ended)


def streams_of(readings: Iterable[Reading]) -> list[Stream]:
    by_metric: dict[str, list[tuple[float, float]]] = {}
    for metric, time_s, value in readings:
        by_metric.setdefault(metric, []).append((time_s, value))
    return [
        Stream(None, SYSTEM, metric, *np.array(pairs, float).T)
        for metric, pairs in by_metric.items()
    ]
