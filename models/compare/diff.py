"""Compares two sets of runs, like with like, so that a change in their mix is no change."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean

import polars as pl

from framecast.models.compare.causes import Cause, explain
from framecast.models.compare.changes import (
    RATES,
    TIMES,
    TOLERANCE_PCT,
    Change,
    average,
    estimate,
    middle,
    of_worst,
    worst,
)
from framecast.models.compare.figures import (
    BUSY,
    CYCLES,
    MEAN_FPS,
    TIME,
    WHOLE,
    WHOLE_DEVICE,
    Figure,
    Figures,
    Key,
    comparable,
    per_second,
    reported,
)
from framecast.models.compare.gate import Finding, findings, gaps, gated, in_rows
from framecast.models.compare.outcomes import BETTER, MISSING, WORSE
from framecast.models.compare.pairing import Pairing, pair_runs
from framecast.models.errors import InputError
from framecast.models.findings.slow_phones import phone_label
from framecast.models.notes import Note, assumption, note, warning
from framecast.models.schemas import UNIT_RATES, Schema
from framecast.models.tables import Row, Tables, run_name

OWN_COLUMNS = ("device", "workload", "process", "scope", "file", "scene")
SCOPE, SCENE, RESOLUTION = "scope", "scene", "resolution"
DIFF: Schema = {
    **dict.fromkeys(("workload", "device", "quantity", "unit"), pl.String()),
    **dict.fromkeys(("before", "after", "change_pct", "low_pct", "high_pct"), pl.Float64()),
    **dict.fromkeys(("verdict", "gate", "explained_by", "basis"), pl.String()),
    **dict.fromkeys(("before_runs", "after_runs", "exit_code"), pl.Int64()),
}
# Settings with which a build can buy GPU time. They are logged to two decimals.
_QUALITY, _ROUNDED = {"render_scale": "render scale", "foveation": "foveation level"}, 0.005
# Clocks closer than this are one clock, rounded in two ways.
_SAME_CLOCK = 0.01

# What some runs have in common: a value for each trait.
Kind = tuple[tuple[str, str | None], ...]
Sides = tuple[list[Row], list[Row]]
Changes = dict[Key, Change]


@dataclass
class Comparison:
    """One group of runs. `changes` are in report order."""

    labels: dict[str, str | None]
    before: list[Row]
    after: list[Row]
    tolerance_pct: float = TOLERANCE_PCT
    changes: list[Change] = field(default_factory=list)
    cause: Cause | None = None
    # What a mean could hide, each with its name: the gated changes of each phone, size or
    # workload and of the worst of its repeats, and the runs that were not seen whole.
    parts: list[tuple[str, Change]] = field(default_factory=list)
    # How the samples of each pair of replays were lined up.
    pairings: list[Pairing] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)

    @property
    def name(self) -> str:
        return ", ".join(value for value in self.labels.values() if value)

    @property
    def time(self) -> Change | None:
        return self._first(TIMES)

    @property
    def rate(self) -> Change | None:
        return self._first(RATES)

    def _first(self, keys: Sequence[Key]) -> Change | None:
        return next((each for key in keys for each in self.changes if each.key == key), None)

    def findings(self, max_pct: float) -> list[Finding]:
        """The first is the gate's verdict."""
        return findings({each.key: each for each in self.changes}, self.parts, max_pct)


def value_of(run: Row, name: str) -> str | None:
    """One of a run's columns or labels, or its size in pixels."""
    if name == RESOLUTION and run["width"] and run["height"]:
        return f"{run['width']:.0f}x{run['height']:.0f}"
    return None if run.get(name) is None else str(run[name])


def phone_of(runs: Sequence[Row]) -> str:
    """The label that tells these runs' phones apart, if they have one."""
    return phone_label(runs[0]) or "phone" if runs else "phone"


def _split(before: Sequence[Row], after: Sequence[Row], traits: Sequence[str]) -> dict[Kind, Sides]:
    kinds: dict[Kind, Sides] = {}
    for side, runs in enumerate((before, after)):
        for run in runs:
            kind = tuple((name, value_of(run, name)) for name in traits)
            kinds.setdefault(kind, ([], []))[side].append(run)
    return kinds


def matched(before: Sequence[Row], after: Sequence[Row]) -> dict[Kind, Sides]:
    """The runs by as many traits as leave the sides something to compare."""
    phone, work = phone_of([*before, *after]), ("device", "workload", SCENE, SCOPE)
    for traits in ((*work, phone, RESOLUTION), (*work, phone), (*work, RESOLUTION), work, [SCOPE]):
        kinds = _split(before, after, traits)
        if any(all(sides) for sides in kinds.values()):
            return kinds
    return _split(before, after, ())


