"""Whether a run went well, when it did not and why, in sentences."""

import math
from collections.abc import Iterator

import polars as pl

from framecast.models import verdict as words
from framecast.models.compare.outcomes import FAIL, PASS, UNDECIDED
from framecast.models.findings.units import LIMITING_LOAD, UNIT_NAMES, pressures
from framecast.models.measure.frames import JANK_MS
from framecast.models.tables import RUN, Row, Tables
from framecast.models.text import counted
from framecast.models.verdict import FLAWS, INFERRED, MISS, MISSES, SMOOTH, UNEVEN
from framecast.reports.formatting import label, number

GATE_WORDS = {SMOOTH: PASS, UNEVEN: UNDECIDED, MISSES: FAIL}
WORDS = {MISSES: "missed the target", UNEVEN: "ran unevenly", SMOOTH: "ran smoothly"}
MAIN_FIGURES = (
    *("target_fps", "fps_mean", "fps_low1", "missed_pct", "stale_pct", "frame_ms_max", "jank"),
    *("hitch_ms_per_s", "time_ms", "cpu_ms", "power_w", "temperature_c"),
)
_CAUSES = {
    words.GPU: "The GPU is the cause.",
    words.CPU: "The CPU is the likely cause.",
    words.BOTH: "Both the GPU and the CPU take too long.",
    words.HEAT: "Heat is the cause: the device is throttling.",
    words.UNKNOWN: "The capture does not show the cause.",
}
_FLAWS = {
    "hitch_ms_per_s": "{:.3g} ms of hitches a second",
    "dip_s": "a dip of {:.0f} s",
    "halved_s": "{:.2g} s below half that rate",
    "stale_pct": "{:.0f}% stale frames",
    "unobserved_s": "{:.3g} s that were not observed",
    "ended_early": "frames that stop before its end",
}
_EVIDENCE = {
    "gpu_load": "the GPU is {:.0%} busy",
    "cpu_ms": "the CPU takes {:.1f} ms a frame",
    "cpu_load": "the busiest core is at {:.0%}",
}
# Heat takes minutes to tell, so a run three times this long has its ends compared.
_END_S = 120
_ENDS = {
    "fps": "{:.0f} FPS",
    "time_ms": "{:.1f} GPU ms",
    "gpu_mhz": "{:.0f} MHz",
    "power_w": "{:.1f} W",
    "temperature_c": "{:.0f} °C",
}


def tally(verdicts: pl.Series) -> str:
    counts = ((verdicts.eq(word).sum(), text) for word, text in WORDS.items())
    return ", ".join(f"{count:,} {text}" for count, text in counts if count)


def main_figures(run: Row) -> dict[str, str]:
    return {
        label(name): number(round(run[name], 2)) for name in MAIN_FIGURES if run[name] is not None
    }


def sentence(tables: Tables, run: Row) -> str:
    """Empty where the run has no frame rate over time."""
    if run["missed_pct"] is None:
        return ""
    seconds, freeze = tables.of("seconds", run), None
    targets = seconds["target_fps"].unique().sort(descending=True)[:3]
    target = f"{' or '.join(f'{each:.4g}' for each in targets)} FPS"
    if run["target_source"] == INFERRED:
        target = f"its inferred {'cap' if run['fps_cap'] else 'target'} of {target}"
    if run["verdict"] == SMOOTH:
        said = f"Smooth at {target}{_headroom(run, len(targets) == 1)}."
    elif freeze := _lone_freeze(tables, run):
        lead = "Misses" if run["verdict"] == MISSES else "Uneven at"
        said = f"{lead} {target} through one freeze: {freeze}."
    elif run["verdict"] == MISSES:
        facts = [f"mean {_fps(run['fps_mean'])} FPS", *_flaws(tables, run, "stale_pct", "jank")]
        share = f"for {run['missed_pct']:.0f}% of the run"
        extent = share if run["missed_pct"] >= 100 * MISS else "narrowly"
        said = f"Misses {target} {extent} ({', '.join(facts)})."
    else:
        said = f"Uneven: it holds {target}, but has {' and '.join(_flaws(tables, run, *FLAWS))}."
    if run["verdict"] != SMOOTH and run["missed_pct"]:
        worst = words.stretches(tables.where(run["run"] == RUN)).row(0, named=True)
        said += "" if freeze else f" {stretch_sentence(run, worst)}"
        said += f" {cause(run, worst, is_freeze=bool(freeze))}"
    return " ".join([said, *_inference(run, seconds)])


