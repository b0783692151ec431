"""What keeps a run from its target: the verdict's causes, and what to suspect where it has none."""

from collections.abc import Iterator

import polars as pl

from framecast.models import verdict
from framecast.models.tables import Row, Tables
from framecast.models.verdict import BOTH, CPU, GPU, HEAT, JANK_MS, MISS

PACING = "pacing"
# These flaws are gaps in the capture, which no change to the game would mend.
_UNSEEN = ("unobserved_s", "ended_early")
# Threads move between cores, so only a core that is less busy than this clears the CPU.
_IDLE_CORE = 0.5


def causes_of(tables: Tables) -> dict[str, Row]:
    """Of a lone run, the first to mend first. Each has its worst stretch, and whether `is_sure`."""
    found: dict[str, Row] = {}
    for cause, stretch, is_sure in _causes(tables, tables.rows[0]):
        found.setdefault(cause, {**stretch, "is_sure": is_sure})
    return found


def _causes(tables: Tables, run: Row) -> Iterator[tuple[str, Row, bool]]:
    is_over = run["limited_by"] != CPU and 0 < (run["budget_ms"] or 0) < (run["time_ms"] or 0)
    limit = GPU if is_over else run["limited_by"]
    whole = {**run, "cause": limit, "fps_mean": run["fps_mean"] or run["fps"] or 0}
    has_low_cap = 0 < (run["fps_cap"] or 0) < (run["target_fps"] or 0)
    if has_low_cap and run["cap_source"] != verdict.INFERRED and run["limited_by"] == verdict.CAP:
        yield PACING, whole, True
    if run["verdict"] == verdict.MISSES or (run["dip_s"] or 0) >= verdict.LONG_DIP_S:
        # Besides the worst stretch's, a cause counts if it alone would make the run miss.
        lasting_s = (pl.col("end_s") - pl.col("start_s")).sum().over("cause")
        counts = (pl.row_index() == 0) | (lasting_s >= MISS * (run["duration_s"] or 0))
        every = verdict.stretches(tables).filter(counts).unique("cause", maintain_order=True)
        for stretch in every.to_dicts() or [whole]:
            cause = stretch["cause"]
            shown = [c for c in (HEAT, CPU, GPU) if c == cause] or [CPU, GPU] * (cause == BOTH)
            yield from ((each, stretch, True) for each in shown)
            if not shown and ((has_low_cap and run["time_ms"]) or _has_stalls(tables, run)):
                yield PACING, stretch, True
            elif not shown or verdict.is_partly_gpu(stretch, run["budget_ms"]):
                yield from ((each, stretch, False) for each in _suspects(stretch))
    elif run["verdict"] == verdict.UNEVEN:
        seen = [flaw for name, flaw in verdict.FLAWS.items() if name not in _UNSEEN]
        if tables.runs.select(pl.any_horizontal(seen)).item():
            yield PACING, whole, True
    if tables.seconds["hot"].any():
        yield HEAT, whole, True


def _has_stalls(tables: Tables, run: Row) -> bool:
    """Whether it can reach its target, and loses most of its time in frames as long as janks."""
    frame_ms, period_ms = pl.col("frame_ms"), 1000 / run["target_fps"]
    frames = tables.frames.with_columns(span_s=frame_ms / 1000)
    spans = frames if frames.height else tables.seconds.with_columns(frame_ms=1000 / pl.col("fps"))
    lost_s = pl.col("span_s") * (1 - period_ms / frame_ms).clip(0)
    reaches = frame_ms.quantile(0.1) * (1 - MISS) <= period_ms
    stalls = 2 * (lost_s * (frame_ms > JANK_MS)).sum() > lost_s.sum()
    return bool(spans.select(reaches & stalls).item())


def _suspects(stretch: Row) -> list[str]:
    """Each processor that was not seen to have time to spare, and else the frames' own waits."""
    gpu = [GPU] * (stretch["time_ms"] is None and stretch["gpu_load"] is None)
    cpu = [CPU] * (stretch["cpu_ms"] is None and (stretch["cpu_load"] or 1) >= _IDLE_CORE)
    return gpu + cpu or [PACING]
