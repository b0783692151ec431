"""The change in one quantity, with its interval and what may be concluded from it."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean, geometric_mean, variance

from framecast.models.compare import figures, intervals
from framecast.models.compare.figures import WHOLE, Figure, Figures, Key, held, joined
from framecast.models.compare.intervals import CHANCE, Error, narrowest, scatter, total, widest
from framecast.models.compare.matching import Pairing
from framecast.models.compare.outcomes import BETTER, MISSING, SAME, UNDECIDED, WORSE
from framecast.models.runs import Floats, median
from framecast.models.tables import Row, run_name

# A change that is surely smaller than this is none. A counter of whole frames that reads 72 or
# 73 moves by 1.4%.
TOLERANCE_PCT = 2.0
# Keeps the bound of a hopeless interval a finite number.
_LARGEST_LOG = 700.0
# A whole-run figure in one of these units may well be zero, so this is added to both sides before
# their ratio is taken. From 0, CHANCE is then 5% of the time missed, or 2.5 janks.
_OFFSETS = {"%": 20.0, "ms/s": 20.0, "s": 10.0, "frames": 10.0, "fraction": 0.5, "°C": 50.0}
# Stands for the ratio of a figure that fell to zero.
_LEAST_RATIO = 1e-9
# A run from each side, and how their samples line up.
Pairs = Sequence[tuple[Figure, Figure, Pairing]]
_PAIRED = "the after value is the before value x the median ratio of paired samples"
_TOO_FEW = f"no interval: a side has one value, or under {intervals.MIN_SAMPLES} samples above zero"


@dataclass(frozen=True)
class Change:
    """`log_ratio` is of after to before, and `error` is its error. None is unknown."""

    key: Key
    before: float | None
    after: float | None
    log_ratio: float | None = None
    error: Error | None = None
    basis: str | None = None
    # `after` is only a bound on how bad it was.
    may_be_worse: bool = False
    # The phone, size or run that it is of, unless it is of all; and the build at which it began.
    part: str = ""
    since: str | None = None

    @property
    def is_known(self) -> bool:
        return self.before is not None and self.after is not None

    @property
    def rise(self) -> float:
        return (self.after or 0) - (self.before or 0)

    @property
    def change_pct(self) -> float | None:
        return None if self.log_ratio is None else self._pct(self.log_ratio)

    @property
    def interval_pct(self) -> tuple[float, float] | None:
        if self.log_ratio is None or self.error is None:
            return None
        low, high = (self._pct(self.log_ratio + way * self.error.margin) for way in (-1, 1))
        return None if low is None or high is None else (low, high)

    @property
    def columns(self) -> dict[str, object]:
        """What the rows of `diff` and `trend` both have."""
        low, high = self.interval_pct or (None, None)
        named = {"quantity": self.key[0], "unit": self.key[1], "basis": self.basis}
        return named | {"change_pct": self.change_pct, "low_pct": low, "high_pct": high}

    @property
    def loss_pct(self) -> float:
        """How much worse it is, as far as anyone can tell. A gain is negative."""
        return self._loss_pct(0)

    @cached_property
    def loss_range_pct(self) -> tuple[float, float]:
        """The least and the most that it may be worse by."""
        error = self.error or (CHANCE if self.key in WHOLE or self.key == figures.FPS else None)
        if self.log_ratio is None or error is None:
            return -math.inf, math.inf
        most = math.inf if self.may_be_worse else self._loss_pct(error.margin)
        return self._loss_pct(-error.margin), most

    def verdict(self, tolerance_pct: float = TOLERANCE_PCT) -> str:
        if not self.is_known:
            return MISSING
        least, most = self.loss_range_pct
        if -tolerance_pct <= least and most <= tolerance_pct:
            return SAME
        if least > 0 or most < 0:
            return WORSE if least > 0 else BETTER
        has_no_samples = self.key in WHOLE and self.key != figures.MEAN_FPS
        is_plain = has_no_samples and self.error is None and most < math.inf
        return SAME if is_plain and abs(self.loss_pct) <= tolerance_pct else UNDECIDED

    def has_moved(self, tolerance_pct: float = TOLERANCE_PCT) -> bool:
        """Beyond doubt, where doubt can be measured."""
        if self.error is None:
            return abs(self.change_pct or 0) > tolerance_pct
        return self.verdict(tolerance_pct) in (BETTER, WORSE)

    def _loss_pct(self, margin: float) -> float:
        way = -1 if self.key in figures.HIGHER_IS_BETTER else 1
        return way * 100 * math.expm1(min((self.log_ratio or 0) + way * margin, _LARGEST_LOG))

    def _pct(self, log_ratio: float) -> float | None:
        """In percent of `before` itself, without the offset."""
        pct, offset = 100 * math.expm1(min(log_ratio, _LARGEST_LOG)), _offset(self.key)
        if not (offset and pct):
            return pct
        return max(pct * (1 + offset / self.before), -100) if self.before else None


def log_of(key: Key, value: float) -> float:
    """The scale on which a quantity's values are compared."""
    return math.log(max(value + _offset(key), _LEAST_RATIO))