def grouped(before: Sequence[Row], after: Sequence[Row], by: Sequence[str]) -> list[Comparison]:
    """A group for each value of the columns `by` on either side, not yet compared.

    Runs that have no like on the other side, such as a lost phone's, make a group of their own.
    """
    groups = []
    for labels, sides in _split(before, after, by).items():
        groups.append(group := Comparison(dict(labels), [], []))
        kinds = matched(*sides)
        common = set.intersection(*map(set, kinds))
        for kind, (old, new) in kinds.items():
            if len(kinds) == 1 or (old and new):
                group.before += old
                group.after += new
            else:
                own = dict(trait for trait in kind if trait not in common)
                groups.append(Comparison(group.labels | own, old, new))
    return groups


def differences(before: Sequence[Row], after: Sequence[Row]) -> Iterator[Note]:
    """How the sides differ in what is not the build, where both say."""
    for name, trait in (("phone", phone_of([*before, *after])), (RESOLUTION, RESOLUTION)):
        old, new = (
            ", ".join(sorted({value_of(r, trait) or "" for r in side} - {""}))
            for side in (before, after)
        )
        if old and new and old != new:
            text = f"the {name} went from {old} to {new}, and the change includes that"
            yield warning("other-conditions", text)
    for name, words in _QUALITY.items():
        was, now = (_mean(side, name) for side in (before, after))
        if was is not None and now is not None and abs(now - was) > _ROUNDED:
            text = f"the {words} {'fell' if now < was else 'rose'} from {was:.3g} to {now:.3g}"
            yield warning("other-quality", f"{text}, so the picture is not the same")


def _mean(runs: Sequence[Row], name: str) -> float | None:
    values = [run[name] for run in runs if run[name] is not None]
    return fmean(values) if values else None


def compare(
    group: Comparison, tables: Tables, figures: Figures, *, paired: bool, same_length: bool
) -> None:
    """Fills in `group`: the changes of each kind of run, joined over scopes, phones, then all else."""
    if not (group.before and group.after):
        found = [figures[run["run"]] for run in group.before or group.after]
        for key in reported({key for each in found for key in each}) or [TIME]:
            was, now = (_middle(key, found), None) if group.before else (None, _middle(key, found))
            group.changes.append(
                Change(key, was, now, basis=f"no run {'after' if group.before else 'before'}")
            )
        return
    group.notes += differences(group.before, group.after)
    kinds, parts = matched(group.before, group.after), {}
    common = set.intersection(*map(set, kinds))
    # Scopes do not mix: a quantity comes from the app's own figures where both have it.
    for kind, (before, after) in sorted(
        kinds.items(), key=lambda each: dict(each[0]).get(SCOPE) != "app"
    ):
        own = comparable(figures, [*before, *after])
        pairs = pair_runs(before, after, tables, own, group.notes) if paired else []
        parts[kind] = changes = _changes(group, before, after, own, pairs)
        name = ", ".join(trait[1] for trait in kind if trait[1] and trait not in common)
        group.parts[:0] = [(name, changes[key]) for key in _gated(changes) if len(kinds) > 1]
        group.parts += gaps(before, after, own, same_length)
        group.parts += [(n or "the run before", c) for n, c in gaps([], before, own, False)]
    parts = _joined(parts, [SCOPE], lambda changes: changes[0])
    parts = _joined(parts, [phone_of(group.before)], lambda each: average(each, repeats=True))
    changes = _joined(parts, [name for name, _ in next(iter(parts))], average)[()]
    group.changes = [changes[key] for key in reported(changes)]
    if all(change.verdict() == MISSING for change in group.changes):
        raise InputError("the two sides have no quantity in common")
    if group.time and group.time.log_ratio:
        decided = group.time.verdict(group.tolerance_pct) in (BETTER, WORSE)
        large = abs(group.time.change_pct or 0) > group.tolerance_pct
        if decided or (large and group.time.error is None):
            group.cause = explain(group.time, changes)
    if any(change.key in (BUSY, *map(per_second, UNIT_RATES)) for change in group.changes):
        text = "A side has no frame rate, so rates per second are compared. If both ran at one rate"
        group.notes.append(note("per-second", f"{text}, give --fps for the work per frame."))


def _gated(changes: Changes) -> list[Key]:
    return gated([key for key, each in changes.items() if each.verdict() != MISSING])


def _joined(
    parts: Mapping[Kind, Changes], traits: Sequence[str], join: Callable[[list[Change]], Change]
) -> dict[Kind, Changes]:
    """Makes one part of those that differ in `traits` alone."""
    alike: dict[Kind, dict[Key, list[Change]]] = {}
    for kind, changes in parts.items():
        found = alike.setdefault(tuple(each for each in kind if each[0] not in traits), {})
        for key, change in changes.items():
            found.setdefault(key, []).append(change)
    return {kind: {key: join(each) for key, each in found.items()} for kind, found in alike.items()}


