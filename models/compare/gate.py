"""The one rule of every gate: it exits 0 only if it saw all that it was asked about, and its
best estimate is within the limit.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import median_high

from framecast.models.compare import figures, outcomes
from framecast.models.compare.changes import TOLERANCE_PCT, Change
from framecast.models.compare.figures import FPS, Figures, Key, gated
from framecast.models.compare.outcomes import EXIT_CODES, FAIL, MISSING, PASS, UNDECIDED, UNSETTLED
from framecast.models.errors import InputError
from framecast.models.notes import Note
from framecast.models.packages import is_system
from framecast.models.runs import Window
from framecast.models.tables import Row, run_name
from framecast.models.units import BUSY_SHARES, MOST_FPS, SPANS
from framecast.models.verdict import MISS

# A clear rise in stutter is this many ms a second, or points of the time missed: what takes a
# flawless run out of `smooth`. It is also this share of the earlier figure, which chance can give.
_STUTTER_RISE, _STUTTER_CHANCE_PCT = 5.0, 25.0
# A run with less than this share of the length of the one before it was cut short.
_CUT_SHORT = 0.5


@dataclass
class Comparison:
    """Runs against earlier ones: a group of `diff`, or the newest build of a series of `trend`."""

    labels: dict[str, str | None]
    before: list[Row]
    after: list[Row]
    # `--max-regression`, if it was given.
    max_pct: float | None
    # In report order.
    changes: dict[Key, Change] = field(default_factory=dict)
    # What a mean could hide, such as a phone, a size, or the worst of the repeats.
    parts: list[Change] = field(default_factory=list)
    # What was not seen.
    gaps: list[str] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.name = ", ".join(value for value in self.labels.values() if value)
        self.limit_pct = TOLERANCE_PCT if self.max_pct is None else self.max_pct
        if not 0 <= self.limit_pct < math.inf:
            raise InputError(f"--max-regression: expected a number from 0 up, got {self.max_pct}")
        # A change that can fail the gate must not be called the same.
        self.tolerance_pct = min(TOLERANCE_PCT, self.limit_pct)

    def verdict(self, key: Key) -> str:
        return self.changes[key].verdict(self.tolerance_pct)

    @cached_property
    def gated(self) -> list[Key]:
        return gated([key for key, each in self.changes.items() if each.is_known] or self.changes)

    @cached_property
    def leading(self) -> Key:
        """What a headline is about: GPU time, unless only something else is worse."""
        keys = self.gated or list(self.changes)
        return next((key for key in keys if self.verdict(key) == outcomes.WORSE), keys[0])

    @cached_property
    def lead_verdict(self) -> str:
        return self.verdict(self.leading)

    @cached_property
    def findings(self) -> dict[Key, tuple[str, Change]]:
        """Each gated quantity's gravest outcome, with the change that gave it. The graver first.

        A part counts only where it is over the limit. So does a median rate beside a GPU time,
        which in typed results is the same measurement again.
        """
        changes = [*(self.changes[key] for key in self.gated), *self.parts]
        judged = [(outcome(c, self.limit_pct), c) for c in changes if c.after is not None]
        gravest: dict[Key, tuple[str, Change]] = {}
        for verdict, change in sorted(judged, key=lambda each: [*EXIT_CODES].index(each[0])):
            is_minor = change.part or (change.key == FPS and self.gated[0] != FPS)
            if EXIT_CODES[verdict] or not is_minor:
                gravest.setdefault(change.key, (verdict, change))
        return gravest

    @cached_property
    def gate(self) -> str:
        verdict = next((verdict for verdict, _ in self.findings.values()), MISSING)
        return MISSING if self.gaps and verdict != FAIL else verdict

    def gate_columns(self, key: Key) -> dict[str, object]:
        """The verdict stands in GPU time's row. A rate or stutter at fault has its own too."""
        is_first = key == next(iter(self.gated or self.changes))
        verdict = self.gate if is_first else self.findings.get(key, [PASS])[0]
        if self.max_pct is None or (verdict == PASS and not is_first):
            return {}
        return {"gate": outcomes.shown(verdict), "exit_code": EXIT_CODES[verdict]}