def middle(key: Key, values: Sequence[float]) -> float:
    """What several runs amount to. The ratio of two geometric means is the mean ratio."""
    if min(values) == max(values):
        return values[0]
    return geometric_mean(values) if min(values) > 0 and key not in WHOLE else fmean(values)


def estimate(
    key: Key, before: Sequence[Figure], after: Sequence[Figure], pairs: Pairs = ()
) -> Change:
    """From each side's runs. With `pairs`, the change is the median ratio of paired samples.

    The sides' own medians need not then differ by the change, or even in its direction, so
    `before` is that of the paired samples and `after` follows from it.
    """
    old, new = (middle(key, [each.value for each in side]) for side in (before, after))
    bases = [each.basis for each in (*before, *after) if each.basis]
    doubted = any(each.may_be_worse for each in after)
    log_ratio = log_of(key, new) - log_of(key, old)
    change = Change(key, old, new, log_ratio, None, joined(bases), doubted)
    if key in WHOLE:
        return _of_whole_runs(change, before, after, pairs)
    if not all(each.value > 0 for each in (*before, *after)):
        if old == new == 0:
            return replace(change, error=Error(0.0, math.inf))
        if key == figures.FPS and old:  # a frozen run
            return change
        basis = joined([*bases, "no ratio: a run's value is zero"])
        return replace(change, log_ratio=None, basis=basis)

    lined_up = [
        (first.samples[pairing.before], pairing.ratios(first.samples, second.samples))
        for first, second, pairing in pairs
        if first.samples.size and second.samples.size
    ]
    ratios = [each for _, each in lined_up]
    if ratios and all(median(each) > 0 for each in ratios):
        within = _of_mean(map(intervals.median_error, ratios), min(len(before), len(after)))
        if len(before) == len(after) == len(ratios):
            log_ratio = fmean(math.log(median(each)) for each in ratios)
            old = middle(key, [median(samples) for samples, _ in lined_up])
            change = replace(change, before=old, after=old * math.exp(log_ratio))
            bases.append(_PAIRED)
    else:
        first = _of_mean(map(intervals.median_error, _sampled(before)), len(before))
        second = _of_mean(map(intervals.median_error, _sampled(after)), len(after))
        within = total([first, second]) if first and second else None
    between = scatter(*([math.log(each.value) for each in side] for side in (before, after)))
    # Runs that happen to agree are no surer than their own samples allow.
    error = widest(within, between)
    if error is None:
        bases.append(_TOO_FEW)
    return replace(change, log_ratio=log_ratio, error=error, basis=joined(bases))


def _of_whole_runs(
    change: Change, before: Sequence[Figure], after: Sequence[Figure], pairs: Pairs
) -> Change:
    """Only the mean frame rate has samples. Any other figure is one value for each run."""
    key, size = change.key, math.exp(log_of(change.key, change.before or 0))
    if size <= 2 * _LEAST_RATIO:
        return replace(change, log_ratio=None if change.after else 0.0)
    between = scatter(*([each.value / size for each in side] for side in (before, after)))
    within = _of_mean_fps(before, len(after), pairs) if key == figures.MEAN_FPS else None
    return replace(change, error=widest(within, between))


