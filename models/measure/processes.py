"""Chooses whose readings make a run: the game among processes, and its surface among layers.

A headset's shell logs before, after and beside the game, and nothing but a number names either.
Where the signs leave the choice open, it falls on the process that ran badly.
"""

from bisect import bisect
from itertools import pairwise

import numpy as np

from framecast.models.errors import InputError
from framecast.models.measure.streams import OF_DEVICE, OF_FRAMES, WORK, Group, played, valid
from framecast.models.notes import Note, assumption, warning
from framecast.models.packages import is_system
from framecast.models.runs import Floats, Mask, Stream, median
from framecast.models.schemas import SYSTEM
from framecast.models.text import listed
from framecast.models.verdict import MISS

# A process with none of the first is worth a run only where the file has nothing better.
_EVIDENCE = (WORK, ("gpu_utilization",), ("fps",))
# The shell takes 1.9 to 4.9 ms a frame at home on Quest 2, Pro and 3.
_SHELL_MS = 6.0
# A light app's GPU time before and after a restart is taken to agree within this share.
_ALIKE = 0.15
# Lines come once a second, so a process that is silent for longer than this has stopped.
_SILENT_S = 3.0
# A light process that logs for less than this was starting or stopping.
_BRIEF_SAMPLES = 10
# Any process may miss this many seconds as another starts.
_HANDOVER_SAMPLES = 2
# A game that others log beside is among this many that gave the GPU the most work.
_MOST_RIVALS = 8
_NEVER_DREW = "its FPS is 0 throughout, so the app never drew a frame"


class _Logger:
    """One process's lines in a headset's log."""

    def __init__(self, group: Group):
        streams, self.name = group.streams, group.process or ""
        self.time_s, fps = streams["fps"]
        own = streams.get("gpu_time_ms", Stream(self.time_s, fps * 0))
        self.gpu_ms = np.interp(self.time_s, own.time_s, _above_zero(own.value))
        self.weight_ms, self.work = median(self.gpu_ms), np.nansum(self.gpu_ms * fps)
        full_rate = (("swap_interval", 1), ("spacewarp_fps", 0))
        is_half = any(median(streams[n].value) > most for n, most in full_rate if n in streams)
        self.cap = median(_above_zero(streams["fps_cap"].value)) / (2 if is_half else 1)
        # Each second since its first frame: whether it missed the cap.
        self.missed: Mask = played(streams["fps"]).value < self.cap * (1 - MISS)
        self.ran_badly = self._missed_for(MISS)
        # A shell is light, and at worst stutters.
        self.is_heavy = self.weight_ms > _SHELL_MS or self._missed_for(0.5) or not self.missed.size
        self.span = f"{self.name} ({self.time_s[0]:.0f} to {self.time_s[-1]:.0f} s)"

    def _missed_for(self, share: float) -> bool:
        return bool(
            np.count_nonzero(self.missed) > max(_HANDOVER_SAMPLES, share * self.missed.size)
        )

    def beside(self, other: "_Logger") -> Mask:
        """Which of its lines were written while `other` was logging too."""
        later = other.time_s.searchsorted(self.time_s)
        padded = np.concatenate([[-np.inf], other.time_s, [np.inf]])
        is_between: Mask = padded[later + 1] - padded[later] <= _SILENT_S
        return is_between

    def stands_by(self, other: "_Logger") -> bool:
        """Whether it mostly logs beside `other`, which takes twice its GPU time or more."""
        if other is self or other.time_s[-1] < self.time_s[0] or self.time_s[-1] < other.time_s[0]:
            return False
        beside = self.beside(other)
        return 2 * int(np.count_nonzero(beside)) > beside.size and (
            2 * median(self.gpu_ms[beside]) <= median(other.gpu_ms[other.beside(self)])
        )

    def restarts(self, game: "_Logger") -> bool:
        """A shell that ran well must not water down a game that did not."""
        if not self.missed.size:  # it hung as it was launched again
            is_later = self.time_s[0] > game.time_s[-1]
            return is_later and self.cap == game.cap and self.time_s.size >= _BRIEF_SAMPLES
        if self.is_heavy:
            return self.cap == game.cap or self.ran_badly
        is_alike = self.cap == game.cap and abs(self.weight_ms / game.weight_ms - 1) <= _ALIKE
        return is_alike and (self.ran_badly or not game.ran_badly)


def _above_zero(value: Floats) -> Floats:
    return np.where(valid(value) > 0, value, np.nan)


def _headset_logs(groups: list[Group]) -> list[Group]:
    return [
        g for g in groups if {"fps", "fps_cap"} <= g.streams.keys() and "frame_ms" not in g.streams
    ]


