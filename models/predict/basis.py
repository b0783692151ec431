"""What each prediction rests on, in words. The clauses that matter most come first."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from framecast.models.measure.frame_rate import held_by_cap
from framecast.models.predict.formula import MEMORY, PIXEL_POWER
from framecast.models.predict.fps import FrameRate
from framecast.models.predict.gpu_time import longest_ms, memory_clock_unknown
from framecast.models.predict.hardware import ARCHITECTURE, CHIP, PHONE
from framecast.models.predict.holds import TAIL_PCT, Verdicts
from framecast.models.predict.query import Query, Range
from framecast.models.predict.training import BOUND, UNTIMED
from framecast.models.predict.unit_rates import carries
from framecast.models.runs import Floats, Mask
from framecast.models.schemas import UNITS

SEPARATOR = "; "
NO_PREDICTION = "no prediction: "
_SPEEDS = {
    ("chip", "gpu"): "speed from benchmarks, not games",
    ("specifications",): "speed from the target's GFLOPS alone",
    ("scores",): "speed from the target's own scores",
}

# A text, where it applies, and the values for a `{}` in it.
_Clause = tuple[str, Mask | bool] | tuple[str, Mask, Floats | pl.Series]


def basis(q: Query, time: Range, pace: FrameRate, judged: Verdicts, draws: int) -> pl.Series:
    failed, reasons = np.isnan(time.predicted), _reasons(q)
    reason = np.select([*reasons.values()], range(len(reasons)))
    whys = pl.Series([NO_PREDICTION + each for each in reasons]).cast(pl.Categorical).gather(reason)
    notes = [(device.note or "").replace(SEPARATOR, ", ") for device in q.hardware.devices]
    noted, texts = np.array([*map(bool, notes)]), pl.Series(notes).cast(pl.Categorical)
    assumed = [
        *_outcome(q, pace, judged),
        *_speed(q, pace),
        *_conditions(q),
        ("{}", noted[q.source_dev], texts.gather(q.source_dev)),
        *_details(q, time, draws),
        *_headset(q, pace),
    ]
    return _worded(
        [
            ("{}", failed, whys),
            *((text, applies & ~failed, *values) for text, applies, *values in assumed),
            ("{}", noted[q.dev] & ~q.same(PHONE), texts.gather(q.dev)),
        ]
    )


def as_found(q: Query, pace: FrameRate) -> pl.Series:
    """The clauses about a headset's defaults alone. Empty for other targets."""
    return _worded(_headset(q, pace))


def _worded(clauses: Iterable[Sequence[Any]]) -> pl.Series:
    """Few rows differ, so each distinct combination is put into words once."""
    every = list(clauses)
    said = [clause for clause in every if clause[1].any()]
    kinds = {
        "said": pl.Series(
            sum(((1 << bit) * each[1] for bit, each in enumerate(said)), every[0][1] * 0)
        )
    }
    for bit, (_, applies, *values) in enumerate(said):
        if values:
            kinds[str(bit)] = pl.Series(values[0]).set(pl.Series(~applies), None)
    table = pl.DataFrame(kinds)
    distinct = table.unique()
    texts = [
        SEPARATOR.join(
            each[0].format(kind.get(str(bit)))
            for bit, each in enumerate(said)
            if kind["said"] >> bit & 1
        )
        for kind in distinct.iter_rows(named=True)
    ]
    worded = distinct.with_columns(text=pl.Series(texts, dtype=pl.String))
    return table.join(worded, on=table.columns, nulls_equal=True, maintain_order="left")["text"]


def _reasons(q: Query) -> dict[str, Mask]:
    """Why there is no prediction. The first that applies is given."""
    untimed, always = q.of_source("timing") == UNTIMED, np.ones(len(q.dev), dtype=bool)
    is_fill = q.sources["test"].str.contains("fill").fill_null(False).to_numpy()[q.source]
    reasons = {
        "a fill test has a rate, and no frames to predict": untimed & is_fill,
        "the source has no FPS and no GPU time, so give --fps": untimed,
        "no clock to compare with, so give the source's (--gpu-mhz) or the device's max_mhz": (
            np.isnan(q.log_clock)
        ),
    }
    if q.is_baseline:
        return reasons | {
            "the target has no GFLOPS figure": np.isnan(q.hardware.gflops[q.dev]),
            "the source has no GFLOPS figure": always,
        }
    return reasons | {
        "no bandwidth to compare with, so give the run's or the device's mem_gbs": (
            np.isnan(q.log_bandwidth)
        ),
        "the target has no GFLOPS, usable score or run in common with the source": (
            ~q.hardware.rated[q.dev]
        ),
        "the source has no GFLOPS, usable score or run in common with the target": always,
    }


