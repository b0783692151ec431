"""Compares two sets of runs, group by group, and gives the rows of `diff`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import polars as pl

from framecast.models.compare import figures, matching
from framecast.models.compare.causes import EVIDENCE, Cause, cause_of
from framecast.models.compare.changes import Change, average, estimate, of_worst, one_sided
from framecast.models.compare.figures import CYCLES, TIME, WHOLE, Figures, Key, gated, held
from framecast.models.compare.gate import Comparison, gaps_in
from framecast.models.compare.matching import SCOPE, Kind, differences, grouped, kinds_in, mean_of
from framecast.models.compare.pairing import Pairing, pair_runs
from framecast.models.errors import InputError
from framecast.models.notes import Note, assumption, note, warning
from framecast.models.quantities import QUANTITIES
from framecast.models.runs import Window
from framecast.models.schemas import APP, UNIT_RATES, Schema
from framecast.models.tables import Row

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


@dataclass
class Group(Comparison):
    """`kinds` holds its runs before and after, for each phone, size or workload within it."""

    kinds: dict[Kind, tuple[list[Row], list[Row]]] = field(default_factory=dict)
    cause: Cause | None = None
    # How the samples of each pair of replays were lined up.
    pairings: list[Pairing] = field(default_factory=list)


def groups_in(
    runs: Sequence[Row], is_after: Callable[[Row], bool], by: Sequence[str], max_pct: float | None
) -> Iterator[Group]:
    """Not yet compared. Runs with no like on the other side, as of a lost phone, stand alone."""
    for labels, own in grouped(runs, by).items():
        group, lone = Group(dict(labels), [], [], max_pct), []
        for kind, alike in kinds_in(own, is_after).items():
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
    group.notes += differences(*sides)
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
            group.parts[:0] = [replace(changes[key], part=name) for key in gated(known)]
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
    pairs = pair_runs(before, after, by_run, group.notes) if paired else []
    group.pairings += [pairing for _, _, pairing in pairs]

    changes = {key: one_sided(key, before, after, by_run) for key in (had ^ has) & {*WHOLE}}
    for key in (*figures.reported(both), *both & EVIDENCE):
        own = [(a[key], b[key], pairing) for a, b, pairing in pairs if key in a and key in b]
        changes[key] = estimate(key, held(key, before, by_run), held(key, after, by_run), own)
    if before[1:] or after[1:]:
        group.parts += [of_worst(key, before, after, by_run) for key in gated(both)]
    return changes


def _clock_notes(before: list[Row], after: list[Row], changes: Changes) -> Iterator[Note]:
    was, now = mean_of(before, "gpu_mhz"), mean_of(after, "gpu_mhz")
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
