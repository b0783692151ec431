"""The one rule of every gate: it exits 0 only if it saw all that it was asked about, and its
best estimate is within the limit.
"""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from framecast.models.compare.changes import RATES, TIMES, TOLERANCE_PCT, Change
from framecast.models.compare.figures import (
    FPS,
    HITCHES,
    MEAN_FPS,
    MISSED,
    TIME,
    Figures,
    Key,
    first_of,
    lacks_mean,
    unseen,
)
from framecast.models.compare.outcomes import (
    EXIT_CODES,
    FAIL,
    GRAVEST_FIRST,
    MISSING,
    PASS,
    UNDECIDED,
    UNSETTLED,
    shown,
)
from framecast.models.errors import InputError
from framecast.models.tables import Row, run_name

STUTTERS = (HITCHES, MISSED)
# Stands for all the figures of a run that was not seen whole.
RUN_ITSELF = ("run", "")
# A clear rise in stutter is this many ms a second, or points of the time missed: what takes a
# flawless run out of `smooth`. It is also this share of the earlier figure, which chance can give.
_STUTTER_RISE, _STUTTER_CHANCE_PCT = 5.0, 25.0
# A run with less than this share of the length of the one before it was cut short.
_CUT_SHORT = 0.5


class Finding(NamedTuple):
    """`part` names the phone, size or run whose change this is. For all of them, it is empty."""

    verdict: str
    change: Change
    part: str = ""


def tolerance_for(max_pct: float | None) -> float:
    """A change that can fail the gate must not be called the same."""
    if max_pct is not None and not 0 <= max_pct < math.inf:
        raise InputError(f"--max-regression: expected a number from 0 up, got {max_pct:g}")
    return TOLERANCE_PCT if max_pct is None else min(TOLERANCE_PCT, max_pct)


def gated(found: Collection[Key]) -> list[Key]:
    """GPU time, the mean frame rate or for typed results the only one, and stutter."""
    return first_of((TIMES, RATES, STUTTERS), found)


def outcome(change: Change, max_pct: float) -> str:
    """Whether it is worse by more than `max_pct`. Without an interval, it cannot pass."""
    if change.before is None or change.after is None:
        return MISSING
    if change.key in STUTTERS:
        allowed = change.before * max(max_pct, _STUTTER_CHANCE_PCT) / 100
        return FAIL if change.after - change.before >= max(_STUTTER_RISE, allowed) else PASS
    least, most = change.loss_range_pct
    if least > max_pct or (change.error and most <= max_pct):
        return FAIL if least > max_pct else PASS
    return UNSETTLED if change.loss_pct > max_pct or change.may_be_worse else UNDECIDED


def gaps(
    before: Sequence[Row], after: Sequence[Row], figures: Figures, same_length: bool
) -> Iterator[tuple[str, Change]]:
    """What keeps a gate from seeing a run of `after` whole, as changes with no values."""
    lengths_s = [run["duration_s"] for run in before if run["duration_s"]]
    needed = [
        keys
        for keys in (TIMES, RATES)
        if before and all(figures[r["run"]].keys() & keys for r in before)
    ]
    for run in after:
        name, reasons = run_name(run) if before[1:] or after[1:] else "", [unseen(run)]
        if (
            same_length
            and lengths_s
            and (run["duration_s"] or math.inf) < _CUT_SHORT * min(lengths_s)
        ):
            reasons.append(
                f"it lasts {run['duration_s']:.3g} s, against {min(lengths_s):.3g} s before"
            )
        if lacks_mean(run):
            reasons.append("this fleet output has no mean FPS. Run `framecast fleet` again")
        yield from ((name, Change(RUN_ITSELF, None, None, basis=why)) for why in reasons if why)
        # A typed rate at its cap gives no GPU time.
        for keys in (
            k for k in needed if not figures[run["run"]].keys() & k and (run["scope"] or k is RATES)
        ):
            yield name, Change(keys[0], None, None, basis="it was measured only before")


def findings(
    whole: Mapping[Key, Change], parts: Sequence[tuple[str, Change]], max_pct: float
) -> list[Finding]:
    """The gravest for each of GPU time, frame rate, stutter and the run itself, the graver first.

    A part counts only where it is over the limit or missing. So does a median rate beside a time.
    """
    keys = gated([key for key, each in whole.items() if None not in (each.before, each.after)])
    found = [Finding(outcome(whole[key], max_pct), whole[key]) for key in keys]
    found = [
        each for each in found if each.change.key != FPS or not keys[1:] or EXIT_CODES[each.verdict]
    ]
    of_parts = (Finding(outcome(change, max_pct), change, name) for name, change in parts)
    found += [each for each in of_parts if EXIT_CODES[each.verdict]]
    found.sort(key=lambda each: (GRAVEST_FIRST.index(each.verdict), bool(each.part)))
    gravest: dict[object, Finding] = {}
    for each in found:
        kind = next((keys for keys in (TIMES, RATES, STUTTERS) if each.change.key in keys), None)
        gravest.setdefault(kind, each)
    return list(gravest.values()) or [Finding(MISSING, Change(TIME, None, None))]


def in_rows(found: Iterable[Finding], lead: Key) -> dict[Key, dict[str, object]]:
    """`gate` and `exit_code`: the verdict in `lead`'s row, and in those of a rate or stutter at fault."""
    first, *_ = found = list(found)
    at_fault = {
        e.change.key: e.verdict
        for e in found
        if e.change.key in (MEAN_FPS, FPS, *STUTTERS) and e.verdict != PASS
    }
    verdicts = at_fault | {lead: first.verdict}
    return {
        key: {"gate": shown(each), "exit_code": EXIT_CODES[each]} for key, each in verdicts.items()
    }
