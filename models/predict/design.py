"""The fit's design: training runs as its points and priors, and the run nearest to a target."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from framecast.models.devices.speeds import family_of, implied_speeds
from framecast.models.gfxbench import TESTS
from framecast.models.notes import Note
from framecast.models.predict import formula
from framecast.models.predict.arrays import Ints, chunks, first_known, floats, ints
from framecast.models.predict.fit import Fit, Points, Problem
from framecast.models.predict.formula import CORE, MEMORY, Change
from framecast.models.predict.hardware import GPU, Hardware
from framecast.models.predict.training import TIMED, warned
from framecast.models.runs import Floats, Mask
from framecast.models.schemas import DEVICE_LOADS, LOADS, SUSTAINED_BANDWIDTH_SHARE

# Runs contradict each other where their scatter, or their whole variance, is this many times the
# priors' in deviations.
_CONTRADICTION = 2.0
# How far apart two devices count, in logs of speed, for each level at which they differ.
_LEVEL_DISTANCE = 0.02
# The usual ratio, which places a device that has no Manhattan score.
_GFLOPS_PER_SCORE = 8.0
# Runs that agree in all of these are duplicates.
_RUN = ("dev", "gpu_mhz", "mem_gbs", "pixels", "cpu_mhz", "frame_ms", "fps", *DEVICE_LOADS)


class Design:
    """The fit to `known`, which holds prepared runs with a `group` and a `fold`.

    A run that is not `own` comes from a device file: it is fitted, but is never a source.
    """

    def __init__(self, known: pl.DataFrame, hardware: Hardware) -> None:
        self.hardware, self.runs = hardware, known.filter("own")
        dev, timing = ints(known, "dev"), pl.col("timing")
        # Each workload's first run is its reference. Only figures decide, never the rows' order.
        ranked = known.with_columns(
            counters=pl.sum_horizontal(pl.col(*LOADS).is_not_null()),
            rated=hardware.rated[dev],
            bandwidth=hardware.bandwidth(known),
            clock=hardware.clock(known),
            name=pl.Series([device.name for device in hardware.devices]).gather(dev),
        ).with_columns(
            # Of runs that give only a bound, that on the slowest GPU says most.
            tightness=pl.when(timing != TIMED).then(
                -(pl.col("frame_ms").log() + pl.col("clock") + pl.Series(hardware.log_speed[dev]))
            )
        )
        order = ("tightness", "counters", "rated", "bandwidth", "clock", "pixels", "name", "fps")
        ties = (*_RUN[1:], *LOADS, "fps_cap", "own")
        ranked = ranked.sort(*dict.fromkeys(order + ties), descending=True, nulls_last=True)
        telling = ranked.filter(timing == timing.min().over("group")).filter(
            (timing == TIMED) | pl.col("group").is_first_distinct()
        )
        self._copies = telling.filter("own", pl.struct("group", *_RUN).is_duplicated())
        ranked = telling.unique(["group", *_RUN], keep="first", maintain_order=True)
        is_reading = pl.col("test").eq_missing(SCORE_TEST) & (
            hardware.hidden != family_of(SCORE_TEST)
        )
        self._read = ranked.filter(is_reading, timing=TIMED)
        self.known = ranked.filter(~is_reading).sort("group", maintain_order=True)
        self.sources = self.known.filter("own")
        self.references = self.known.with_columns(
            runs=pl.len().over("group"),
            largest=pl.col("pixels").max().over("group"),
            **{
                f"{name}s": pl.col(name).n_unique().over("group", "dev").max().over("group")
                for name in ("clock", "bandwidth")
            },
        ).unique("group", keep="first", maintain_order=True)
        self.loads = loads_of(self.references)
        self.fit = Fit(self._problem(int(ints(known, "fold").max()) + 1), hardware)

    def _problem(self, folds: int) -> Problem:
        hardware, points = self.hardware, self.points(self.known)
        fold = ints(self.references, "fold")
        several = self.known.filter(pl.col("dev").n_unique().over("group") > 1)
        self.compared = np.zeros((folds, len(hardware.devices)), dtype=bool)
        for runs in (several, self._read):
            self.compared[ints(runs, "fold"), ints(runs, "dev")] = True
        # Unknown devices that no run compares with another share the last slot, unsolved.
        solved = hardware.rated | self.compared.any(axis=0)
        slot = np.where(solved, solved.cumsum() - 1, solved.sum())
        prior = np.pad(hardware.efficiency_prior(np.flatnonzero(solved)), (0, 1))
        efficiency, covariance = np.zeros((folds, len(prior))), np.tile(prior, (folds, 1, 1))
        self._apart = read(self._read, hardware, slot, efficiency, covariance)

        # The weight rule takes the mean of the runs whose device has a speed, at their top clocks.
        log_ms = np.log(first_known(floats(self.known, "frame_ms"), 1.0))
        offset = efficiency[fold[points.group], slot[points.dev]]
        placed = hardware.rated[points.dev] | (offset != 0)
        power = formula.speed_power(
            log_ms + floats(self.known, "clock"), hardware.log_speed[points.dev] + offset
        )
        count = np.bincount(points.group, placed)
        power = np.where(count, np.bincount(points.group, power * placed) / np.fmax(count, 1), 1)
        shared = (floats(self.references, name) for name in ("clock", "bandwidth", "from_load"))
        mean, sd = formula.workload_priors(self.loads, power, *shared)
        return Problem(points, log_ms, mean, sd, fold, slot, efficiency, covariance)

    def place(self, runs: pl.DataFrame) -> Ints:
        """The place of each run's workload among the references."""
        return np.searchsorted(ints(self.references, "group"), ints(runs, "group"))

    def uses_bandwidth(self, runs: pl.DataFrame) -> Mask:
        """Whether memory follows the two devices' bandwidths, and not their speeds.

        A speed already holds its device's bandwidth. So that counts by itself only where a counter
        or a sweep says how much memory matters, where the target's own is the only figure there
        is, or where the GPU is the same.
        """
        hardware, group, dev = self.hardware, self.place(runs), ints(runs, "dev")
        reference = ints(self.references, "dev")[group]
        known = np.isfinite(self.loads[:, MEMORY]) | (floats(self.references, "bandwidths") > 1)
        by_itself = known[group] | hardware.same(GPU, dev, reference)
        wanted = np.where(hardware.gbs_as_asked[dev], floats(runs, "mem_gbs") > 0, by_itself)
        specified = hardware.rated & np.isfinite(hardware.max_gbs)
        return np.asarray(wanted & specified[dev] & specified[reference])

    def points(self, runs: pl.DataFrame) -> Points:
        """A clock or bandwidth that cannot be set against the reference run's is NaN."""
        hardware, group, dev = self.hardware, self.place(runs), ints(runs, "dev")
        reference = ints(self.references, "dev")[group]
        unknown = np.full_like(hardware.gflops, np.nan)
        each = hardware.gflops, hardware.gflops, hardware.texels, unknown, hardware.max_gbs, unknown
        logs = np.log(np.column_stack(each))
        peaks = logs[dev] - logs[reference]
        speed = hardware.log_speed[dev] - hardware.log_speed[reference]
        estimated = np.where(
            np.isnan(self.loads[group, MEMORY]), np.nan, formula.BANDWIDTH_POWER * speed
        )
        peaks[:, MEMORY] = np.where(self.uses_bandwidth(runs), peaks[:, MEMORY], estimated)
        # A run that states no size is taken to have the largest that its workload states.
        largest = floats(self.references, "largest")[group]
        size = first_known(floats(runs, "pixels"), largest)
        size /= first_known(floats(self.references, "pixels")[group], largest)
        scale = floats(runs, "pixel_scale") if "pixel_scale" in runs else 1.0
        change = Change(
            speed,
            peaks,
            hardware.clock(runs) - floats(self.references, "clock")[group],
            hardware.bandwidth(runs) - floats(self.references, "bandwidth")[group],
            np.log(first_known(size, 1.0) * scale),
            np.broadcast_to(0.0, (len(dev), CORE + 1)),
        )
        return Points(group, dev, change)

    def nearest(self, asked: pl.DataFrame, points: Points, *, baseline: bool) -> Ints:
        """Each target's run in `sources`. The device is chosen first, so that a sweep keeps one.

        The baseline chooses by sqrt(GFLOPS x Manhattan), and so gains nothing from speeds or fit.
        """
        hardware, sources = self.hardware, self.points(self.sources)
        first = np.searchsorted(sources.group, points.group)
        count = np.searchsorted(sources.group, points.group, side="right") - first
        here, there = _conditions(asked, points), _conditions(self.sources, sources)
        speeds = hardware.log_speed + self.fit.efficiency[:, self.fit.problem.slot]
        has_gflops = np.isfinite(hardware.gflops)
        if baseline:
            by_peak = np.log(hardware.gflops / _GFLOPS_PER_SCORE)
            by_score = np.log(published_scores(hardware))
            speeds[:] = first_known((by_peak + by_score) / 2, by_peak, by_score, 0.0)
        for size in np.unique(count[count > 1]):
            for rows in chunks(np.flatnonzero(count == size), size):
                runs = first[rows, None] + np.arange(size)
                dev, theirs = points.dev[rows, None], sources.dev[runs]
                fold = self.fit.problem.fold[points.group[rows], None]
                apart = np.abs(speeds[fold, dev] - speeds[fold, theirs])
                apart += has_gflops[dev] != has_gflops[theirs]
                for level in range(GPU + 1):
                    apart += _LEVEL_DISTANCE * ~hardware.same(level, dev, theirs)
                chosen = np.take_along_axis(theirs, apart.argmin(axis=1)[:, None], axis=1)
                away = np.nansum(np.abs(here[rows, None] - there[runs]), axis=2)
                first[rows] += np.where(theirs == chosen, away, np.inf).argmin(axis=1)
        return first

    def notes(self) -> list[Note]:
        fit, group = self.fit, self.fit.problem.points.group
        scattered = fit.noise_sd > _CONTRADICTION * formula.NOISE_SD
        off = scattered[group] & (np.abs(fit.misfit) > _CONTRADICTION * formula.NOISE_SD)
        off |= (fit.inflation > _CONTRADICTION**2)[group]
        apart = self._read.filter("own", pl.col("dev").is_in(self._apart.tolist()))
        wider = "known runs contradict the others of their workload, so its range is wider"
        alone = "a Manhattan result is far from the catalogue's, so it counts for that phone alone"
        return [
            *warned("duplicate-runs", "duplicate known runs count once", self._copies),
            *warned("contradicting-runs", wider, self.known.filter(off, "own")),
            *warned("score-apart", alone, apart),
        ]


