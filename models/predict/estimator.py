"""From training runs and a table of targets to a table of predictions, sweeps and solutions."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from framecast.models.notes import Note
from framecast.models.predict.arrays import first_known, nulled
from framecast.models.predict.basis import as_found, basis
from framecast.models.predict.design import SCORE_TEST, Design
from framecast.models.predict.device_file_runs import stored_runs
from framecast.models.predict.formula import TERMS
from framecast.models.predict.fps import LIMITS, frame_rate
from framecast.models.predict.gpu_time import summed, times
from framecast.models.predict.hardware import CHIP, DeviceIndex, Hardware
from framecast.models.predict.holds import MEDIAN_PCT, VERDICTS, YES, verdicts
from framecast.models.predict.query import Query, Range
from framecast.models.predict.targets import SOLVE_CLOCK, Targets
from framecast.models.predict.training import BOUND, asked_as_found, known_as_found
from framecast.models.predict.unit_rates import carries, cycles, unit_rates, what_if_factor
from framecast.models.runs import Floats, Mask
from framecast.models.schemas import QUANTITY_UNITS

ENDS = ("predicted", "low", "high")
UNITS = QUANTITY_UNITS | {"time_ms_p95": "ms", "over_budget_pct": "%"}


class Estimator:
    """Predicts from `known`, which holds prepared and grouped runs.

    A table of targets has the columns in `TARGET`, and may have a `pixel_scale`. `asked` shows the
    clocks that will be asked for. Where both have a `fold`, each fold is a fit of its own. With
    `alone`, the groups teach each other nothing. `draws` are the parts of the one known run.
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
        known = _in_folds(known).with_columns(own=True)
        stored = stored_runs(known, index, join=not alone).drop("fold", strict=False)
        stored = stored.join(known.select("fold").unique(), how="cross").select(known.columns)
        known = pl.concat([known, stored], how="vertical_relaxed")
        self._groups = known.select(pl.col("group").max() + 1).item()
        self._known = known_as_found(self._numbered(known), index, targets)
        self._designs: dict[str | None, Design] = {}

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
        return [note for each in self._designs.values() for note in each.notes()]

    def forecast(self, asked: pl.DataFrame, targets: Targets) -> pl.DataFrame:
        """One row for each target, in their order, with columns such as `fps.low`."""
        return self._answered(asked, targets, self._forecast)

    def holding(self, asked: pl.DataFrame, targets: Targets) -> pl.DataFrame:
        """Only whether each target is `sure` to hold, and whether that is `likely`."""

        def answer(q: Query) -> pl.DataFrame:
            time, _ = self._times(q)
            judged = verdicts(q, time, frame_rate(q, time))
            return pl.DataFrame(
                {"sure": judged.holds == VERDICTS.index(YES), "likely": judged.likely}
            )

        return self._answered(asked, targets, answer)

    def _answered(
        self, asked: pl.DataFrame, targets: Targets, answer: Callable[[Query], pl.DataFrame]
    ) -> pl.DataFrame:
        asked = asked_as_found(self._numbered(_in_folds(asked)), self._known, self._index, targets)
        parts = asked.with_row_index("place").partition_by("family")
        with np.errstate(all="ignore"):
            found = [
                answer(Query(self.design(part["family"][0]), part, targets)).hstack([part["place"]])
                for part in parts
            ]
        whole = pl.concat(found, how="diagonal_relaxed")
        return (whole.sort("place") if len(found) > 1 else whole).drop("place")

    def _times(self, q: Query) -> tuple[Range, Floats]:
        return times(q) if self._draws is None else summed(q, self._draws)

    def _forecast(self, q: Query) -> pl.DataFrame:
        time, bottleneck = self._times(q)
        paced = frame_rate(q, time)
        judged = verdicts(q, time, paced)
        # A source at its cap gives only the slow end, and one whose timer overflowed the fast end.
        bound, floor = q.of_source("timing") == BOUND, judged.saturated_pct >= MEDIAN_PCT
        shown = Range(
            _unless(bound, time.predicted), _unless(bound, time.low), _unless(floor, time.high)
        )
        fps = Range(paced.fps.predicted, _unless(floor, paced.fps.low), paced.fps.high)
        ranges = {
            "fps": fps,
            "fps_uncapped": Range(1000 / shown.predicted, 1000 / shown.high, 1000 / shown.low),
            "time_ms": shown,
            **cycles(q, replace(time, high=shown.high), fps),
            **unit_rates(q, fps),
            **judged.tail,
        }
        instructions = np.exp(q.log_pixels) * what_if_factor(q, "instructions")
        gain = instructions * q.of_source("frame_ms") / time.predicted
        cpu_mhz = np.where(q.same(CHIP), q.of_source("cpu_mhz"), np.nan)
        figures = {
            "gpu_mhz": first_known(q.of_target("gpu_mhz"), q.hardware.max_mhz[q.dev]),
            "mem_gbs": first_known(q.of_target("mem_gbs"), q.hardware.max_gbs[q.dev]),
            "cpu_mhz": first_known(q.of_target("cpu_mhz"), cpu_mhz),
            "shader_gain": np.where(carries(q, "instructions"), gain, np.nan),
            **_size(q),
        }
        columns = {name: nulled(values) for name, values in figures.items()} | {
            "source": q.sources["run"].gather(q.source),
            "bottleneck": _named(TERMS, bottleneck),
            "limited_by": _named(LIMITS, paced.limited_by),
            "holds": _named(VERDICTS, judged.holds),
            "likely_holds": pl.Series(judged.likely),
            "as_found": as_found(q, paced),
            "basis": basis(q, time, paced, judged, 0 if self._draws is None else len(self._draws)),
        }
        for quantity, each in ranges.items():
            columns |= {f"{quantity}.{end}": pl.Series(getattr(each, end)) for end in ENDS}
            columns[f"{quantity}.given"] = pl.Series(np.broadcast_to(each.given, len(q.dev)))
        return pl.DataFrame(columns)