def outcome(change: Change, max_pct: float) -> str:
    """Whether it is worse by more than `max_pct`. Without an interval, it cannot pass."""
    if change.before is None or change.after is None:  # a first build
        return UNDECIDED
    if change.key in figures.STUTTERS:
        allowed = change.before * max(max_pct, _STUTTER_CHANCE_PCT) / 100
        return FAIL if change.after - change.before >= max(_STUTTER_RISE, allowed) else PASS
    least, most = change.loss_range_pct
    if least > max_pct:
        return FAIL
    if change.error and most <= max_pct:
        return PASS
    is_open = change.may_be_worse or change.log_ratio is None
    return UNSETTLED if is_open or change.loss_pct > max_pct else UNDECIDED


def gaps_in(
    before: Sequence[Row], after: Sequence[Row], by_run: Figures, window: Window = (0, math.inf)
) -> Iterator[str]:
    """What keeps a gate from seeing `after` whole.

    It need only fill its `window`, whose open end is where the earlier runs ended.
    """
    for run in after:
        if why := unseen(run):
            yield f"{run_name(run)}: {why}"
        if figures.lacks_mean(run):
            yield "this fleet output has no mean FPS. Run `framecast fleet` again"
    for name, keys in (("GPU time", figures.TIMES), ("frame rate", figures.RATES)):
        lacking = [run for run in after if by_run[run["run"]].keys().isdisjoint(keys)]
        if lacking and before and all(by_run[run["run"]].keys() & keys for run in before):
            yield f"{run_name(lacking[0])}: it has no {name}, which was measured before"
    was, now = _lengths(before), _lengths(after)
    end_s = max((run["end_s"] or 0 for run in before), default=0)
    asked_s = (end_s if window[1] == math.inf else window[1]) - max(window[0], 0)
    # The median too, or one earlier crash would excuse every later one.
    for pick in (min, median_high) if was and now else ():
        (old, _), (new, name) = pick(was), pick(now)
        if new < _CUT_SHORT * min(old, asked_s):
            yield f"{name}: it was cut short, at {new / old:.0%} of the earlier length"
            return


def _lengths(runs: Sequence[Row]) -> list[tuple[float, str]]:
    """In seconds, or in samples where there is no time axis."""
    sampled = (run for run in runs if run["end_s"] is not None)
    return [(run["duration_s"] or run["end_s"] - run["start_s"], run_name(run)) for run in sampled]


def unseen(run: Row) -> str | None:
    """Why no gate may pass the run, whatever its figures say."""
    if run["ended_early"]:
        return "its frames stop before its end"
    if run["incomplete"]:
        lost = f"{run['unobserved_s']:.0f} of {run['duration_s']:.0f} s"
        return f"over {MISS:.0%} of it is unobserved ({lost})"
    if is_system(run["app"]):
        return f"no game drew, only the system's {run['app']}. To judge that, give --process"
    is_typed = run["scope"] is None
    for name, span in SPANS.items():
        # A captured frame can take any time, but no figure is typed that far off.
        is_checked = run.get(name) and (is_typed or name != "time_ms")
        if is_checked and not span.least <= run[name] <= span.most:
            return span.doubt(name, run[name])
    if (run["fps"] or 0) > MOST_FPS:
        return f"its {run['fps']:g} FPS is implausible. Check the unit"
    share, (least, most) = (run["fps"] or 0) * (run["time_ms"] or 0) / 1000, BUSY_SHARES
    if share > most or (is_typed and 0 < share < least):
        return f"{run['time_ms']:g} ms of GPU time cannot give {run['fps']:g} FPS. Check the units"
    return None