def _of_mean_fps(before: Sequence[Figure], takes: int, pairs: Pairs) -> Error | None:
    """How far more takes like `before` would stray. A freeze after it must not excuse itself.

    CHANCE is the most allowed, so one take at half the rate fails any gate of up to 37%.
    """
    errors = list(map(intervals.mean_error, _sampled(before)))
    sides = [_of_mean(errors, count) for count in (len(before), takes)]
    if not all(sides):
        return None
    # The scene drops out of the difference of two replays.
    gaps = [
        intervals.mean_error(old.value + new.samples[pairing.after] - old.samples[pairing.before])
        for old, new, pairing in pairs
        if old.samples.size and new.samples.size
    ]
    return narrowest(total(filter(None, sides)), _of_mean(gaps, min(len(before), takes)), CHANCE)


def one_sided(key: Key, before: Sequence[Row], after: Sequence[Row], by_run: Figures) -> Change:
    sides = ([each.value for each in held(key, side, by_run)] for side in (before, after))
    old, new = (middle(key, values) if values else None for values in sides)
    return Change(key, old, new, basis=f"not measured {'after' if new is None else 'before'}")


def worst_run(key: Key, runs: Sequence[Row], by_run: Figures) -> list[Row]:
    """One, or none if no run has the figure."""
    having = [run for run in runs if key in by_run[run["run"]]]
    having.sort(key=lambda run: by_run[run["run"]][key].value)
    return having[:1] if key in figures.HIGHER_IS_BETTER else having[-1:]


def of_worst(key: Key, before: Sequence[Row], after: Sequence[Row], by_run: Figures) -> Change:
    """Each side's worst run. Runs may differ by as much as those of `before` do."""
    old, new = worst_run(key, before, by_run), worst_run(key, after, by_run)
    change = estimate(key, held(key, old, by_run), held(key, new, by_run))
    logs = [log_of(key, each.value) for each in held(key, before, by_run)]
    error = widest(change.error, intervals.of_next(logs))
    error = error and narrowest(error, CHANCE if key in figures.RATES else None)
    return replace(change, error=error, part=f"its worst run, {run_name(*new)}")


def average(changes: Sequence[Change], *, repeats: bool = False) -> Change:
    """The mean of one quantity's changes in several workloads or on several devices.

    `repeats` measure one change, as phones of one model do, so their scatter is an error too.
    """
    # What one part has on a single side cannot be compared, and `gate` says so where it counts.
    changes = [each for each in changes if each.is_known] or changes[:1]
    first, count = changes[0], len(changes)
    if count == 1:
        return first
    old = middle(first.key, [each.before or 0 for each in changes])
    new = middle(first.key, [each.after or 0 for each in changes])
    ratios = [each.log_ratio for each in changes if each.log_ratio is not None]
    errors = [each.error for each in changes if each.error is not None]
    error = total(errors).over(count) if len(errors) == count else None
    bases = [basis for each in changes if each.basis for basis in each.basis.split("; ")]
    if repeats and len(ratios) == count:
        error = widest(error, Error(variance(ratios) / count, count - 1))
        bases = [basis for basis in bases if basis != _TOO_FEW]
    log_ratio = fmean(ratios) if len(ratios) == count else None
    if first.key in WHOLE and log_ratio is not None:
        log_ratio = log_of(first.key, new) - log_of(first.key, old)
    doubted = any(each.may_be_worse for each in changes)
    return Change(first.key, old, new, log_ratio, error, joined(bases), doubted)


def _offset(key: Key) -> float:
    return _OFFSETS.get(key[1], 0.0) if key in WHOLE else 0.0


def _sampled(side: Sequence[Figure]) -> list[Floats]:
    return [each.samples for each in side if each.samples.size][: intervals.MOST_RESAMPLED]


def _of_mean(errors: Iterable[Error | None], count: int) -> Error | None:
    """The error of a mean of `count` estimates, of which `errors` are typical."""
    known = [each for each in errors if each]
    return total(known).over(math.sqrt(len(known) * count)) if known else None