def _fps(fps: float) -> str:
    return f"{fps:.0f}" if fps >= 20 and fps % 30 < 28 else f"{fps:.3g}"


def _flaws(tables: Tables, run: Row, *names: str) -> list[str]:
    """Those of the names that it has. Hitches stand for the stale frames that they make."""
    flaws = tables.runs.filter(run["run"] == RUN).select(**{name: FLAWS[name] for name in names})
    found = flaws.row(0, named=True)
    found["stale_pct"] = found["stale_pct"] and not found.get("hitch_ms_per_s")
    return [
        counted(int(run[name]), name) if name == "jank" else _FLAWS[name].format(run[name])
        for name in names
        if found[name]
    ]


def _lone_freeze(tables: Tables, run: Row) -> str | None:
    """Where one long frame is all that is wrong."""
    longest_ms, period_ms = run["frame_ms_max"] or 0, 1000 / run["target_fps"]
    if longest_ms <= max(JANK_MS, 3 * period_ms) or run["frames"] < 2 or run["unobserved_s"]:
        return None
    frames = tables.of("frames", run).sort("frame_ms")
    rest_ms = frames["frame_ms"][:-1].to_numpy()
    if rest_ms.mean() > period_ms * (1 + words.CAP_TOLERANCE) or rest_ms[-1] > 1.5 * period_ms:
        return None
    length = f"{longest_ms / 1000:.3g} s" if longest_ms >= 1000 else f"{longest_ms:.0f} ms"
    at_s = frames["time_s"][-1] - longest_ms / 1000
    return f"one frame took {length}, at {max(at_s, 0):.1f} s, and the others were on time"


def _headroom(run: Row, has_one_target: bool) -> str:
    is_bound = (run["gpu_share"] or 0) > words.OVERLAPPING
    if is_bound or run["headroom"] is None or run["time_ms_p95"] is None:
        return ""
    p95 = f"p95 {run['time_ms_p95']:.1f} of {run['budget_ms']:.1f} ms" if has_one_target else ""
    facts = ", ".join(filter(None, [p95, _clock(run)]))
    share = f"{run['headroom']:.0%}" if run["headroom"] >= 0.005 else "no"
    return f", with {share} GPU headroom" + (f" ({facts})" if facts else "")


def _clock(run: Row) -> str:
    return "at the assumed clock" if run["assumed_mhz"] and run["cycles_per_frame"] else ""


def stretch_sentence(run: Row, stretch: Row) -> str:
    start, end = (f"{stretch[edge] + (not run['timed']):.0f}" for edge in ("start_s", "end_s"))
    when = f"at {start}" if start == end else f"{start} to {end}"
    when = f"{when} s" if run["timed"] else f"samples {when}"
    rate = f"at {_fps(stretch['fps_mean'])} FPS" if stretch["fps_mean"] >= 1 else "frozen"
    seen = [text.format(stretch[n]) for n, text in _EVIDENCE.items() if stretch[n] is not None]
    where = f", where {' and '.join(seen)}" if seen else ""
    return f"The worst stretch is {when}, {rate}{where}."


def cause(run: Row, stretch: Row, *, is_freeze: bool = False) -> str:
    cause, fps, cap = stretch["cause"], stretch["fps_mean"], run["fps_cap"] or 0
    if cause == words.UNKNOWN and abs(fps - cap) <= cap * MISS:
        return f"Its cap of {cap:g} FPS is below the target."
    if cause == words.CPU and run["thread"]:
        return f"The CPU is the likely cause; its busiest thread is {run['thread']}."
    if words.is_partly_gpu(stretch, run["budget_ms"]) and not is_freeze:
        too_long = f"A frame takes the GPU too long ({stretch['time_ms'] or 0:.1f} ms)"
        return f"{too_long}, though not so long as to explain this rate alone."
    return _CAUSES[cause]