def select_game(groups: list[Group], notes: list[Note]) -> list[Group]:
    """`groups` without a headset's other processes, and with the game's restarts as one."""
    logs = _headset_logs(groups)
    if logs[1:]:
        return _without_shell(groups, [_Logger(group) for group in logs], notes)
    if logs and not logs[0].holds(["fps"]):
        raise InputError(_NEVER_DREW)
    return groups if logs else _restarted_contexts(groups)


def beside_game(groups: list[Group]) -> set[str]:
    """The processes of a headset's log that are no launch of the game."""
    loggers = [_Logger(group) for group in _headset_logs(groups)]
    return {each.name for each in set(loggers) - set(_lives(loggers))} if loggers else set()


def _lives(loggers: list[_Logger]) -> list[_Logger]:
    """The game's launches, in turn."""
    rivals = sorted(loggers, key=lambda each: -each.work)[:_MOST_RIVALS]
    left = [each for each in loggers if not any(map(each.stands_by, rivals))] or loggers
    lives = [game := _likeliest(left)]
    for other in (each for each in left if each is not game and each.restarts(game)):
        at = bisect(lives, other.time_s[0], key=lambda life: life.time_s[0])
        in_turn = pairwise([*lives[max(at - 1, 0) : at], other, *lives[at : at + 1]])
        if all(one.time_s[-1] <= then.time_s[0] for one, then in in_turn):
            lives.insert(at, other)
    return lives


def _without_shell(groups: list[Group], loggers: list[_Logger], notes: list[Note]) -> list[Group]:
    lives = _lives(loggers)
    if not any(life.missed.size for life in lives):
        raise InputError(_NEVER_DREW)
    order = {life.name: at for at, life in enumerate(lives)}
    others = {each.name: each for each in loggers if each.name not in order}
    text = f"Judged process {listed([life.span for life in lives], ', then after a restart ')}"
    also = f" as the game. --process reads {listed(list(others))}" if others else ""
    notes.append(assumption("game", f"{text}{also}."))
    # The choice may be wrong, and must not hide a bad run.
    for other in [each for each in others.values() if each.ran_badly][:_MOST_RIVALS]:
        missed = f"missed {other.cap:g} FPS for {other.missed.mean():.0%} of its time"
        text = f"process {other.span} was not judged, and {missed}. If that is the game, give"
        notes.append(warning("other-process-missed", f"{text} --process {other.name}"))
    own = sorted((g for g in groups if g.process in order), key=lambda g: order[g.process or ""])
    return [
        *_joined(own),
        *(g for g in groups if g.process not in others and g.process not in order),
    ]


def _likeliest(loggers: list[_Logger]) -> _Logger:
    """By the first sign that tells some of them from the rest, and then by GPU work."""
    lasting = [each for each in loggers if each.time_s.size >= _BRIEF_SAMPLES]
    # One that never drew was frozen from the start, unless it only came and went.
    heavy = [
        e for e in loggers if e.is_heavy and (e.missed.size or e.time_s.size >= _BRIEF_SAMPLES)
    ]
    troubled = [each for each in loggers if each.ran_badly]
    # The shell starts with the headset, so it has the lowest number.
    left = sorted(heavy or troubled or lasting or loggers, key=lambda e: (len(e.name), e.name))
    if left[1:] and (not heavy or (left[0].cap != left[1].cap and not left[0].ran_badly)):
        del left[0]
    return max(left, key=lambda each: (each.work, each.time_s.size))


def _restarted_contexts(groups: list[Group]) -> list[Group]:
    """A profiler keeps a restarted app's name, and gives it a new context."""
    drawing: dict[str | None, list[Group]] = {}
    for group in groups:
        if group.context and "fps" in group.streams and not group.has_blocks:
            drawing.setdefault(group.process, []).append(group)
    for lives in (each for each in drawing.values() if each[1:]):
        lives.sort(key=lambda life: life.streams["fps"].time_s[0])
        spans = [np.concatenate([each.time_s for each in g.streams.values()]) for g in lives]
        if all(one.max() <= then.min() for one, then in pairwise(spans)):
            groups = [*_joined(lives), *(group for group in groups if group not in lives)]
    return groups


