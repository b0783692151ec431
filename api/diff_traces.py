"""`diff` on compute traces. A side is one trace, or a folder in which each trace is a repeat."""

import math
from dataclasses import replace
from pathlib import Path

from framecast.api.timeline import is_timeline, load_trace
from framecast.models.compare.changes import Change, estimate
from framecast.models.compare.diff import Comparison
from framecast.models.compare.figures import Figure, Key
from framecast.models.compute.summary import totals
from framecast.models.errors import InputError
from framecast.models.notes import Note, note, warning
from framecast.models.text import as_text
from framecast.parsers.fleet_output import is_fleet_output
from framecast.parsers.io.inputs import Input, is_path, name_of

_ONE_RUN = note(
    "one-trace",
    "One trace on each side cannot tell a change from the noise between runs. "
    "Give a folder of repeats for each side.",
)


def traces_in(side: Input) -> list[Input]:
    """None where the side is something else. A folder of gem5-gpu's output is one trace."""
    if is_path(side) and is_fleet_output(side):
        return []
    if is_timeline(side):
        return [side]
    return [path for path in _entries(side) if is_timeline(path)]


def compare_traces(
    before: Input, after: Input, notes: list[Note], encoding: str | None
) -> Comparison:
    """Each total that every trace gives. The scatter between repeats makes the interval."""
    old, new = _repeats(before, notes, encoding), _repeats(after, notes, encoding)
    labels = {"workload": as_text(Path(name_of(before)).name), "device": None}
    group = Comparison(labels, [{"file": name} for name in old], [{"file": name} for name in new])
    every = [*old.values(), *new.values()]
    changes = {
        key: estimate(
            key, [each[key] for each in old.values()], [each[key] for each in new.values()]
        )
        for key in every[0]
        if all(key in each for each in every)
    }
    group.changes = list(map(_with_fall_to_zero, changes.values()))
    if len(old) == len(new) == 1:
        group.notes.append(_ONE_RUN)
    return group


def _with_fall_to_zero(change: Change) -> Change:
    """A rewrite may well leave no copies or no idle time. That is -100%, with no interval."""
    if change.before and change.after == 0:
        return replace(change, log_ratio=-math.inf, basis="no interval: it fell to zero")
    return change


def _entries(side: Input) -> list[Path]:
    return sorted(Path(side).glob("[!.]*")) if is_path(side) and Path(side).is_dir() else []


def _repeats(side: Input, notes: list[Note], encoding: str | None) -> dict[str, dict[Key, Figure]]:
    traces = traces_in(side)
    if not traces and is_path(side) and (Path(side).is_file() or Path(side).is_dir()):
        raise InputError(f"{side} is no compute trace, and the other side is. Give two of a kind")
    if traces and traces[0] is not side:
        notes += [
            warning("skipped-file", "left out, as it is no compute trace").about(path)
            for path in _entries(side)
            if path not in traces
        ]
    return {
        name_of(trace): {
            (row.quantity, row.unit or ""): Figure(row.value)
            for row in totals(load_trace(trace, notes, encoding)[0])
            if row.value is not None
        }
        for trace in traces or [side]
    }
