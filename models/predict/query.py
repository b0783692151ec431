"""Targets, each beside the known run that lies nearest, and the form of the answers."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from framecast.models.predict.arrays import Ints, first_known, floats, ints
from framecast.models.predict.design import Design
from framecast.models.predict.formula import ALU, TERMS
from framecast.models.predict.hardware import CHIP
from framecast.models.predict.targets import GFLOPS_MODEL, Targets
from framecast.models.predict.training import AT_CAP, timed
from framecast.models.runs import Floats, Mask
from framecast.models.verdict import INFERRED, MISS

# The `alu` rate counts a half-precision instruction as half a slot.
HALF_SLOT = 0.5


@dataclass(frozen=True)
class Range:
    """NaN where unknown. A quantity that the source cannot give is not `given`."""

    predicted: Floats
    low: Floats
    high: Floats
    given: Mask | bool = True

    @property
    def ends(self) -> Floats:
        return np.array([self.predicted, self.low, self.high])


class Query:
    """`asked` on `design`. `source` is each target's place in `sources`."""

    def __init__(self, design: Design, asked: pl.DataFrame, targets: Targets) -> None:
        self.design, self.hardware, self.sources = design, design.hardware, design.sources
        self.asked = asked.with_columns(chip=self.hardware.levels[CHIP][ints(asked, "dev")])
        self.targets, self.is_baseline = targets, targets.model == GFLOPS_MODEL
        if self.is_baseline:  # it knows no loads, and takes an FPS with no GPU time as GPU-bound
            loads = dict.fromkeys(("gpu_load", "cpu_load", "cpu_ms"), pl.lit(None, pl.Float64))
            limit = pl.when(AT_CAP | pl.col("time_ms").is_not_null()).then("limited_by")
            self.sources = timed(self.sources.with_columns(limit, **loads))
        points = design.points(asked)
        self.source = design.nearest(asked, points, baseline=self.is_baseline)
        self.dev, self.source_dev = points.dev, ints(self.sources, "dev")[self.source]
        self.points = replace(points, change=replace(points.change, work=self._work()))
        self.fold = design.fit.problem.fold[points.group]
        own = design.points(self.sources).change
        # Logs of the target's over the source's.
        self.log_pixels = points.change.pixels - own.pixels[self.source]
        self.log_clock = points.change.clock - own.clock[self.source]
        self.log_bandwidth = points.change.bandwidth - own.bandwidth[self.source]
        # The frame rate to hold.
        self.goal = self.of_target("goal") if "goal" in asked else np.full(len(asked), np.nan)

    def of_source(self, name: str) -> Floats:
        return floats(self.sources, name)[self.source]

    def of_target(self, name: str) -> Floats:
        return floats(self.asked, name)

    def of_reference(self, name: str) -> Floats:
        return floats(self.design.references, name)[self.points.group]

    def same(self, level: int) -> Mask:
        return self.hardware.same(level, self.dev, self.source_dev)

    def matched(self, table: pl.DataFrame, *keys: str) -> dict[str, Floats]:
        """The figures in each target's row of `table`. NaN where it has none."""
        rows = self.asked.select(keys).join(table, on=keys, how="left", maintain_order="left")
        return {name: floats(rows, name) for name in rows.columns if name not in keys}

    def beside(self, runs: pl.DataFrame) -> tuple[Ints, pl.DataFrame, Floats]:
        """Each pair of a target and a run on its own device, and how much more the target asks.

        That is in logs: of the clock, the memory, the pixels and then each term's work.
        """
        keys = ("group", "dev")
        pairs = self.asked.select(*keys, target=pl.row_index()).join(runs, on=keys)
        target = ints(pairs, "target")
        asked, ran = self.points.change[target], self.design.points(pairs).change
        more = (ran.clock - asked.clock, ran.bandwidth - asked.bandwidth, asked.pixels - ran.pixels)
        return target, pairs, np.column_stack([*more, asked.work])

    @cached_property
    def cap(self) -> Floats:
        """As stated, else as inferred from the known runs.

        An inferred cap may be vsync halving a game that wanted more. So a faster run lifts it, and
        so does a higher goal, unless the target is a device as it was measured.
        """
        runs, inferred = self.design.runs, pl.col("cap_source") == INFERRED
        caps = runs.group_by("group").agg(pl.col("fps_cap").filter(inferred).max(), pl.max("fps"))
        cap, fastest = self.matched(caps, "group").values()
        was_run = self.matched(runs.group_by("group", "dev").len(), "group", "dev")["len"] > 0
        as_run = was_run & (not self.targets.has_what_if)
        lifted = (fastest > (1 + MISS) * cap) | ((self.goal > cap) & ~as_run)
        cap = first_known(self.of_target("stated_cap"), np.where(lifted, np.nan, cap))
        return np.where(np.isinf(cap), np.nan, cap)

    @cached_property
    def on_assumed_clock(self) -> Mask:
        """An unstated clock cancels only where the target is the same chip, left as it was."""
        as_it_was = self.same(CHIP) & (self.of_target("assumed_clock") > 0) & (self.log_clock == 0)
        return np.asarray((self.of_source("assumed_clock") > 0) & ~as_it_was)

    @cached_property
    def at_unknown_clock(self) -> Mask:
        """Whether the source's time was taken at a clock that nobody knows. Cycles need none."""
        return np.asarray(
            (self.of_source("assumed_clock") > 0) & np.isnan(self.of_source("cycles_per_frame"))
        )

    def what_if(self, name: str, unchanged: float = 1.0) -> Floats:
        """Each target's factor on a unit's work, or with `fp16` the share that it moves."""
        column, usual = f"work_{name}", np.full(len(self.dev), unchanged)
        return first_known(self.of_target(column), usual) if column in self.asked else usual

    @cached_property
    def moved_to_fp16(self) -> Floats:
        """The share of the ALU's slots that `--fp16` moves. Without the split, all are full."""
        full = first_known(self.of_source("alu_full") / self.of_source("alu"), 1.0)
        return np.asarray(self.what_if("fp16", 0.0) * np.clip(full, 0, 1))

    def _work(self) -> Floats:
        """Logs of the what-if's factors on each term's time."""
        logs = np.log(np.column_stack([*map(self.what_if, TERMS)]))
        if "work_fp16" in self.asked:
            speedup = first_known(self.hardware.each("fp16_ratio")[self.dev], 1 / HALF_SLOT)
            logs[:, ALU] += np.log1p(-self.moved_to_fp16 * (1 - 1 / speedup))
        return logs