def loads_of(runs: pl.DataFrame) -> Floats:
    """By term, each as a share of what its unit can sustain."""
    return runs.select(LOADS).with_columns(pl.nth(MEMORY) / SUSTAINED_BANDWIDTH_SHARE).to_numpy()


def _conditions(runs: pl.DataFrame, points: Points) -> Floats:
    change, cpu = points.change, np.log(floats(runs, "cpu_mhz"))
    return np.column_stack([change.clock, change.bandwidth, change.pixels, cpu])


SCORE_TEST = "gl_manhattan_off"
# A reading on a device that has a speed. Alone, a score says less: its law has the deviation.
_READING_SD = 0.07
# A phone that reads more deviations than this from the catalogue is a case apart: throttled, say.
_APART_SDS = 2.0


@dataclass(frozen=True)
class Scores:
    """The score that each device is expected to get. Speed follows score to this `power`."""

    log_fps: Floats
    power: float
    sd: Floats


def published_scores(hardware: Hardware) -> Floats:
    """At each device's highest clock. NaN where there is none, or the test's family is hidden."""
    scores = np.array([device.scores.get(SCORE_TEST, np.nan) for device in hardware.devices])
    scores *= first_known(hardware.max_mhz / hardware.each("score_mhz"), 1.0)
    return np.where(hardware.hidden == family_of(SCORE_TEST), np.nan, scores)