def _outcome(q: Query, pace: FrameRate, judged: Verdicts) -> Iterator[_Clause]:
    """What the source failed to show."""
    timing, other = q.of_source("timing"), ~q.same(CHIP)
    yield "the source missed frames that its GPU time does not explain", judged.missed_elsewhere
    yield "the source's GPU time is in part only a lower bound", judged.saturated_pct >= TAIL_PCT
    yield "source FPS at its cap and no GPU time, so only a bound", timing == BOUND
    yield "the CPU or a hidden cap limited the source", pace.cpu_limited
    yield "the CPU or a hidden cap limited another run", pace.cpu_fell_short & ~pace.cpu_limited
    unmeasured = np.isnan(q.of_source("time_ms")) & (timing != BOUND)
    yield "no GPU time, so taken as GPU-bound", unmeasured & (q.of_source("from_load") == 0)
    lifted = ~(q.of_target("fps_cap") <= q.of_source("fps_cap"))
    lifted &= held_by_cap(q.of_source("fps"), q.of_source("fps_cap"))
    unseen = other | np.isnan(q.of_source("cpu_load"))
    yield "the CPU is assumed to keep up beyond the source's cap", lifted & unseen
    idle = np.isnan(pace.log_cpu_clock) | (unseen & ~pace.cpu_limited)
    why = "the source's chip, cpu_mhz and cpu_load" if not q.is_baseline else "the units model"
    yield f"--to-cpu-mhz is left out, as it needs {why}", idle & bool(q.targets.to_cpu_mhz)
    for place, unit in enumerate(UNITS * (not q.is_baseline)):
        effect = "is a guess" if place == MEMORY else "is left out"
        blind = np.isnan(q.design.loads[q.points.group, place])
        changed = q.points.change.work[:, place] != 0
        yield f"no {unit} load, so the what-if's effect on time {effect}", changed & blind


def _speed(q: Query, pace: FrameRate) -> Iterator[_Clause]:
    hardware, other = q.hardware, ~q.same(CHIP) & (not q.is_baseline)
    placed = hardware.rated[q.dev] & hardware.rated[q.source_dev]
    without = f", fitted without {hardware.hidden}" if hardware.hidden else ""
    kind = np.array([speed.basis if speed else "" for speed in hardware.speeds])
    for kinds, text in _SPEEDS.items():
        yield text + without, other & placed & np.isin(kind, kinds)[q.dev]
    yield "speed from other runs alone", other & ~placed
    yield "peak GFLOPS and pixels", q.is_baseline
    compared = q.design.compared[q.design.fit.problem.fold[q.points.group], q.dev]
    yield "speed corrected by other runs on the target", other & placed & compared
    yield "the target's CPU is assumed to keep up", other & ~pace.cpu_limited
    yield "the target's chip has no results, so it takes its GPU's", other & (kind == "gpu")[q.dev]


def _conditions(q: Query) -> Iterator[_Clause]:
    hardware, dev, by_units = q.hardware, q.dev, not q.is_baseline
    fitted = q.design.fit.parameters(np.arange(len(q.design.loads)))
    power = fitted[:, PIXEL_POWER].clip(0).round(2)[q.points.group]
    by_power = (q.of_reference("counters") == 0) & (q.log_pixels != 0) & by_units
    yield "time follows pixels to the power {:g}", by_power, power
    yield "the memory clock is unknown", memory_clock_unknown(q) & by_units
    was_mhz = np.fmin(q.of_source("gpu_mhz"), hardware.max_mhz[q.source_dev])
    assumed = q.of_source("assumed_clock") > 0
    yield "source clock assumed to be {:g} MHz", assumed & (was_mhz > 0), was_mhz
    mhz, most_mhz = q.of_target("gpu_mhz"), hardware.max_mhz[dev]
    listed = np.isfinite(hardware.each("max_mhz"))[dev]
    yield "a clock above the device's highest", listed & (mhz > most_mhz)
    app_mhz = np.array([getattr(d.headset, "app_mhz", None) for d in hardware.devices], float)
    yield "a clock above an ordinary app's", (mhz > app_mhz[dev]) & q.targets.sets_clock
    open_clock = np.isnan(mhz) & ~(q.same(CHIP) & np.isnan(q.of_source("gpu_mhz")))
    from_runs = ~listed & np.isfinite(most_mhz)
    yield "target at its highest clock", open_clock & ~from_runs
    yield "target's highest clock is not listed, so taken from its runs", open_clock & from_runs
    yield "source clock unknown", assumed & np.isnan(was_mhz)


