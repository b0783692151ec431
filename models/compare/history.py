"""Judges each build's figure against those of the builds before it, and finds the steps."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean, median

from framecast.models.compare.changes import Change, log_of, middle
from framecast.models.compare.figures import RATES, Figure, Key, joined
from framecast.models.compare.intervals import CHANCE, narrowest, of_next
from framecast.models.compare.outcomes import BETTER, UNDECIDED, WORSE

# With two builds, Student's t is 12.7 and their scatter says nothing.
LEAST_HISTORY = 3
# A shorter history needs every build that is not surely a step, to learn how builds differ.
_SETTLED_HISTORY = 5
# The baseline stops growing here. One that took in every build would follow a slow creep.
_MOST_HISTORY = 10
# A build that is this many median deviations from the rest, and beyond CHANCE, went wrong.
_OUTLYING = 5
_TOO_SHORT = f"too short a history: it takes {LEAST_HISTORY} earlier builds"


@dataclass
class Point:
    """One build. `change` is from the baseline to its value."""

    build: str
    change: Change
    verdict: str
    # How many builds the baseline rests on.
    earlier: int
    # The first build of the step that it is part of, and that step's mean change so far.
    step: str | None = None
    pooled: Change | None = None


def follow(key: Key, values: Mapping[str, Figure | None], tolerance_pct: float) -> list[Point]:
    """`values` are by build, oldest first.

    Builds that stand apart are kept out of the baseline and pooled, until their mean is shown to
    be a step or a build falls back. A step for the better becomes the baseline. One within the
    first builds cannot be told from scatter, and builds that drift together count as a step.
    """
    points: list[Point] = []
    history: list[float] = []
    apart: list[Point] = []
    for build, reading in values.items():
        usual = _usual(key, history)
        change = _against(key, usual, [reading.value] if reading else [])
        if reading:
            basis = joined([None if change.error else _TOO_SHORT, reading.basis])
            change = replace(change, basis=basis, may_be_worse=reading.may_be_worse)
        points.append(point := Point(build, change, UNDECIDED, len(usual)))
        if change.error or not reading:
            point.verdict = _verdict(change, tolerance_pct)
        if reading is None:
            continue
        if apart and not _stays_with(apart, point):
            history += [] if apart[0].step else _values(apart)
            apart = []
        if apart or _stands_apart(point, tolerance_pct):
            apart.append(point)
            if _pool(apart, usual, tolerance_pct) == BETTER and len(apart) >= LEAST_HISTORY:
                history, apart = _values(apart), []
        else:
            history.append(reading.value)
    return points


def _usual(key: Key, history: Sequence[float]) -> list[float]:
    """A frozen run among the first builds must not excuse every later one."""
    logs = [log_of(key, value) for value in history[:_MOST_HISTORY]]
    if len(logs) < LEAST_HISTORY:
        return list(history)
    centre = median(logs)
    gaps = [abs(each - centre) for each in logs]
    most = max(CHANCE.margin, _OUTLYING * median(gaps))
    return [value for value, gap in zip(history, gaps, strict=False) if gap <= most]


def _against(key: Key, usual: Sequence[float], values: Sequence[float]) -> Change:
    """The mean of `values`, with the prediction interval that the `usual` builds give it."""
    baseline, value = (middle(key, each) if each else None for each in (usual, values))
    if baseline is None or value is None:
        return Change(key, baseline, value)
    error = None
    if len(usual) >= LEAST_HISTORY:
        error = of_next([log_of(key, each) for each in usual], len(usual), len(values))
        error = narrowest(error, CHANCE if key in RATES else None)
    return Change(key, baseline, value, log_of(key, value) - log_of(key, baseline), error)


def _verdict(change: Change, tolerance_pct: float) -> str:
    """As in `diff`. But there are many builds to judge, so a step must clear the tolerance too."""
    verdict, (least, most) = change.verdict(tolerance_pct), change.loss_range_pct
    is_slight = least <= tolerance_pct and most >= -tolerance_pct
    return UNDECIDED if verdict in (WORSE, BETTER) and is_slight else verdict


def _stands_apart(point: Point, tolerance_pct: float) -> bool:
    """A step, or over the tolerance and at least halfway to being sure."""
    change = point.change
    if point.verdict in (WORSE, BETTER):
        return True
    if not change.error or point.earlier < _SETTLED_HISTORY:
        return False
    return (
        abs(change.loss_pct) > tolerance_pct
        and abs(change.log_ratio or 0) > change.error.margin / 2
    )


def _stays_with(apart: Sequence[Point], point: Point) -> bool:
    """Whether it is nearer their level than the baseline, or is itself a step that way."""
    level = fmean(each.change.log_ratio or 0 for each in apart)
    own = point.change.log_ratio or 0
    if point.verdict in (WORSE, BETTER):
        # A step that is sure by itself is not blamed on the doubtful builds before it.
        return own * level > 0 and (bool(apart[0].step) or abs(level) > abs(own) / 2)
    return abs(own - level) < abs(own)


def _pool(apart: list[Point], usual: Sequence[float], tolerance_pct: float) -> str:
    """Marks the builds as a step, once the newest or their mean is surely one."""
    newest = apart[-1]
    newest.pooled = _against(newest.change.key, usual, _values(apart))
    verdict = _verdict(newest.pooled, tolerance_pct)
    if verdict in (WORSE, BETTER) and not newest.change.may_be_worse:
        newest.verdict = verdict
    if newest.verdict in (WORSE, BETTER) or apart[0].step:
        for each in apart:
            each.step = apart[0].build
    return newest.verdict


def _values(points: Sequence[Point]) -> list[float]:
    return [each.change.after for each in points if each.change.after is not None]
