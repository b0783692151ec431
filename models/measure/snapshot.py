"""A Snapshot's draw calls, added up by pass and for the frame."""

from collections.abc import Sequence

import polars as pl

from framecast.models.devices.catalogue import Device
from framecast.models.errors import InputError
from framecast.models.measure.align import readings
from framecast.models.measure.derive import given_for, peaks_per_cycle
from framecast.models.measure.rates import unit_loads, unit_rates
from framecast.models.measure.selection import Selection
from framecast.models.notes import assumption, basis, warning
from framecast.models.runs import Conditions
from framecast.models.schemas import APP, CONDITIONS, DRAWS
from framecast.models.verdict import GIVEN

_SUMS = ("instructions", "alu", "alu_full", "texture")
_CYCLES = pl.col("cycles_per_frame")


def select_frame(draws: pl.DataFrame, conditions: Conditions, device: Device | None) -> Selection:
    """The frame, with its draws and passes as slices. Counts are named as `fragment_per_frame`."""
    counters = pl.DataFrame(readings(c.name, c.to_numpy()) for c in draws if c.name not in DRAWS)
    had = [each.name for each in counters if (each > 0).any()]
    if "clocks" not in had:
        raise InputError(
            "no draw has a Clocks value. Tick Clocks before taking the snapshot, or --join the "
            "part of it that has them"
        )
    facts = {name: getattr(conditions, name) for name in (*CONDITIONS, "fps")}
    facts |= {"scope": APP, "timed": False, "metrics": had, "throttling": "unknown"}
    frame = Selection(
        {}, conditions, device, facts | {"cap_source": (conditions.fps_cap and GIVEN) or None}
    )
    given = given_for(frame)
    mhz = given.get("gpu_mhz", given.get("device_max_mhz"))

    counts, frame.notes = unit_rates(had, set(counters.columns) - {*had})
    # A draw that lacks one term of a sum, such as its half-precision work, keeps the others.
    partial = counters.fill_null(0).select(**{n: counts[n] for n in _SUMS if n in counts})
    table = counters.with_columns(**counts, busy="clocks")
    table = table.with_columns(
        pl.col(each.name).fill_null(each.replace(0, None)) for each in partial
    )
    peaks = peaks_per_cycle(
        {k: pl.lit(v) for k, v in given.items()}, pl.lit(mhz * 1e6) if mhz else None
    )
    work = {f"{name}_per_frame": name for name in counts} | {"cycles_per_frame": "clocks"}
    loads = unit_loads({*had, *counts, "busy"}, peaks)
    table = draws[list(DRAWS)].hstack(table.select(*had, **work, **loads))

    passes = table.group_by("pass", maintain_order=True).agg(
        _totals(list(loads)), draws=pl.len().cast(pl.Int64)
    )
    whole = table.select(_totals(list(loads))).row(0, named=True)
    cycles = whole["cycles_per_frame"]
    frame.slices = pl.concat(
        [table.with_columns(kind=pl.lit("draw")), passes.with_columns(kind=pl.lit("pass"))],
        how="diagonal",
    ).with_columns(
        share=_CYCLES.fill_null(0) / cycles, time_ms=_CYCLES / pl.lit(mhz, pl.Float64) / 1e3
    )
    frame.facts |= whole | {"time_ms": mhz and cycles / mhz / 1e3}
    if fps := conditions.fps:
        frame.facts |= {name: (whole[f"{name}_per_frame"] or 0) * fps for name in counts}
        frame.facts |= {"busy": cycles * fps, "gpu_share": mhz and cycles * fps / mhz / 1e6}

    if mhz and not conditions.gpu_mhz:
        frame.facts["assumed_mhz"] = mhz
        frame.notes.append(basis("time_ms", f"an assumed clock of {mhz:g} MHz"))
        text = f"The capture has no clock, so {mhz:g} MHz is assumed."
        frame.notes.append(assumption("assumed-clock", text))
    if conditions.is_windowed:
        text = "its draws are one frame, so the time window does not apply"
        frame.notes.append(warning("no-window", text))
    if untimed := table["clocks"].null_count():
        text = f"{untimed} of {draws.height} draws have no Clocks and add no time"
        frame.notes.append(warning("untimed-draws", text))
    return frame


def _totals(loads: Sequence[str]) -> list[pl.Expr]:
    """Counts add up; a load is weighted by the cycles of the draws that have it."""
    counts = pl.col("^.*_per_frame$")
    return [
        pl.when(counts.count() > 0).then(counts.sum()).name.keep(),
        *(
            ((load * _CYCLES).sum() / _CYCLES.filter(load.is_not_null()).sum()).fill_nan(None)
            for load in map(pl.col, loads)
        ),
    ]
