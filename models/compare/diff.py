"""Compares two sets of runs, group by group: each change, its cause, and the rows of `diff`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import polars as pl

from framecast.models.compare import figures, matching
from framecast.models.compare.changes import Change, average, estimate, of_worst, one_sided
from framecast.models.compare.figures import CYCLES, MEMORY, TIME, WHOLE, Figures, Key, held
from framecast.models.compare.gate import Comparison, gaps_in
from framecast.models.compare.matching import SCOPE, Kind
from framecast.models.errors import InputError
from framecast.models.notes import Note, assumption, note, warning
from framecast.models.quantities import QUANTITIES
from framecast.models.runs import Window
from framecast.models.schemas import APP, SUSTAINED_BANDWIDTH_SHARE, UNIT_RATES, UNITS, Schema
from framecast.models.tables import Row

# A unit explains a change when its own time moved by at least this share of it.
_EXPLAINING_SHARE = 0.5
# Time cannot grow faster than the work behind it, but both are measured with some error.
_KEEPING_UP = 0.8
# Reads and writes share one port: either alone may grow a lot and cost little.
_WORK = {name: QUANTITIES[name].gpu_unit for name in UNIT_RATES if not name.startswith(MEMORY)}
_WORK[MEMORY] = MEMORY
# What a cause rests on, beside the rows of `diff`.
EVIDENCE = {figures.per_frame(MEMORY), *map(figures.unit_cycles, UNITS)}
OWN_COLUMNS = ("device", "workload", "process", "scope", "file", "scene")
DIFF: Schema = {
    **dict.fromkeys(("workload", "device", "quantity", "unit"), pl.String()),
    **dict.fromkeys(("before", "after", "change_pct", "low_pct", "high_pct"), pl.Float64()),
    **dict.fromkeys(("verdict", "gate", "explained_by", "basis"), pl.String()),
    **dict.fromkeys(("before_runs", "after_runs", "exit_code"), pl.Int64()),
}
# What means the same whether a capture counts one process's GPU work or all of it.
_WHOLE_DEVICE = {key for name, key in figures.KEYS.items() if QUANTITIES[name].pacing}
_WHOLE_DEVICE |= {key for key in WHOLE if key[1] != "ms"}

Changes = dict[Key, Change]


class Cause(NamedTuple):
    """`share` is the unit's change in time over the frame's. Without it, `unit` is only likely."""

    unit: str | None = None
    share: float | None = None


def cause_of(changes: Mapping[Key, Change], tolerance_pct: float) -> Cause | None:
    """None if GPU time is unchanged. A unit with a load is judged by it, any other by its work."""
    time = changes.get(TIME) or changes.get(CYCLES)
    if not (time and time.has_moved(tolerance_pct)):
        return None

    def keeps_up(change: Change) -> float:
        """Its change over that of the time, in logarithms."""
        return (change.log_ratio or 0) / (time.log_ratio or 1) if change.has_moved() else 0

    shares, cycles = {}, changes.get(CYCLES)
    for unit in UNITS:
        if (own := changes.get(figures.unit_cycles(unit))) and cycles and cycles.rise:
            sustained = SUSTAINED_BANDWIDTH_SHARE if unit == MEMORY else 1
            shares[unit] = own.rise / sustained / cycles.rise if keeps_up(own) > 0 else 0
    if max(shares.values(), default=0) >= _EXPLAINING_SHARE:
        return Cause(*max(shares.items(), key=lambda each: each[1]))
    paces = [
        (keeps_up(changes[figures.per_frame(name)]), owner)
        for name, owner in _WORK.items()
        if owner and owner not in shares and figures.per_frame(name) in changes
    ]
    pace, likeliest = max(paces, default=(0, None))
    return Cause(likeliest if pace >= _KEEPING_UP else None)


@dataclass
class Group(Comparison):
    """`kinds` holds its runs before and after, for each phone, size or workload within it."""

    kinds: dict[Kind, tuple[list[Row], list[Row]]] = field(default_factory=dict)
    cause: Cause | None = None
    # How late the second replay of each pair runs.
    lags_s: list[float] = field(default_factory=list)


def groups_in(
    runs: Sequence[Row], is_after: Callable[[Row], bool], by: Sequence[str], max_pct: float | None
) -> Iterator[Group]:
    """Not yet compared. Runs with no like on the other side, as of a lost phone, stand alone."""
    for labels, own in matching.grouped(runs, by).items():
        group, lone = Group(dict(labels), [], [], max_pct), []
        for kind, alike in matching.kinds_in(own, is_after).items():
            before, after = [r for r in alike if not is_after(r)], [r for r in alike if is_after(r)]
            if before and after:
                group.kinds[kind] = before, after
                group.before += before
                group.after += after
            else:
                lone.append(Group(dict(labels + kind), before, after, max_pct))
        yield from [group, *lone] if group.kinds else lone


def compare(group: Group, by_run: Figures, *, paired: bool, window: Window) -> None:
    """Fills in `group`: the changes of each kind, joined over scopes, phones, then all else."""
    sides = group.before, group.after
    if not group.kinds:
        for key in figures.reported(figures.keys_of(group.before + group.after, by_run)) or [TIME]:
            group.changes[key] = one_sided(key, *sides, by_run)
        return
    group.notes += matching.differences(*sides)
    # A workload that the user named on both sides pairs two apps.
    old, new = ({r[n] for r in side if r["app"] for n in ("app", "workload")} for side in sides)
    if old and new and old.isdisjoint(new) and not paired:
        group.gaps.append("it is another app. If both are one game, give --paired")
    parts = {}
    for kind, (before, after) in group.kinds.items():
        figures.make_comparable([*before, *after], by_run)
        group.gaps += [*gaps_in(before, after, by_run, window), *gaps_in([], before, by_run)]
        parts[kind] = changes = _changes(group, before, after, by_run, paired)
        group.notes += _clock_notes(before, after, changes)
        if len(group.kinds) > 1:
            name = ", ".join(value or f"no {trait}" for trait, value in kind)
            known = [key for key, each in changes.items() if each.is_known]
            group.parts[:0] = [replace(changes[key], part=name) for key in figures.gated(known)]
    # Scopes do not mix: a quantity comes from the app's own figures where both have it.
    parts = {kind: parts[kind] for kind in sorted(parts, key=lambda kind: (SCOPE, APP) not in kind)}
    parts = _joined(parts, [SCOPE], lambda changes: changes[0])
    parts = _joined(parts, [matching.phone_of(group.before)], partial(average, repeats=True))
    changes = _joined(parts, [trait for kind in parts for trait, _ in kind], average)[()]
    group.changes = {key: changes[key] for key in figures.reported(changes)}
    if not any(change.is_known for change in group.changes.values()):
        raise InputError("the two sides have no quantity in common")
    group.cause = cause_of(changes, group.tolerance_pct)
    if any(key in group.changes for key in (figures.BUSY, *map(figures.per_second, UNIT_RATES))):
        text = "A side has no frame rate, so rates per second are compared. If both ran at one rate"
        group.notes.append(note("per-second", f"{text}, give --fps for the work per frame."))


def _joined(
    parts: dict[Kind, Changes], traits: Sequence[str], join: Callable[[list[Change]], Change]
) -> dict[Kind, Changes]:
    """Makes one part of those that differ in `traits` alone."""
    alike: dict[Kind, dict[Key, list[Change]]] = {}
    for kind, changes in parts.items():
        found = alike.setdefault(tuple(each for each in kind if each[0] not in traits), {})
        for key, change in changes.items():
            found.setdefault(key, []).append(change)
    return {kind: {key: join(each) for key, each in found.items()} for kind, found in alike.items()}


def _changes(
    group: Group, before: list[Row], after: list[Row], by_run: Figures, paired: bool
) -> Changes:
    had, has = figures.keys_of(before, by_run), figures.keys_of(after, by_run)
    both = had & has
    if _has_mixed_scopes([*before, *after], group.notes):
        both &= _WHOLE_DEVICE
        group.gaps += ["the scopes differ"] if had & {TIME, CYCLES} else []
    else:
        compared = {name for name, _ in (*both, *WHOLE)}
        for side, keys in (("before", had), ("after", has)):
            if lone := [name for name, _ in figures.reported(keys) if name not in compared]:
                text = f"Measured only {side}, so not compared: {', '.join(lone)}."
                group.notes.append(note("one-sided", text))
    pairs = matching.pair_runs(before, after, by_run, group.notes) if paired else []
    group.lags_s += [pairing.lag_s for _, _, pairing in pairs]

    changes = {key: one_sided(key, before, after, by_run) for key in (had ^ has) & {*WHOLE}}
    for key in (*figures.reported(both), *both & EVIDENCE):
        own = [(a[key], b[key], pairing) for a, b, pairing in pairs if key in a and key in b]
        changes[key] = estimate(key, held(key, before, by_run), held(key, after, by_run), own)
    if before[1:] or after[1:]:
        group.parts += [of_worst(key, before, after, by_run) for key in figures.gated(both)]
    return changes


def _clock_notes(before: list[Row], after: list[Row], changes: Changes) -> Iterator[Note]:
    was, now = matching.mean_of(before, "gpu_mhz"), matching.mean_of(after, "gpu_mhz")
    if len({run["device"] for run in (*before, *after)} - {None}) > 1:
        yield note("other-device", "The devices differ, so GPU time is compared as measured.")
    elif CYCLES in changes and was and now and abs(now / was - 1) > matching.SAME_CLOCK:
        text = f"The clock went from {was:.0f} to {now:.0f} MHz, which alone moves the time by"
        yield note("other-clock", f"{text} {was / now - 1:+.0%}. So it is compared in cycles.")
    elif TIME in changes and CYCLES not in changes:
        text = "A side has no clock, so GPU time is compared as if both ran at the same one."
        yield assumption("same-clock", text)


def _has_mixed_scopes(runs: Sequence[Row], notes: list[Note]) -> bool:
    """Then only the frames can be compared, so every run must have logged them."""
    files = {run["scope"]: run["file"] for run in runs if run["scope"]}
    if len(files) < 2:
        return False
    which = " and ".join(f"{file} has {scope} scope" for scope, file in files.items())
    why = f"{which}. One counts a single process, the other the whole GPU"
    if any(run["fps_mean"] is None for run in runs):
        raise InputError(f"cannot compare across scopes: {why}. Capture both with the same tool")
    notes.append(warning("other-scope", f"the GPU's time and work are not compared: {why}"))
    return True


def diff_table(groups: Sequence[Group]) -> pl.DataFrame:
    names = dict.fromkeys(name for group in groups for name in group.labels)
    clashing = names.keys() & DIFF.keys() - {*OWN_COLUMNS}
    columns = {name: f"{name}_label" if name in clashing else name for name in names}
    rows = []
    for group in groups:
        shared = {columns[name]: value for name, value in group.labels.items()}
        counts = {"before_runs": len(group.before), "after_runs": len(group.after)}
        for key, change in group.changes.items():
            row = shared | counts | change.columns | group.gate_columns(key)
            row |= {"before": change.before, "after": change.after, "verdict": group.verdict(key)}
            if group.cause and key == group.gated[0]:
                row["explained_by"] = group.cause.unit
            rows.append(row)
    return pl.DataFrame(rows, schema=DIFF | dict.fromkeys(columns.values(), pl.String()))
