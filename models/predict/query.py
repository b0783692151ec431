"""Targets, each beside the known run that lies nearest, and the form of the answers."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from framecast.models.predict.arrays import first_known, floats, ints
from framecast.models.predict.design import Design
from framecast.models.predict.formula import ALU, TERMS
from framecast.models.predict.hardware import CHIP
from framecast.models.predict.targets import GFLOPS_MODEL, Targets
from framecast.models.predict.training import timed
from framecast.models.runs import Floats, Mask

# The `alu` rate counts a half-precision instruction as half a slot.
HALF_SLOT = 0.5


@dataclass(frozen=True)
class Range:
    """NaN where unknown. A quantity that the source cannot give is not `given`."""

    predicted: Floats
    low: Floats
    high: Floats
    given: Mask | bool = True


class Query:
    """`asked` on `evidence`. `source` is each target's place in `sources`."""

    def __init__(self, evidence: Design, asked: pl.DataFrame, targets: Targets) -> None:
        self.design, self.hardware = evidence, evidence.hardware
        self.asked, self.targets, self.is_baseline = asked, targets, targets.model == GFLOPS_MODEL
        self.sources = evidence.sources
        if self.is_baseline:  # it knows nothing of a sampled load
            self.sources = timed(self.sources.with_columns(gpu_load=pl.lit(None, pl.Float64)))
        points = evidence.points(asked)
        self.source = evidence.nearest(asked, points, baseline=self.is_baseline)
        self.dev, self.source_dev = points.dev, ints(self.sources, "dev")[self.source]
        self.points = replace(points, change=replace(points.change, work=self._work()))
        own = evidence.points(self.sources).change
        # Logs of the target's over the source's.
        self.log_pixels = points.change.pixels - own.pixels[self.source]
        self.log_clock = points.change.clock - own.clock[self.source]
        self.log_bandwidth = points.change.bandwidth - own.bandwidth[self.source]

    def of_source(self, name: str) -> Floats:
        return floats(self.sources, name)[self.source]

    def of_target(self, name: str) -> Floats:
        return floats(self.asked, name)

    def of_reference(self, name: str) -> Floats:
        return floats(self.design.references, name)[self.points.group]

    def same(self, level: int) -> Mask:
        return self.hardware.same(level, self.dev, self.source_dev)

    @cached_property
    def on_assumed_clock(self) -> Mask:
        """An unstated clock cancels only where the target is the same chip, left as it was."""
        as_it_was = self.same(CHIP) & (self.of_target("assumed_clock") > 0) & (self.log_clock == 0)
        return np.asarray((self.of_source("assumed_clock") > 0) & ~as_it_was)

    @cached_property
    def moved_to_fp16(self) -> Floats:
        """The share of the ALU's slots that `--fp16` moves. Without the split, all are full."""
        full = first_known(self.of_source("alu_full") / self.of_source("alu"), 1.0)
        return np.asarray(self.targets.work.fp16 * np.clip(full, 0, 1))

    def _work(self) -> Floats:
        """Logs of the what-if's factors on each term's time."""
        work = self.targets.work
        logs = np.broadcast_to(np.log([*map(work.factor, TERMS)]), (len(self.dev), len(TERMS)))
        if work.fp16:
            speedup = first_known(self.hardware.each("fp16_ratio")[self.dev], 1 / HALF_SLOT)
            logs = logs.copy()
            logs[:, ALU] += np.log1p(-self.moved_to_fp16 * (1 - 1 / speedup))
        return logs