def _headset(q: Query, pace: FrameRate) -> Iterator[_Clause]:
    hardware, moved, mhz = q.hardware, q.dev != q.source_dev, q.of_target("gpu_mhz")
    usual = (q.of_target("assumed_clock") > 0) & (mhz > 0)
    yield "the {:g} MHz that an ordinary app gets", usual, mhz
    by_eye = (q.of_target("by_eye") > 0) & np.isfinite(q.of_target("eye_width"))
    eye = pl.format("{}x{}", *(pl.col(f"eye_{side}").cast(int) for side in ("width", "height")))
    if by_eye.any():
        yield "its default eye buffer of {}", by_eye & moved, q.asked.select(eye).to_series()
    scale = q.of_source("render_scale").round(2)
    yield "the source's render scale of {:g}", by_eye & moved & (np.abs(scale - 1) > 0), scale
    headset = hardware.is_headset[q.dev] | hardware.is_headset[q.source_dev]
    yield "as many pixels as the source", moved & headset & ~by_eye & (q.log_pixels == 0)
    measured = np.array([bool(d.headset and d.headset.compositor_ms) for d in hardware.devices])
    known = measured[q.dev] | (~moved & (q.of_source("compositor_ms") > 0))
    overhead = pace.overhead_ms.round(1)
    for text, where in (("takes", known), ("is assumed to take", ~known)):
        yield f"the compositor {text} {{:g}} ms a refresh", where & (overhead > 0), overhead


def _details(q: Query, time: Range, draws: int) -> Iterator[_Clause]:
    by_units, other = not q.is_baseline, ~q.same(CHIP) & (not q.is_baseline)
    held = np.isfinite(time.high) & (time.high == longest_ms(q))
    yield "no slower than a run that held its cap there", held
    yield "GPU time from its load", q.of_source("from_load") > 0
    pixels, source_pixels = q.of_target("pixels"), q.of_source("pixels")
    stated = q.of_target("by_eye") == 0
    missing = stated & (np.isnan(pixels) != np.isnan(source_pixels))
    yield "a missing size is taken as the workload's largest", missing
    resized = stated & (np.abs(pixels - source_pixels) > 0) & ("pixel_scale" in q.asked)
    yield "sized as the workload's first run, not as the nearest", resized
    if q.targets.work.fp16:
        yield "half precision assumed twice as fast", np.isnan(q.hardware.each("fp16_ratio"))[q.dev]
        yield "all ALU work assumed to be full precision", np.isnan(q.of_source("alu_full"))
    yield f"summed over {draws} draws", draws > 0
    counted, runs = q.of_reference("counters") > 0, q.of_reference("runs")
    yield "no counters", ~counted & by_units
    yield "loads of {}", counted & by_units, _counted_units(q)
    yield "1 known run", runs == 1
    yield "the nearest of " * q.is_baseline + "{:g} known runs", runs > 1, runs
    real = q.design.uses_bandwidth(q.asked) & other
    compared = (real | np.isfinite(q.of_target("mem_gbs"))) & np.isnan(q.of_source("mem_gbs"))
    yield "source bandwidth assumed to be its device's peak", compared & by_units
    counter = np.isfinite(q.design.loads[q.points.group, MEMORY])
    yield "bandwidth in step with the core", other & ~real & ~counter
    yield "bandwidth estimated from the speed", other & ~real & counter
    lacking = np.isfinite(q.of_source("memory_read")) & ~carries(q, "memory_read")
    lacking |= np.isfinite(q.of_source("alu")) & ~carries(q, "alu")
    yield "no rate for a unit whose peak on the target is unknown", lacking
    placed = q.hardware.rated[q.dev] & q.hardware.rated[q.source_dev]
    yield "another generation", other & placed & ~q.same(ARCHITECTURE)


def _counted_units(q: Query) -> pl.Series:
    each = (pl.when(pl.col(f"util_{unit}").is_not_null()).then(pl.lit(unit)) for unit in UNITS)
    names = q.design.references.select(pl.concat_str(each, separator=", ", ignore_nulls=True))
    return names.to_series().cast(pl.Categorical).gather(q.points.group)
