"""The app's frames on the recording's clock, from the polls of each of its layers."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from framecast.models.notes import Note
from framecast.parsers.android import latency
from framecast.parsers.recording.manifest import Output
from framecast.parsers.samples import Stream, mark

_NS_PER_S = 1e9
# A wait that began before the recording is a freeze, and not an ordinary frame, from this length.
_FREEZE_NS = 500_000_000
# Without a surface for this long, the app was out of sight. Less is a rebuild, and one long frame.
_AWAY_S = 2.0
# A surface may draw on for a moment after the one that replaces it has begun.
_HANDOVER_NS = 500_000_000


@dataclass(frozen=True)
class _Seen:
    time_s: float
    poll: latency.Poll

    @property
    def oldest_ns(self) -> int:
        return int(self.poll.presents_ns[0])

    @property
    def newest_ns(self) -> int:
        return int(self.poll.presents_ns[-1])


@dataclass
class _Layer:
    name: str
    seen: list[_Seen] = field(default_factory=list)

    @cached_property
    def presents_ns(self) -> NDArray[np.int64]:
        return latency.merged(each.poll for each in self.seen)

    def rank(self, start_ns: int) -> tuple[bool, bool, int]:
        """A game draws to a SurfaceView, whatever a menu or an advert above it does."""
        new = int(np.count_nonzero(self.presents_ns > start_ns))
        return new > 0, latency.SURFACE_VIEW in self.name, new

    def is_apart_from(self, other: "_Layer") -> bool:
        first, second = sorted((self, other), key=lambda layer: layer.seen[0].oldest_ns)
        handed_over_ns = min(second.seen[0].oldest_ns + _HANDOVER_NS, second.seen[-1].newest_ns)
        return first.seen[-1].newest_ns < handed_over_ns


def frames_of(outputs: list[Output], package: str, notes: list[Note]) -> list[Stream]:
    """The surfaces that the app drew to in turn go by its package, and other layers by name."""
    layers: dict[str, _Layer] = {}
    for poll in latency.polls_in([output.text for output in outputs]):
        if len(poll.presents_ns):
            output = outputs[poll.text]
            layer = layers.setdefault(output.about, _Layer(output.about))
            layer.seen.append(_Seen(output.time_s, poll))
    if not layers:
        return []
    origin_ns = _origin_ns(list(layers.values()))
    first_s = min(layer.seen[0].time_s for layer in layers.values())
    first_poll_ns = origin_ns + round(first_s * _NS_PER_S)
    ranks = {name: layer.rank(first_poll_ns) for name, layer in layers.items()}
    best, *rest = sorted(layers.values(), key=lambda layer: ranks[layer.name], reverse=True)
    in_turn, others = [best], list[_Layer]()
    for layer in (layer for layer in rest if ranks[layer.name][0]):
        is_alike = ranks[layer.name][1] == ranks[best.name][1]
        (in_turn if is_alike and all(map(layer.is_apart_from, in_turn)) else others).append(layer)
    in_turn.sort(key=lambda layer: layer.seen[0].oldest_ns)
    main = [each for layer in in_turn for each in layer.seen]
    streams = list(_streams(main, package, origin_ns, notes))
    views = [name for name in layers if latency.SURFACE_VIEW in name]
    if views and best.name not in views:
        notes += map(latency.passed_over, views)
        streams.append(mark("ended_early", main[-1].time_s))
    for layer in others:
        own = _streams(layer.seen, layer.name, origin_ns, [])
        streams += [stream for stream in own if stream.metric == "frame_ms"]
    return streams


def _origin_ns(layers: list[_Layer]) -> int:
    """The phone's time at the start of the recording.

    No frame is seen before it is shown, so the one seen soonest ties the two clocks best. But a
    computer's clock stands still while it sleeps, and no frame that came during the recording may
    be taken for an earlier one.
    """
    every = (each for layer in layers for each in layer.seen)
    tied_ns = max(each.newest_ns - round(each.time_s * _NS_PER_S) for each in every)
    new = (layer.presents_ns[layer.presents_ns > layer.seen[0].newest_ns] for layer in layers)
    return int(np.concatenate(list(new)).min(initial=tied_ns))


def _streams(seen: list[_Seen], name: str, origin_ns: int, notes: list[Note]) -> Iterator[Stream]:
    for spell in _spells(seen):
        last = spell[-1]
        still_s = last.time_s - next(s.time_s for s in spell if s.newest_ns == last.newest_ns)
        end_ns = last.newest_ns + round(still_s * _NS_PER_S)
        polls = [each.poll for each in spell]
        presents_ns = np.concatenate([poll.presents_ns for poll in polls])
        next_ns = presents_ns[presents_ns >= origin_ns].min(initial=end_ns)
        if spell[0].oldest_ns < origin_ns < next_ns - _FREEZE_NS:
            polls.append(latency.Poll(None, np.array([origin_ns]), is_full=False))
        streams, said = latency.streams_of(polls, layer=name, origin_ns=origin_ns, end_ns=end_ns)
        notes += said
        yield from streams


def _spells(seen: list[_Seen]) -> Iterator[list[_Seen]]:
    """The stretches in which the app had a surface."""
    spell = seen[:1]
    for each in seen[1:]:
        before = spell[-1]
        if each.time_s - before.time_s > _AWAY_S and each.oldest_ns > before.newest_ns:
            yield spell
            spell = []
        spell.append(each)
    yield spell
