"""What each prediction assumes, in words. The clauses that matter most come first."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from framecast.models.predict.formula import MEMORY, PIXEL_POWER
from framecast.models.predict.fps import ROUNDING, FrameRate
from framecast.models.predict.gpu_time import governed, memory_clock_unknown
from framecast.models.predict.hardware import CHIP, PHONE
from framecast.models.predict.holds import Holds
from framecast.models.predict.query import Query, Range
from framecast.models.predict.training import BOUND, TAIL_PCT, UNTIMED
from framecast.models.runs import Floats, Mask
from framecast.models.schemas import UNITS
from framecast.models.verdict import MISS

SEPARATOR = "; "
NO_PREDICTION = "no prediction: "
_SPEEDS = {
    "chip": "speed from benchmarks, not games",
    "gpu": "speed from benchmarks of its GPU in other chips, not games",
    "specifications": "speed from the target's GFLOPS alone",
    "scores": "speed from the target's own scores",
}

# A text, where it applies, and the values for a `{}` in it.
_Clause = tuple[str, Mask] | tuple[str, Mask, Floats | pl.Series]


def basis(q: Query, time: Range, rate: FrameRate, found: Holds) -> pl.Series:
    failed, reasons = np.isnan(time.predicted), _reasons(q)
    reason = np.select([*reasons.values()], range(len(reasons)))
    notes = [(device.note or "").replace(SEPARATOR, ", ") for device in q.hardware.devices]
    noted, texts = np.array([*map(bool, notes)]), pl.Series(notes, dtype=pl.Categorical)
    assumed = [*_outcome(q, found), *_cpu_and_heat(q, time, rate, found), *_headset(q, rate)]
    assumed += [*_hardware(q), *_conditions(q)]
    return _worded(
        (NO_PREDICTION + "{}", failed, pl.Series([*reasons], dtype=pl.Categorical).gather(reason)),
        *((text, applies & ~failed, *values) for text, applies, *values in assumed),
        ("{}", noted[q.source_dev], texts.gather(q.source_dev)),
        ("{}", noted[q.dev] & ~q.same(PHONE), texts.gather(q.dev)),
    )


def _worded(*clauses: Sequence[Any]) -> pl.Series:
    """Few rows differ, so each distinct combination is put into words once."""
    said = [clause for clause in clauses if clause[1].any()]
    none = clauses[0][1] * 0
    kinds = {"said": sum(((1 << bit) * each[1] for bit, each in enumerate(said)), none)}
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


def _outcome(q: Query, found: Holds) -> Iterator[_Clause]:
    """What the source showed, and failed to show."""
    yield "measured on this device", np.isfinite(found.measured.predicted)
    yield "the source is incomplete, or its times do not explain its misses", found.unexplained
    yield "the source's GPU time is in part only a lower bound", found.saturated_pct >= TAIL_PCT
    yield "the source has no GPU time, so its frame time is a bound", q.of_source("timing") == BOUND
    blind = ~q.same(CHIP) | np.isnan(q.of_source("cpu_mhz"))
    text = "--to-cpu-mhz is left out, as it needs the source's chip and its cpu_mhz"
    yield text, (blind | q.is_baseline) & bool(q.targets.to_cpu_mhz)
    for place, unit in enumerate(UNITS * (not q.is_baseline)):
        effect = "is a guess" if place == MEMORY else "is left out"
        blind = np.isnan(q.design.loads[q.points.group, place])
        changed = q.points.change.work[:, place] != 0
        yield f"no {unit} load, so the what-if's effect on time {effect}", changed & blind


def _cpu_and_heat(q: Query, time: Range, rate: FrameRate, found: Holds) -> Iterator[_Clause]:
    other, unseen = ~q.same(CHIP) & (not q.is_baseline), np.isinf(rate.cpu.predicted)
    bare = rate.either_limit
    yield "the GPU or the CPU may have limited the source, and its GPU time would tell", bare
    bounded = unseen & (rate.cpu.low < rate.sustained.predicted * (1 - ROUNDING))
    yield "the source's frame time stands in for its CPU time, which cpu_ms would give", bounded
    slowest = rate.cpu.low * found.cpu_dip
    yield "the CPU's slowest frames may not fit", (slowest < q.goal) & (q.goal <= rate.cpu.low)
    carried = bare | bounded | ~unseen
    yield "the CPU is assumed to keep up", other & ~carried & (q.of_source("is_benchmark") == 0)
    yield "CPU speed from Geekbench, to a power that a multi-threaded test gave", other & carried
    scores = q.hardware.each("cpu_score")
    unscored = np.isnan(scores[q.dev] + scores[q.source_dev])
    yield "a chip with no CPU score takes its nearest kin's", other & carried & unscored
    by = [each.sustained_by if each.sustained else "class" for each in q.hardware.devices]
    heats = rate.hot_time.predicted > (1 + MISS) * time.predicted
    yield "heat from stress tests, by {}", heats, pl.Series(by, dtype=pl.Categorical)[q.dev]
    yield "the source's clock is unknown and may have been low (--gpu-mhz)", governed(q)


def _hardware(q: Query) -> Iterator[_Clause]:
    hardware, other = q.hardware, ~q.same(CHIP) & (not q.is_baseline)
    rated = hardware.rated[q.dev] & hardware.rated[q.source_dev]
    without = f", fitted without {hardware.hidden}" if hardware.hidden else ""
    kinds = np.array([speed.basis if speed else "" for speed in hardware.speeds])
    for kind, text in _SPEEDS.items():
        yield text + without, other & rated & (kinds == kind)[q.dev]
    yield "speed from other runs alone", other & ~rated
    yield "peak GFLOPS and pixels", np.full(len(other), q.is_baseline)
    yield "speed corrected by other runs there", other & rated & q.design.compared[q.fold, q.dev]
    real = q.design.uses_bandwidth(q.asked) & other
    stated = (real | np.isfinite(q.of_target("mem_gbs"))) & np.isnan(q.of_source("mem_gbs"))
    yield "source bandwidth assumed to be its device's peak", stated
    counter = np.isfinite(q.design.loads[q.points.group, MEMORY])
    yield "bandwidth estimated from the speed", other & ~real & counter


def _conditions(q: Query) -> Iterator[_Clause]:
    hardware, by_units = q.hardware, not q.is_baseline
    fitted = q.design.fit.parameters(np.arange(len(q.design.loads)))
    power = fitted[:, PIXEL_POWER].clip(0).round(2)[q.points.group]
    by_power = (q.of_reference("counters") == 0) & (q.log_pixels != 0) & by_units
    yield "time follows pixels to the power {:g}", by_power, power
    yield "the memory clock is unknown", memory_clock_unknown(q) & by_units
    was_mhz = np.fmin(q.of_source("gpu_mhz"), hardware.max_mhz[q.source_dev])
    yield "source clock assumed to be {:g} MHz", q.on_assumed_clock & (was_mhz > 0), was_mhz
    mhz = q.of_target("gpu_mhz")
    yield "a clock above the device's highest", mhz > hardware.each("max_mhz")[q.dev]
    above = mhz > hardware.each("app_mhz")[q.dev]
    yield "a clock above an ordinary app's", above & q.targets.sets_clock
    yield "target at its highest clock", np.isnan(mhz) & (~q.same(CHIP) | (q.log_clock != 0))
    unsized = np.isnan(q.of_target("pixels")) != np.isnan(q.of_source("pixels"))
    unsized &= q.of_target("by_eye") == 0
    yield "a missing size is taken as the workload's largest", unsized
    if q.targets.work.fp16:
        yield "half precision assumed twice as fast", np.isnan(hardware.each("fp16_ratio"))[q.dev]
        yield "all ALU work assumed to be full precision", np.isnan(q.of_source("alu_full"))


def _headset(q: Query, rate: FrameRate) -> Iterator[_Clause]:
    moved, is_headset = q.dev != q.source_dev, q.hardware.each("is_headset")
    mhz, assumed = q.of_target("gpu_mhz"), q.of_target("assumed_clock") > 0
    yield "the {:g} MHz that an ordinary app gets", assumed & (mhz > 0), mhz
    by_eye = (q.of_target("by_eye") > 0) & np.isfinite(q.of_target("eye_width"))
    yield "its default eye buffer, at the source's render scale", by_eye & moved
    unsized = (is_headset[q.dev] + is_headset[q.source_dev] > 0) & ~by_eye & (q.log_pixels == 0)
    yield "as many pixels as the source", moved & unsized
    overhead = rate.overhead_ms.round(1)
    yield "a compositor of {:g} ms a refresh", overhead > 0, overhead