def _changes(
    group: Comparison,
    before: list[Row],
    after: list[Row],
    figures: Figures,
    pairs: Sequence[tuple[int, int, Pairing]],
) -> Changes:
    old, new = ([figures[run["run"]] for run in side] for side in (before, after))
    had, has = ({key: None for each in side for key in each} for side in (old, new))
    is_mixed = _has_mixed_scopes([*before, *after], group.notes)
    both = [key for key in had if key in has and (key in WHOLE_DEVICE or not is_mixed)]
    compared = {key[0] for key in (*reported(both), *WHOLE)}
    for side, keys in (("before", had), ("after", has)):
        if lone := [key[0] for key in reported(keys) if key[0] not in compared and not is_mixed]:
            text = f"Measured only {side}, so not compared: {', '.join(lone)}."
            group.notes.append(note("one-sided", text))
    group.pairings += [pairing for _, _, pairing in pairs]

    changes = {}
    for key in both:
        was, now = ([each[key] for each in side if key in each] for side in (old, new))
        own = [
            (figures[a][key], figures[b][key], p)
            for a, b, p in pairs
            if key in figures[a] and key in figures[b]
        ]
        changes[key] = estimate(key, was, now, own)
        if len(old) + len(new) > 2 and key in gated(both):
            name = next(
                run_name(r)
                for r, each in zip(after, new, strict=True)
                if each.get(key) is worst(key, now)
            )
            group.parts.append((f"its worst run, {name}", of_worst(key, was, now)))
    for key in (key for key in WHOLE if (key in had) != (key in has)):
        lacks = "after" if key in had else "before"
        changes[key] = Change(
            key, _middle(key, old), _middle(key, new), basis=f"not measured {lacks}"
        )
    if is_mixed and had.keys() & TIMES:
        group.parts.append(("", Change(TIME, None, None, basis="the scopes differ")))

    was_mhz, now_mhz = (_mean(side, "gpu_mhz") for side in (before, after))
    if len({run["device"] for run in (*before, *after)} - {None}) > 1:
        text = "The devices differ, so GPU time is compared as measured."
        group.notes.append(note("other-device", text))
    elif CYCLES in changes and was_mhz and now_mhz and abs(now_mhz / was_mhz - 1) > _SAME_CLOCK:
        text = f"The clock went from {was_mhz:.0f} to {now_mhz:.0f} MHz, which alone moves the measured"
        text += f" time by {was_mhz / now_mhz - 1:+.0%}. GPU time is compared in cycles; FPS is as measured."
        group.notes.append(note("other-clock", text))
    elif TIME in changes and CYCLES not in changes:
        text = "A side has no clock, so GPU time is compared as if both ran at the same one."
        group.notes.append(assumption("same-clock", text))
    return changes


def _middle(key: Key, side: Sequence[Mapping[Key, Figure]]) -> float | None:
    values = [each[key].value for each in side if key in each]
    return middle(key, values) if values else None


def _has_mixed_scopes(runs: Sequence[Row], notes: list[Note]) -> bool:
    """Then only the frames can be compared, so every run must have logged them."""
    files = {run["scope"]: run["file"] for run in runs if run["scope"]}
    if len(files) < 2:
        return False
    which = " and ".join(f"{file} has {scope} scope" for scope, file in files.items())
    why = f"{which}. One counts a single process, the other the whole GPU"
    if any(run[MEAN_FPS[0]] is None for run in runs):
        raise InputError(
            f"cannot compare across scopes: {why}. Capture both sides with the same tool"
        )
    notes.append(warning("other-scope", f"the GPU's time and work are not compared: {why}"))
    return True


def diff_table(groups: Sequence[Comparison], max_regression: float | None) -> pl.DataFrame:
    """`gate` and `explained_by` stand on each group's GPU time, if it has that."""
    names = {name for group in groups for name in group.labels} - {*OWN_COLUMNS}
    columns = {n: f"{n}_label" if n in names and n in DIFF else n for g in groups for n in g.labels}
    rows = []
    for group in groups:
        lead = group.time or group.rate or group.changes[0]
        gates = {} if max_regression is None else in_rows(group.findings(max_regression), lead.key)
        shared = {columns[name]: value for name, value in group.labels.items()}
        rows += [
            shared
            | change.columns
            | gates.get(change.key, {})
            | {"before": change.before, "after": change.after, "basis": change.basis}
            | {"verdict": change.verdict(group.tolerance_pct)}
            | {"explained_by": group.cause.unit if change is lead and group.cause else None}
            | {"before_runs": len(group.before), "after_runs": len(group.after)}
            for change in group.changes
        ]
    return pl.DataFrame(rows, schema=DIFF | dict.fromkeys(columns.values(), pl.String()))
