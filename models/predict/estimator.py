"""From training runs and a table of targets to a table of predictions, sweeps and solutions."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from framecast.models.notes import Note, warning
from framecast.models.predict.arrays import first_known, nulled
from framecast.models.predict.basis import basis
from framecast.models.predict.design import SCORE_TEST, Design
from framecast.models.predict.formula import TERMS
from framecast.models.predict.fps import LIMITS, RULED_OUT, frame_rate
from framecast.models.predict.gpu_time import LOWEST_CLOCK, times
from framecast.models.predict.hardware import CHIP, DeviceIndex, Hardware
from framecast.models.predict.holds import HOLDS, YES, holds
from framecast.models.predict.query import Query, Range
from framecast.models.predict.targets import SOLVE_CLOCK, Targets
from framecast.models.predict.training import (
    BOUND,
    MEDIAN_PCT,
    known_with_defaults,
    stored_runs,
    with_headset,
)
from framecast.models.predict.unit_rates import carries, cycles, unit_rates, what_if_factor
from framecast.models.runs import Floats, Mask
from framecast.models.schemas import QUANTITY_UNITS
from framecast.models.verdict import budget_ms

ENDS = ("predicted", "low", "high")
UNITS = QUANTITY_UNITS | {"fps_sustained": "1/s", "time_ms_p95": "ms", "over_budget_pct": "%"}
_MOST_UNKNOWN = 3
# What a source may lack, where that is what widens a range.
_READINGS = ("GPU time (time_ms)", "CPU time (cpu_ms)")
# The shares of the highest clock that stand in where a device's steps are not published.
_EVEN_STEPS = np.linspace(LOWEST_CLOCK, 1.0, 8)
# The pixel scales searched, in hundredths: from about a fifth of each side to twice each side.
_LEAST_HUNDREDTHS, _MOST_HUNDREDTHS = 5, 400
LARGEST_SCALE = _MOST_HUNDREDTHS / 100


class Estimator:
    """Predicts from `known`, which holds prepared and grouped runs.

    A table of targets has the columns in `TARGET`, and may have those that `ask` adds.
    `asked` shows the clocks that will be asked for. Each `fold` is a fit of its own. With `alone`,
    the groups teach each other nothing. `draws` are the parts of a lone run.
    """

    def __init__(
        self,
        known: pl.DataFrame,
        asked: pl.DataFrame,
        index: DeviceIndex,
        targets: Targets,
        *,
        alone: bool = False,
        draws: pl.DataFrame | None = None,
    ) -> None:
        self._asked, self._index, self._alone, self._draws = asked, index, alone, draws
        known = known.with_columns(own=True)
        stored = stored_runs(known, index, join=not alone).drop("fold")
        stored = stored.join(known.select("fold").unique(), how="cross").select(known.columns)
        known = pl.concat([known, stored], how="vertical_relaxed")
        self._groups = known.select(pl.col("group").max() + 1).item()
        self._known = known_with_defaults(self._numbered(known), index, targets)
        self._designs: dict[str | None, Design] = {}
        # The devices that cost a prediction, since nothing says how fast they are.
        self._unplaced: set[int] = set()

    def _numbered(self, runs: pl.DataFrame) -> pl.DataFrame:
        return runs.with_columns(pl.col("group") + self._groups * pl.col("fold"))

    def hardware(self, hidden: str | None = None) -> Hardware:
        return Hardware(self._index.devices, self._known, self._asked, hidden)

    def design(self, hidden: str | None = None) -> Design:
        """The fit without anything that the catalogue or a device file knows of a family."""
        if hidden not in self._designs:
            own, in_family = pl.col("own"), pl.col("family").eq_missing(hidden) & bool(hidden)
            teaches = own & self._alone & pl.col("test").eq_missing(SCORE_TEST) & ~in_family
            known = self._known.filter(own | ~in_family, ~teaches)
            self._designs[hidden] = Design(known, self.hardware(hidden))
        return self._designs[hidden]

    def notes(self) -> list[Note]:
        names = [self._index.devices[dev].name for dev in sorted(self._unplaced)]
        catalogue = self._index.catalogue
        unknown = [name for name in names if name and not catalogue.find(name)][:_MOST_UNKNOWN]
        notes = [warning("unknown-device", catalogue.unknown(name)) for name in unknown]
        return notes + [note for each in self._designs.values() for note in each.notes()]

    def forecast(
        self, asked: pl.DataFrame, targets: Targets, *, brief: bool = False
    ) -> pl.DataFrame:
        """One row for each target, in their order, with columns such as `fps.low`.

        With `brief`, only `holds` and `likely_holds`, which is whether the central prediction does.
        """
        asked = self._numbered(asked).with_row_index("place")
        by_eye = pl.col("group").is_in(self._known.filter("by_eye")["group"].implode())
        asked = with_headset(asked, self._index, targets, by_eye)
        with np.errstate(all="ignore"):
            found = [
                self._answer(Query(self.design(part["family"][0]), part, targets), brief)
                for part in asked.partition_by("family")
            ]
        whole = pl.concat(found, how="diagonal_relaxed")
        return (whole.sort("place") if len(found) > 1 else whole).drop("place")

    def _answer(self, q: Query, brief: bool) -> pl.DataFrame:
        time, bottleneck = times(q, self._draws)
        rate = frame_rate(q, time)
        held = holds(q, time, rate)
        columns = {"place": q.asked["place"], "holds": _named(HOLDS, held.holds)}
        columns["likely_holds"] = pl.Series(held.likely).set(columns["holds"].is_null(), None)
        if brief:
            return pl.DataFrame(columns)
        for dev in (q.source_dev, q.dev):
            unplaced = ~q.hardware.rated[dev] & ~q.design.compared[q.fold, dev]
            self._unplaced |= set(dev[unplaced & (q.dev != q.source_dev)].tolist())
        # A frame time gives only the slow end of the GPU's, and an overflowed timer the fast end.
        bound, floor = q.of_source("timing") == BOUND, held.saturated_pct >= MEDIAN_PCT
        bare = rate.gpu_chance < 1 - RULED_OUT
        middle = np.where(bare, np.fmin(time.predicted, 1000 / rate.cold_room), time.predicted)
        low, high = _unless(bound | bare, time.low), _unless(floor, time.high)
        shown = Range(_unless(bound, middle), low, high)
        fps, sustained = (replace(r, low=_unless(floor, r.low)) for r in (rate.fps, rate.sustained))
        ranges = {
            "fps": fps,
            "fps_sustained": replace(sustained, given=not q.is_baseline),
            "room": rate.room,
            "fps_uncapped": Range(1000 / shown.predicted, 1000 / shown.high, 1000 / shown.low),
            "time_ms": shown,
            **cycles(q, replace(time, high=shown.high), fps),
            **unit_rates(q, fps),
            **held.tail,
            "measured": held.measured,
        }
        instructions = np.exp(q.log_pixels) * what_if_factor(q, "instructions")
        gain = instructions * q.of_source("frame_ms") / time.predicted
        cpu_mhz = np.where(q.same(CHIP), q.of_source("cpu_mhz"), np.nan)
        no_cpu = np.isinf(rate.cpu.predicted) & (rate.cpu.low == sustained.low)
        figures = {
            "gpu_mhz": first_known(q.of_target("gpu_mhz"), q.hardware.max_mhz[q.dev]),
            "mem_gbs": first_known(q.of_target("mem_gbs"), q.hardware.max_gbs[q.dev]),
            "cpu_mhz": first_known(q.of_target("cpu_mhz"), cpu_mhz),
            "shader_gain": np.where(carries(q, "instructions"), gain, np.nan),
            "cold_room": rate.cold_room,
            "hot_ms": rate.hot_time.predicted,
            "cpu_ms": 1000 / rate.cpu.predicted / held.cpu_dip,
            "budget_ms": budget_ms(q.goal, rate.overhead_ms, rate.refresh_hz),
            **_size(q),
        }
        columns |= {name: nulled(values) for name, values in figures.items()} | {
            "source": q.sources["run"].gather(q.source),
            "bottleneck": _named(TERMS, bottleneck),
            "limited_by": _named(LIMITS, rate.limited_by),
            "room_limited_by": _named(LIMITS, rate.room_limited_by),
            "reading": _named(_READINGS, np.select([rate.either_limit, no_cpu], [0, 1], np.nan)),
            "basis": basis(q, time, rate, held),
        }
        for quantity, each in ranges.items():
            columns |= {f"{quantity}.{end}": pl.Series(getattr(each, end)) for end in ENDS}
            columns[f"{quantity}.given"] = pl.Series(np.broadcast_to(each.given, len(q.dev)))
        return pl.DataFrame(columns)


def _size(q: Query) -> dict[str, Floats]:
    """The target's size: as stated, else a headset's default eye buffer."""
    by_eye = (q.of_target("by_eye") > 0) & np.isfinite(q.of_target("eye_width"))
    scale = q.of_target("pixel_scale") if "pixel_scale" in q.asked else 1.0
    found = {"pixel_scale": np.where(by_eye, np.exp(q.log_pixels), scale)}
    for side in ("width", "height"):
        eye = np.where(by_eye, q.of_target(f"eye_{side}"), q.of_source(f"eye_{side}"))
        found[side] = np.round(first_known(q.of_target(f"size_{side}"), eye) * np.sqrt(scale))
    return found


def _unless(unknown: Mask, values: Floats) -> Floats:
    return np.where(unknown, np.nan, values)


def _named(names: Sequence[str], places: Floats) -> pl.Series:
    return pl.Series(names).gather(nulled(places).cast(pl.UInt32))


def unpivot(forecast: pl.DataFrame, *, ranges: bool) -> tuple[pl.Series, pl.DataFrame]:
    """A row for each target and quantity, with the place in `forecast` that each comes from."""
    quantities = [name for name in UNITS if f"{name}.given" in forecast]
    given = np.column_stack([forecast[f"{q}.given"].fill_null(False) for q in quantities])
    place, quantity = (pl.Series(each).cast(pl.UInt32) for each in np.nonzero(given))
    columns = {
        "quantity": pl.Series(quantities).gather(quantity),
        "unit": pl.Series([UNITS[name] for name in quantities]).gather(quantity),
    }
    for end in ENDS:
        values = np.column_stack([forecast[f"{name}.{end}"] for name in quantities])[given]
        hidden = np.isinf(values) | (end != "predicted" and not ranges)
        columns[end] = nulled(_unless(hidden, values))
    return place, pl.DataFrame(columns)


def clock_steps(asked: pl.DataFrame, hardware: Hardware) -> pl.DataFrame:
    """Each target at each of its clocks, rising. One with no known clock stays as it is."""

    def steps(dev: int) -> list[float | None]:
        highest, published = float(hardware.max_mhz[dev]), hardware.devices[dev].dvfs_mhz
        if np.isnan(highest):
            return [None]
        lower = published or np.round(highest * _EVEN_STEPS[:-1]).tolist()
        return [*sorted({*lower, highest})]

    devices = asked["dev"].unique()
    clocks = pl.DataFrame(
        [(dev, mhz) for dev in devices for mhz in steps(dev)],
        schema={"dev": pl.Int64, "gpu_mhz": pl.Float64},
        orient="row",
    )
    return asked.drop("gpu_mhz").join(clocks, on="dev", maintain_order="left_right")


def solved(asked: pl.DataFrame, estimator: Estimator, targets: Targets) -> pl.DataFrame:
    """Each target at the furthest setting that is sure to hold, else at its highest clock.

    `likely` is the furthest setting at which the central prediction holds, if there is one. With
    no sure size, a target is shown at that or at its own, since fewer pixels will not cure a CPU.
    """
    if targets.solve == SOLVE_CLOCK:
        steps = clock_steps(asked.with_columns(which=pl.row_index()), estimator.hardware())
        held = estimator.forecast(steps, targets, brief=True)
        steps = steps.with_columns(likely=pl.when(held["likely_holds"]).then("gpu_mhz"))
        steps = steps.with_columns(pl.min("likely").over("which"))
        candidates = steps.filter((held["holds"] == YES) | steps["which"].is_last_distinct())
        return candidates.unique("which", keep="first", maintain_order=True)
    # One bisection finds both: the first copy of the targets is for `sure`, the second `likely`.
    both, count = pl.concat([asked, asked]), asked.height
    low, high = np.full(2 * count, _LEAST_HUNDREDTHS - 1), np.full(2 * count, _MOST_HUNDREDTHS + 1)
    while (high - low > 1).any():
        middle = (low + high) // 2
        held = estimator.forecast(both.with_columns(pixel_scale=middle / 100), targets, brief=True)
        does = np.concatenate([held["holds"][:count] == YES, held["likely_holds"][count:]])
        low, high = np.where(does, middle, low), np.where(does, high, middle)
    scales = nulled(np.where(low < _LEAST_HUNDREDTHS, np.nan, low / 100))
    shown = scales[:count].fill_null(scales[count:].clip(None, 1)).fill_null(1)
    return asked.with_columns(pixel_scale=shown, likely=scales[count:])
