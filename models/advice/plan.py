"""What keeps a run from its target, its levers in the order to try them, and the fewest that do."""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations
from typing import Any

import polars as pl

from framecast.models import verdict
from framecast.models.advice.levers import LEVERS, described, readings
from framecast.models.tables import Row, Tables
from framecast.models.verdict import BOTH, CPU, GPU, HEAT, JANK_MS, MISS, SMOOTH

# Where no set of the stated changes is enough, these are tried alone.
_RENDER_SCALES = (0.8, 0.75, 0.7, 0.65, 0.6, 0.55, 0.5)
PACING = "pacing"
# These flaws are gaps in the capture, which no change to the game would mend.
_UNSEEN = ("unobserved_s", "ended_early")
# Threads move between cores, so only a core that is less busy than this clears the CPU.
_IDLE_CORE = 0.5


class Plan:
    """For the one run of `tables`, on its own device unless the `savings` are for `to`.

    `time_ms` is the median frame's GPU time, and `slow_ms` that of the frames which must fit
    `budget_ms`. `needed` is the share of both that must go.
    """

    def __init__(self, tables: Tables, savings: Callable[..., dict[Any, Row]], to: str | None):
        self.tables, self.run, self.to = tables, tables.rows[0], to
        # The first to mend comes first. Each has its worst stretch, and whether it `is_sure`.
        self._values, self.causes = readings(tables), dict[str, Row]()
        for cause, stretch, is_sure in _causes(tables, self.run):
            self.causes.setdefault(cause, {**stretch, "is_sure": is_sure})
        self.ranked = [name for name, it in LEVERS.items() if it.can_be_ranked(self._values)]
        sets = [s for size in range(len(LEVERS)) for s in combinations(self.ranked, size + 1)]
        self.saved = savings([(), *sets, *_RENDER_SCALES])
        self.base = self.saved[()]
        self.ranked.sort(key=lambda name: -self.saved[name,]["saved_share"])

        self.time_ms: float = self.base["time_ms.predicted"] or 0
        # Dips in the frame rate stand for the GPU's slow frames only if it is their cause.
        has_tail = self.base.get("time_ms_p95.given") or self.causes.get(GPU, {}).get("is_sure")
        self.slow_ms: float = (has_tail and self.base.get("time_ms_p95.predicted")) or self.time_ms
        self.budget_ms = self.base["budget_ms"] if to else self.run["budget_ms"]
        self.needed = self._need_elsewhere() if to else self._need_as_measured()

        enough = sorted(self._enough(sets), key=lambda each: -self.saved[each]["saved_share"])
        self.fewest = min(enough, key=len, default=())
        self.render_scale = max(self._enough(_RENDER_SCALES), default=None)
        self.together = self.saved[self.fewest or sets[-1]]
        # What the GPU's levers would leave as it is.
        self.others = [cause for cause in self.causes if cause not in (GPU, HEAT)]
        kinds = tables.slices.partition_by("kind", as_dict=True)
        names = [n for c in (*self.causes, GPU) for n in (self.ranked if c == GPU else [c])]
        located = {name: at for name, it in LEVERS.items() if (at := it.where(kinds))}
        self.rows = [self._row(name, located.get(name)) for name in dict.fromkeys(names) | located]

    def _enough(self, changes: Sequence[Any]) -> list[Any]:
        return [each for each in changes if 0 < self.needed <= self.saved[each]["saved_share"]]

    def _over_budget(self, heating: float = 1) -> float:
        """A GPU that sets the rate may yet idle for part of each frame, so the rate counts too."""
        if self.base["time_ms.low"] is None or self.budget_ms is None:
            return 0.0
        fits = [max(self.budget_ms, 0) / self.slow_ms]
        if self.base["room_limited_by"] == GPU:
            fits.append(self.base["cold_room"] / self.run["target_fps"])
        return float(max(1 - min(fits) / heating, 0))

    def _need_as_measured(self) -> float:
        """The verdict has the last word on whether a run needs anything."""
        if not (dip := self.causes.get(GPU, {})).get("is_sure"):
            is_open = self.run["fps"] is None or HEAT in self.causes
            return self._over_budget() if is_open and self.run["verdict"] != SMOOTH else 0
        if self._over_budget() or not self.time_ms:
            return self._over_budget()
        # A dip may be too short to show in the slowest 5%, or have no GPU time over the budget.
        self.slow_ms = max(dip["time_ms"] or 0, self.slow_ms)
        return self._over_budget() or float(max(1 - dip["fps_mean"] / dip["target_fps"], 0))

    def _need_elsewhere(self) -> float:
        """Once it is hot, and with the source's stalls. A bare FPS shows neither processor."""
        carried = (PACING,) if self.base["likely_holds"] else (PACING, CPU)
        kept = {cause: at for cause, at in self.causes.items() if cause in carried}
        is_bare = self.time_ms and self.base["time_ms.low"] is None
        heating = self.base["hot_ms"] / self.time_ms if self.time_ms and not is_bare else 1
        needed = self._over_budget(heating)
        shown = [CPU] * ((self.base["cpu_ms"] or 0) * (self.run["target_fps"] or 0) > 1000)
        shown += [GPU if self._over_budget() else HEAT] * bool(needed)
        found: dict[str, Row] = {cause: {"is_sure": True} for cause in shown}
        if is_bare and self.budget_ms and not self.base["likely_holds"]:
            found = {GPU: {"is_sure": False}, CPU: {"is_sure": False}}
        self.causes = found | kept | found
        self.slow_ms *= heating
        return needed

    @property
    def spare(self) -> float:
        """The share of the budget that the GPU leaves. With no target, at the run's own rate."""
        if not self.to and self.run["headroom"] is not None:
            return float(self.run["headroom"])
        budget_ms = self.budget_ms or (1000 / self.run["fps"] if self.run["fps"] else 0)
        return 1 - self.slow_ms / budget_ms if self.slow_ms and budget_ms > 0 else 0

    def excess_ms(self, cause: str) -> float | None:
        """What a frame must lose: of its CPU time where that is the cause, else of all of it."""
        at = self.base if self.to else self.causes[cause]
        fps = at["fps_sustained.predicted" if self.to else "fps_mean"]
        frame_ms = (cause == CPU and at["cpu_ms"]) or (1000 / fps if fps else 0)
        excess_ms = frame_ms - 1000 / self.run["target_fps"]
        return excess_ms if excess_ms > 0 else None

    def _row(self, name: str, where: str | None) -> Row:
        row = described(name, {**self._values, **self.causes.get(name, {})})
        row["where"] = where
        if name not in self.ranked:
            return row | {"needed_ms": self.excess_ms(CPU) if name == CPU else None}
        row |= {**self.saved[name,], "in_plan": name in self.fewest}
        if self.needed or self.others:
            row["enough"] = row["saved_share"] >= self.needed and not self.others
        return row | {"needed_ms": self.needed * self.time_ms or None}


def _causes(tables: Tables, run: Row) -> Iterator[tuple[str, Row, bool]]:
    """The verdict's causes, and what to suspect where it has none."""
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