def expected_scores(hardware: Hardware) -> Scores:
    """Its GPU's published score, else the one that its speed stands for."""
    at_1, at_e = (implied_speeds({SCORE_TEST: fps}, None)[hardware.hidden] for fps in (1, np.e))
    power = np.log(at_e.value / at_1.value)
    implied = (hardware.log_speed - np.log(at_1.value)) / power
    sd = np.where(hardware.rated, _READING_SD, at_1.sd)
    return Scores(first_known(np.log(published_scores(hardware)), implied), power, sd)


def read(
    runs: pl.DataFrame, hardware: Hardware, slot: Ints, mean: Floats, covariance: Floats
) -> Ints:
    """Updates each fold's prior on the efficiencies, and returns the devices that read apart."""
    if runs.is_empty():
        return slot[:0]
    scores, test, dev = expected_scores(hardware), TESTS[SCORE_TEST], ints(runs, "dev")
    size = floats(runs, "pixels") / ((test.width or 1) * (test.height or 1))
    score = np.log(1000 * size**formula.USUAL_PIXEL_POWER / floats(runs, "frame_ms"))
    offset = scores.power * (score - hardware.clock(runs) - scores.log_fps[dev])
    each = runs.select("fold", "dev", offset=offset).group_by("fold", "dev").mean()
    fold, dev, offset = ints(each, "fold"), ints(each, "dev"), floats(each, "offset")
    at, variance = slot[dev], scores.sd[dev] ** 2
    # What the priors cannot account for is that phone's own, and says nothing of its kin.
    excess = np.maximum(offset**2 - _APART_SDS**2 * (covariance[fold, at, at] + variance), 0)
    covariance[fold, at, at] += excess
    precision, pull = np.zeros_like(mean), np.zeros_like(mean)
    precision[fold, at], pull[fold, at] = 1 / variance, offset / variance
    system = np.eye(mean.shape[1]) + covariance * precision[:, None, :]
    covariance[:] = np.linalg.solve(system, covariance)
    mean[:] = (covariance @ pull[..., None])[..., 0]
    return dev[excess > 0]