def _size(q: Query) -> dict[str, Floats]:
    """The target's size: as stated, else a headset's default eye buffer."""
    by_eye = (q.of_target("by_eye") > 0) & np.isfinite(q.of_target("eye_width"))
    scale = q.of_target("pixel_scale") if "pixel_scale" in q.asked else np.ones(len(q.dev))
    found = {"pixel_scale": np.where(by_eye, np.exp(q.log_pixels), scale)}
    for side in ("width", "height"):
        eye = np.where(by_eye, q.of_target(f"eye_{side}"), q.of_source(f"eye_{side}"))
        found[side] = np.round(first_known(q.of_target(f"size_{side}"), eye) * np.sqrt(scale))
    return found


def _in_folds(runs: pl.DataFrame) -> pl.DataFrame:
    return runs if "fold" in runs else runs.with_columns(fold=pl.lit(0, pl.Int64))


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
        columns[end] = nulled(values if ranges or end == "predicted" else values * np.nan)
    return place, pl.DataFrame(columns)


# The shares of the highest clock that stand in where a device's steps are not published.
_EVEN_STEPS = np.linspace(0.3, 1.0, 8)
# The pixel scales searched, in hundredths: from about a fifth of each side to twice each side.
_LEAST_HUNDREDTHS, _MOST_HUNDREDTHS = 5, 400
LARGEST_SCALE = _MOST_HUNDREDTHS / 100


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
    """Each target at the furthest setting that is sure to hold, else at the most favourable.

    `likely` is the furthest setting at which the central prediction holds, if there is one.
    """
    if targets.solve == SOLVE_CLOCK:
        steps = clock_steps(asked.with_row_index("which"), estimator.hardware())
        held = estimator.holding(steps, targets)
        lowest = pl.when(held["likely"]).then("gpu_mhz").min().over("which")
        steps = steps.with_columns(likely=lowest)
        candidates = steps.filter(held["sure"] | steps["which"].is_last_distinct())
        return candidates.unique("which", keep="first", maintain_order=True)
    # One bisection finds both: the first copy of the targets is for `sure`, the second `likely`.
    both, count = pl.concat([asked, asked]), asked.height
    low, high = np.full(2 * count, _LEAST_HUNDREDTHS - 1), np.full(2 * count, _MOST_HUNDREDTHS + 1)
    while (high - low > 1).any():
        middle = (low + high) // 2
        held = estimator.holding(both.with_columns(pixel_scale=middle / 100), targets)
        holds = np.concatenate([held["sure"][:count], held["likely"][count:]])
        low, high = np.where(holds, middle, low), np.where(holds, high, middle)
    scales = nulled(np.where(low < _LEAST_HUNDREDTHS, np.nan, low / 100))
    return asked.with_columns(
        pixel_scale=scales[:count].fill_null(_LEAST_HUNDREDTHS / 100), likely=scales[count:]
    )
