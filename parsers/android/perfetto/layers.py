"""When each layer's frames reached the screen, from the frame timeline and from present fences."""

from collections import defaultdict
from collections.abc import Callable, Iterator

import numpy as np

from framecast.models.packages import package_in
from framecast.models.runs import Floats
from framecast.parsers.android.perfetto.clocks import Batch
from framecast.parsers.android.perfetto.rows import Ints, groups
from framecast.parsers.android.perfetto.windows import Losses, Span
from framecast.parsers.android.surfaces import AWAY_NS, DISPLAY, FREEZE_NS, SURFACE_VIEW, Layer

_DROPPED, _PRESENT_FENCE = 4, 8
# Where most of the display's frames hold no layer of the timeline, a SurfaceView draws them.
_FEW_FRAMES = 100


class Layers:
    def __init__(self) -> None:
        self._tokens: dict[str, list[Ints]] = defaultdict(list)
        self._fences_ns: dict[str, list[Floats]] = defaultdict(list)
        self._pids: dict[str, set[int]] = defaultdict(set)
        none = np.empty(0, np.int64)
        # Display frames' tokens and cookies, and the cookies and times of all ends.
        self._displayed = [(none, none)]
        self._ends = [(none, np.empty(0))]
        self._losses = Losses()

    def add(self, batch: Batch) -> None:
        timeline = batch.packets.child("frame_timeline_event")
        displayed, ends = timeline.child("actual_display_frame_start"), timeline.child("frame_end")
        self._displayed.append((displayed.get("token"), displayed.get("cookie")))
        self._ends.append((ends.get("cookie"), batch.time_ns[ends.packet]))
        frames = timeline.child("actual_surface_frame_start")
        # A frame with no buffer only moves or fades a layer.
        shown = (frames.get("present_type") != _DROPPED) & (frames.get("is_buffer", 1) != 0)
        layer, names = frames.texts("layer_name")
        tokens = frames.get("display_frame_token")[shown]
        for (place, pid), rows in groups(layer[shown], frames.get("pid")[shown]):
            name = names[place].removeprefix("TX - ")
            self._tokens[name].append(tokens[rows])
            self._pids[name].add(pid)
        buffers = batch.packets.child("graphics_frame_event").child("buffer_event")
        shown = buffers.get("type") == _PRESENT_FENCE
        layer, names = buffers.texts("layer_name")
        time_ns = (batch.time_ns[buffers.packet] + buffers.get("duration_ns"))[shown]
        for (place,), rows in groups(layer[shown]):
            self._fences_ns[names[place]].append(time_ns[rows])
        self._losses.of_packets(batch, np.union1d(timeline.packet, buffers.packet))

    def presents_ns(self) -> dict[str, Floats]:
        """A frame of the timeline reaches the screen at the end of its display frame."""
        tokens, cookies = map(np.concatenate, zip(*self._displayed, strict=True))
        ended, ends_ns = map(np.concatenate, zip(*self._ends, strict=True))
        displayed_ns = _lookup(tokens, _lookup(ended, ends_ns)(cookies))
        own = {name: np.concatenate(parts) for name, parts in self._tokens.items()}
        found = {name: _known(displayed_ns(each)) for name, each in own.items()}
        for name, fences in self._fences_ns.items():
            found[name] = max(found.get(name, np.empty(0)), _known(np.concatenate(fences)), key=len)
        unlisted = np.count_nonzero(~np.isin(tokens, np.concatenate([tokens[:0], *own.values()])))
        if not self._fences_ns and unlisted > max(tokens.size / 2, _FEW_FRAMES):
            found[DISPLAY] = _known(displayed_ns(tokens))
        return found

    def surfaces(self, presents: dict[str, Floats], span: Span, end_ns: float) -> Iterator[Layer]:
        """`end_ns` is when the tracing stopped, or NaN where the trace lacks its end."""
        inside = {n: ns[span.holds(ns)] for n, ns in presents.items() if span.holds(ns).any()}
        lasts = sorted((own[-1], app) for name, own in inside.items() if (app := package_in(name)))
        latest_ns = {app: last_ns for last_ns, app in lasts}
        for name, time_ns in inside.items():
            # The waits for the first frame and for each other one, and the silence after the last.
            edges_ns = np.concatenate([[time_ns[0] - AWAY_NS], time_ns, [end_ns]])
            is_seen, waits_ns = ~self._losses.between(edges_ns), np.diff(edges_ns)
            waits_ns[0] = 0
            # A game draws all the time until it is left, but a window only when it changes.
            later = {app for app, last_ns in latest_ns.items() if last_ns > time_ns[-1] + FREEZE_NS}
            is_due = SURFACE_VIEW in name and later <= {package_in(name)}
            yield Layer(
                name,
                time_ns - span.first_ns,
                (waits_ns * is_seen)[:-1],
                is_seen[0],
                waits_ns[-1] * is_due if is_seen[-1] else np.nan,
                frozenset(self._pids[name]),
            )


def _lookup(keys: Ints, values: Floats) -> Callable[[Ints], Floats]:
    """It gives NaN for any other key."""
    keys, firsts = np.unique(keys, return_index=True)
    padded, values = np.append(keys, 0), np.append(values[firsts], np.nan)
    return lambda asked: np.where(
        padded[at := keys.searchsorted(asked)] == asked, values[at], np.nan
    )


def _known(time_ns: Floats) -> Floats:
    return np.unique(time_ns[np.isfinite(time_ns)])
