"""`diff` on compute traces. A side is one trace, or a folder in which each trace is a repeat."""

import math
from dataclasses import replace
from pathlib import Path

from framecast.api.timeline import is_timeline, load_trace
from framecast.models.compare.changes import estimate
from framecast.models.compare.diff import Group
from framecast.models.compare.figures import Figure, Key
from framecast.models.compute.summary import totals
from framecast.models.errors import InputError
from framecast.models.notes import Note, note, warning
from framecast.models.text import as_text
from framecast.parsers.fleet_output import is_fleet_output
from framecast.parsers.io.inputs import Input, is_path, name_of


def traces_in(side: Input) -> list[Input]:
    """None where the side is something else. A folder of gem5-gpu's output is one trace."""
    if is_path(side) and is_fleet_output(side):
        return []
    if is_timeline(side):
        return [side]
    return [path for path in _entries(side) if is_timeline(path)]


def compare_traces(
    before: Input, after: Input, max_pct: float | None, notes: list[Note], encoding: str | None
) -> Group:
    """Each total that every trace gives. The scatter between repeats makes the interval."""
    old, new = _repeats(before, notes, encoding), _repeats(after, notes, encoding)
    labels = {"workload": as_text(Path(name_of(before)).name), "device": None}
    group = Group(labels, [{}] * len(old), [{}] * len(new), max_pct)
    for key in (key for key in old[0] if all(key in each for each in (*old, *new))):
        change = estimate(key, [each[key] for each in old], [each[key] for each in new])
        if change.before and change.after == 0:  # a rewrite may leave no copies or no idle time
            change = replace(change, log_ratio=-math.inf, basis="no interval: it fell to zero")
        group.changes[key] = change
    if len(old) == len(new) == 1:
        text = "One trace a side cannot tell a change from noise. Give folders of repeats."
        group.notes.append(note("one-trace", text))
    return group


def _entries(side: Input) -> list[Path]:
    return sorted(Path(side).glob("[!.]*")) if is_path(side) and Path(side).is_dir() else []


def _repeats(side: Input, notes: list[Note], encoding: str | None) -> list[dict[Key, Figure]]:
    traces = traces_in(side)
    if not traces and is_path(side) and (Path(side).is_file() or Path(side).is_dir()):
        raise InputError(f"{side} is no compute trace, and the other side is. Give two of a kind")
    if traces and traces[0] is not side:
        notes += [
            warning("skipped-file", "left out, as it is no compute trace").about(path)
            for path in _entries(side)
            if path not in traces
        ]
    found = []
    for trace in traces or [side]:
        known = [r for r in totals(load_trace(trace, notes, encoding)[0]) if r.value is not None]
        found.append({(r.quantity, r.unit or ""): Figure(r.value or 0.0) for r in known})
    return found