def _inference(run: Row, seconds: pl.DataFrame) -> Iterator[str]:
    """What speaks against an inferred target: a faster time, or vsync halving a higher rate."""
    if run["target_source"] != INFERRED:
        return
    faster = seconds.filter(pl.col("fps") > run["target_fps"] * (1 + 3 * MISS))
    if (faster_s := faster["span_s"].sum()) >= 1:
        yield f"It was faster for {faster_s:.0f} s, at up to {max(faster['fps']):.0f} FPS."
    higher = next((fps for fps in words.USUAL_TARGETS if fps > run["target_fps"]), math.inf)
    if run["fps_cap"] and run["verdict"] != MISSES and higher <= (run["refresh_hz"] or 60) + 1:
        times = {"GPU": run["time_ms"] or 0, "CPU": run["cpu_ms"] or 0}
        slow = [f"{ms:.0f} ms of {name} time" for name, ms in times.items() if ms > 1000 / higher]
        if slow:
            yield f"Its {' and '.join(slow)} would not allow {higher:g} FPS."


def median_sentence(run: Row) -> str:
    """What the median sample shows."""
    work = " and ".join(_gpu_work(run))
    cpu = run["cpu_ms"] and f"the CPU takes {run['cpu_ms']:.1f} ms"
    seen = ", and ".join(filter(None, [work and f"the GPU {work}", cpu]))
    fps, bound = run["fps"], {words.GPU: "GPU-bound", words.CPU: "CPU-bound"}.get(run["limited_by"])
    if fps == 0:
        return "Frozen for most of the run." + (seen and f" While it draws, {seen}.")
    if fps is None:
        lead = "GPU-bound, with no frame rate" if bound else "No frame rate"
        lead += " in the capture"
    elif bound:
        lead = f"{bound} at {fps:.1f} FPS"
    elif run["missed_pct"] is not None:
        return seen and f"In the median second, {seen}."
    elif run["limited_by"] == words.CAP:
        lead = f"Capped at {run['fps_cap']:g} FPS"
    else:
        lead = f"{fps:.1f} FPS"
    return f"{lead}: {seen or 'the GPU time was not measured'}."


def _gpu_work(run: Row) -> Iterator[str]:
    share, cycles = run["gpu_share"], run["cycles_per_frame"]
    is_least, is_most = (run["saturated_pct"] or 0) >= 50, (share or 0) > words.OVERLAPPING
    if run["time_ms"] is not None:
        most = "at most " if is_most and run["scope"] and not run["busy"] else ""
        bound = "at least " if is_least else most
        yield f"takes {bound}{run['time_ms']:.2f} ms a frame {_clock(run)}".rstrip()
    elif cycles is not None:
        count = f"{cycles / 1e6:.2f} million" if cycles >= 1e6 else f"{cycles:,.0f}"
        yield f"takes {count} cycles a frame"
    if share is not None and not (is_least or is_most):
        yield f"is busy {min(share, 1):.0%} of the time"


def unit_sentence(run: Row, unit: str | None) -> str:
    loads, of = pressures(run), {"memory": " of sustained"}
    listed = ", ".join(f"{UNIT_NAMES[n]} {load:.0%}{of.get(n, '')}" for n, load in loads.items())
    if unit is None:
        return listed and f"The limiting unit is unknown: the loads measured are low ({listed})."
    if loads[unit] < LIMITING_LOAD:
        return f"No unit is near its limit; {UNIT_NAMES[unit]} is the busiest (loads: {listed})."
    return f"The limiting unit is {UNIT_NAMES[unit]} (loads while the GPU works: {listed})."


def ends_sentence(tables: Tables, run: Row) -> str:
    """How a long run's last minutes compare with its first, where they differ."""
    samples, time_s = tables.of("samples", run), pl.col("time_s")
    names = [name for name in _ENDS if name in samples.columns]
    if not (names and run["timed"]) or run["end_s"] - run["start_s"] < 3 * _END_S:
        return ""
    ends = (time_s <= run["start_s"] + _END_S, time_s >= run["end_s"] - _END_S)
    middles = [pl.col(name).mean() if name == "fps" else pl.col(name).median() for name in names]
    first, last = (samples.filter(end).select(middles).row(0) for end in ends)
    changes = ", ".join(
        f"{_ENDS[name].format(was).split()[0]} to {_ENDS[name].format(now)}"
        for name, was, now in zip(names, first, last, strict=True)
        if was and now is not None and abs(now / was - 1) > MISS
    )
    return changes and f"From the first {_END_S // 60} minutes to the last: {changes}."
