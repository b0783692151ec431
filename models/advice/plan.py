"""A run's levers in the order to try them, and the fewest that reach its target."""

from collections.abc import Callable, Sequence
from itertools import combinations
from typing import Any

from framecast.models.advice.causes import PACING, causes_of
from framecast.models.advice.levers import LEVERS, described, readings
from framecast.models.tables import Row, Tables
from framecast.models.verdict import CPU, GPU, HEAT, SMOOTH

# Where no set of the stated changes is enough, these are tried alone.
_RENDER_SCALES = (0.8, 0.75, 0.7, 0.65, 0.6, 0.55, 0.5)
# Each draw is predicted for each set of levers. With more, levers are only added best first.
_MANY_DRAWS = 50


class Plan:
    """For the one run of `tables`, on its own device unless the `savings` are for `to`.

    `time_ms` is the median frame's GPU time, and `slow_ms` that of the frames which must fit
    `budget_ms`. `needed` is the share of both that must go.
    """

    def __init__(self, tables: Tables, savings: Callable[..., dict[Any, Row]], to: str | None):
        self.tables, self.run, self.to = tables, tables.rows[0], to
        self._values, self.causes = readings(tables), causes_of(tables)
        self.ranked = [name for name, it in LEVERS.items() if it.can_be_ranked(self._values)]
        sets = [s for size in range(len(LEVERS)) for s in combinations(self.ranked, size + 1)]
        later = sets[len(self.ranked) : -1] if tables.slices.height > _MANY_DRAWS else []
        self.saved = savings([(), *(s for s in sets if s not in later), *_RENDER_SCALES])
        self.base = self.saved[()]
        self.ranked.sort(key=lambda name: -self.saved[name,]["saved_share"])

        self.time_ms: float = self.base["time_ms.predicted"] or 0
        # Dips in the frame rate stand for the GPU's slow frames only if it is their cause.
        has_tail = self.base.get("time_ms_p95.given") or self.causes.get(GPU, {}).get("is_sure")
        self.slow_ms: float = (has_tail and self.base.get("time_ms_p95.predicted")) or self.time_ms
        self.budget_ms = self.base["budget_ms"] if to else self.run["budget_ms"]
        self.needed = self._need_elsewhere() if to else self._need_as_measured()

        if later and not self._enough(sets[:-1]) and self._enough(sets[-1:]):
            self.saved |= savings([(), *(s for s in later if {*s} == {*self.ranked[: len(s)]})])
        enough = sorted(self._enough(sets), key=lambda each: -self.saved[each]["saved_share"])
        self.fewest = min(enough, key=len, default=())
        self.render_scale = max(self._enough(_RENDER_SCALES), default=None)
        self.together = self.saved[self.fewest or sets[-1]]
        # What the GPU's levers would leave as it is.
        self.others = [cause for cause in self.causes if cause not in (GPU, HEAT)]
        names = [n for c in (*self.causes, GPU) for n in (self.ranked if c == GPU else [c])]
        located = [name for name, lever in LEVERS.items() if lever.where(tables.slices)]
        self.rows = [self._row(name) for name in dict.fromkeys(names + located)]

    def _enough(self, changes: Sequence[Any]) -> list[Any]:
        tried = (each for each in changes if each in self.saved)
        return [each for each in tried if 0 < self.needed <= self.saved[each]["saved_share"]]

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

    def _row(self, name: str) -> Row:
        row = described(name, {**self._values, **self.causes.get(name, {})}, self.tables.slices)
        if name not in self.ranked:
            return row | {"needed_ms": self.excess_ms(CPU) if name == CPU else None}
        row |= {**self.saved[name,], "in_plan": name in self.fewest}
        if self.needed or self.others:
            row["enough"] = row["saved_share"] >= self.needed and not self.others
        return row | {"needed_ms": self.needed * self.time_ms or None}