def _joined(lives: list[Group]) -> list[Group]:
    """One life after the other, under the name of the first.

    `restart` marks the first whole second of each, with the seconds since its start.
    """
    pieces: dict[str | None, dict[str, list[Stream]]] = {}
    for life in lives:
        streams = pieces.setdefault(life.scope, {})
        own = dict(life.streams)
        if "fps" in streams and "fps" in own:
            time_s, fps = played(own["fps"])
            first = int(fps.size > 1 and fps[0] < fps[1] / 2)  # it counts part of a second
            own["fps"] = Stream(time_s[first:], fps[first:])
            began_s = time_s[first : first + 1]
            own["restart"] = Stream(began_s, began_s - life.streams["fps"].time_s[0] + 1)
        for name, stream in own.items():
            if stream.value.size:
                streams.setdefault(name, []).append(stream)

    def whole(parts: list[Stream]) -> Stream:
        return Stream(*map(np.concatenate, zip(*parts, strict=True))) if parts[1:] else parts[0]

    return [
        Group(lives[0].process, lives[0].context, scope, {n: whole(s) for n, s in streams.items()})
        for scope, streams in pieces.items()
    ]


def named(groups: list[Group], process: str) -> list[Group]:
    """By its whole name or, for a layer of frames, by part of it."""
    asked = process.strip().casefold()
    whole = [g for g in groups if asked in (g.name.casefold(), (g.process or "").casefold())]
    return whole or [g for g in groups if "frame_ms" in g.streams and asked in g.name.casefold()]


def select_surface(groups: list[Group], asked: list[Group], notes: list[Note]) -> list[Group]:
    """Of a screen's layers, the first of the `asked`, with all that the system logged."""
    layer = next((group for group in asked if "frame_ms" in group.streams), None)
    if layer is None:
        return groups
    others = [g for g in groups if "frame_ms" in g.streams and g.process != layer.process]
    kept = [group for group in groups if group not in others]
    has_work = layer.holds(WORK) or layer.has_blocks
    for system in [g for g in kept if g.scope == SYSTEM and g is not layer and not has_work]:
        layer.scope = SYSTEM if system.holds(WORK) else layer.scope
        layer.streams = system.streams | layer.streams
        kept.remove(system)
    if others:
        text = f"Judged the frames of {layer.name}. --process reads, by part of its name,"
        notes.append(assumption("layer", f"{text} {listed([g.name for g in others])}."))
    return kept


def select_processes(groups: list[Group], asked: list[Group]) -> list[Group]:
    """Those of the `asked` that make runs, the main one first, each with what it may borrow."""
    leading = [group for group in groups if not group.streams.keys().isdisjoint((*WORK, "fps"))]
    ranked = sorted(leading, key=_rank, reverse=True) if leading[1:] else leading
    ranked += [group for group in groups if group not in leading]
    wanted = [group for group in ranked if group in asked]
    for evidence in _EVIDENCE:
        if chosen := [group for group in wanted if group.holds(evidence)]:
            return [
                _with_borrowed(group, ranked)
                for group in chosen
                if not any(_takes_over(other, group, ranked) for other in chosen)
            ]
    return []


def _rank(group: Group) -> tuple[bool, bool, bool, float]:
    """An app before the system, then the longest and heaviest. Slow frames do not lower it."""
    lead = next(group.streams[each] for each in (*WORK, "fps") if each in group.streams)
    weight = median(lead.value) if "clocks" in group.streams or group.has_blocks else 1.0
    if "clocks" in group.streams and "fps" in group.streams:
        weight /= max(1.0, median(group.streams["fps"].value))
    is_app = group.scope != SYSTEM, not is_system(group.process)
    return (*is_app, "fps" in group.streams, lead.value.size * max(0.0, weight))


def _takes_over(group: Group, other: Group, ranked: list[Group]) -> bool:
    """Whether `other`, a process's readings that name no context, are the main context's.

    They are not where both count the same work: then `other` is the total of all contexts.
    """
    owner = (other.process, other.scope)
    if other.context is not None or group.context is None or (group.process, group.scope) != owner:
        return False
    contexts = [each for each in ranked if each.context and (each.process, each.scope) == owner]
    main = next((each for each in contexts if contexts[1:] and each.holds(WORK)), contexts[0])
    return group is main and (group.streams.keys() & other.streams.keys()).isdisjoint(WORK)


def _with_borrowed(group: Group, ranked: list[Group]) -> Group:
    streams = dict(group.streams)
    for other in sorted(ranked, key=lambda other: other.process != group.process):
        is_own = other.process == group.process and other.scope == group.scope
        saw_its_frames = is_own or SYSTEM in (group.scope, other.scope)
        lent = OF_DEVICE + OF_FRAMES if saw_its_frames else OF_DEVICE
        takes_all = _takes_over(group, other, ranked)
        streams = {n: s for n, s in other.streams.items() if takes_all or n in lent} | streams
        if other.scope == SYSTEM != group.scope and "gpu_utilization" in other.streams:
            streams.setdefault("system_utilization", other.streams["gpu_utilization"])
    return Group(group.process, group.context, group.scope, streams)
