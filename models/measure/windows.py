"""Sets of time, as spans in order that do not overlap: windows, scenes, gaps and GPU blocks."""

from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

import numpy as np

from framecast.models.errors import InputError
from framecast.models.runs import Conditions, Floats, Mask, Stream, Window
from framecast.models.text import listed


class Spans(NamedTuple):
    starts: Floats
    ends: Floats

    @classmethod
    def union(cls, starts: Floats, ends: Floats) -> "Spans":
        order = np.argsort(starts, kind="stable")
        reach = np.maximum.accumulate(ends[order])
        return cls(np.maximum(starts[order], np.concatenate([[-np.inf], reach])[:-1]), reach)

    @classmethod
    def of(cls, windows: Iterable[Window]) -> "Spans":
        return cls.union(*np.array(list(windows), float).reshape(-1, 2).T.clip(-_NEVER_S, _NEVER_S))

    def contain(self, time_s: Floats) -> Mask:
        inside: Mask = self.starts.searchsorted(time_s, "right") > self.ends.searchsorted(time_s)
        return inside

    def covered_s(self, starts: Floats, ends: Floats) -> Floats:
        """How much of each of those spans they cover."""
        if not self.starts.size:
            return np.zeros_like(ends)
        # Cut to the time in question, so that an open end takes no digits from the sums.
        own = np.clip(self, starts.min(initial=np.inf), ends.max(initial=-np.inf))
        whole = np.concatenate([[0], np.cumsum(own[1] - own[0])])

        def until(time_s: Floats) -> Floats:
            last = np.maximum(own[0].searchsorted(time_s, "right") - 1, 0)
            found: Floats = whole[last] + time_s.clip(own[0][last], own[1][last]) - own[0][last]
            return found

        return until(ends) - until(starts)

    def rest(self) -> "Spans":
        """All other time."""
        starts = np.nextafter([-_NEVER_S, *self.ends], np.inf)
        ends = np.nextafter([*self.starts, _NEVER_S], -np.inf)
        return Spans(starts[starts < ends], ends[starts < ends])

    def without(self, other: "Spans") -> "Spans":
        return Spans.union(*np.concatenate([self.rest(), other], axis=1)).rest()


# Stands for an open end.
_NEVER_S = 1e300


def scenes_in(codes: Stream | None, names: Sequence[str]) -> dict[str, Spans]:
    """Each reading is a place in `names`, and holds for the time since the reading before."""
    if codes is None:
        return {}
    time_s, code = codes.time_s, np.nan_to_num(codes.value, nan=-1)
    lasts = np.flatnonzero(np.diff(code))
    starts = np.array([-_NEVER_S, *np.nextafter(time_s[lasts], np.inf)])
    ends, each = np.array([*time_s[lasts], _NEVER_S]), code[[*lasts, -1]]
    known = (int(at) for at in dict.fromkeys(each.tolist()) if 0 <= at < len(names))
    return {names[at]: Spans(starts[each == at], ends[each == at]) for at in known}


def chosen_time(conditions: Conditions, scenes: Mapping[str, Spans]) -> Spans | None:
    """What all the options that choose time leave. None is all of it."""
    if not conditions.is_windowed:
        return None

    def windows(chosen: Iterable[Window | str]) -> Spans:
        found = [each for each in chosen if not isinstance(each, str)]
        for glob in (each for each in chosen if isinstance(each, str)):
            found += [w for name in matching(glob, scenes) for w in zip(*scenes[name], strict=True)]
        return Spans.of(found)

    if conditions.scenes and not any(matching(glob, scenes) for glob in conditions.scenes):
        has = f"It has {listed(list(scenes))}" if scenes else "It names no scenes"
        raise InputError(f"no scene is named {listed(conditions.scenes)}. {has}")
    start_s, end_s = conditions.start_s, conditions.end_s
    kept = Spans.of([(start_s or -np.inf, np.inf if end_s is None else end_s)])
    for chosen in (conditions.windows, conditions.scenes):
        kept = kept.without(windows(chosen).rest()) if chosen else kept
    return kept.without(windows(conditions.skips)) if conditions.skips else kept


def matching(glob: str, names: Iterable[str]) -> list[str]:
    """A name may hold a glob's characters, so it is a glob only where it names nothing."""
    asked = glob.strip().casefold()
    named = [name for name in names if name.casefold() == asked]
    return named or [name for name in names if fnmatchcase(name.casefold(), asked)]
