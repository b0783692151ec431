"""When each layer's frames reached the screen, from the frame timeline and from present fences."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from framecast.models.notes import Note, note, warning
from framecast.models.packages import package_in
from framecast.models.runs import Floats
from framecast.models.schemas import APP
from framecast.parsers.android.latency import SURFACE_VIEW, frozen_at_end, passed_over
from framecast.parsers.android.perfetto.clocks import SECOND_NS, Batch, Span
from framecast.parsers.android.perfetto.rows import Ints, groups
from framecast.parsers.samples import Stream, mark

_DROPPED, _PRESENT_FENCE = 4, 8
# What changes when a surface is rebuilt, and the timeline's prefix.
_DECORATION = re.compile(r"^(?:TX - )?(?:[0-9a-f]{6,8} )?|#\d+(?=\(BLAST\)|$)")
_SYSTEM = re.compile(
    r"systemui|launcher\w*/|\.home/|wallpaper|inputmethod"
    r"|^(?:Splash Screen|Surface\(|Snapshot|StatusBar|NavigationBar|Notification|Taskbar)",
    re.IGNORECASE,
)
# Where most of the display's frames hold no layer of the timeline, a SurfaceView draws them.
_DISPLAY, _FEW_FRAMES = "the whole display", 100
# A trace stops a little after its last frame.
_FREEZE_S = 1.0
_NAMED = 3


@dataclass
class Layer:
    name: str
    presents_ns: Floats
    pids: set[int] = field(default_factory=set)

    @property
    def is_app(self) -> bool:
        """An app's layers are named after its activity, as in `com.example/.Main`."""
        return ("/" in self.name or SURFACE_VIEW in self.name) and not _SYSTEM.search(self.name)


class Layers:
    def __init__(self) -> None:
        self._tokens: dict[str, list[Ints]] = defaultdict(list)
        self._fences_ns: dict[str, list[Floats]] = defaultdict(list)
        self._pids: dict[str, set[int]] = defaultdict(set)
        none = np.empty(0, np.int64)
        # Display frames' tokens and cookies, and the cookies and times of all ends.
        self._displayed = [(none, none)]
        self._ends = [(none, np.empty(0))]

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
            self._tokens[names[place]].append(tokens[rows])
            self._pids[names[place]].add(pid)
        buffers = batch.packets.child("graphics_frame_event").child("buffer_event")
        shown = buffers.get("type") == _PRESENT_FENCE
        layer, names = buffers.texts("layer_name")
        time_ns = (batch.time_ns[buffers.packet] + buffers.get("duration_ns"))[shown]
        for (place,), rows in groups(layer[shown]):
            self._fences_ns[names[place]].append(time_ns[rows])

    def surfaces(self) -> list[Layer]:
        """A frame of the timeline reaches the screen at the end of its display frame."""
        tokens, cookies = map(np.concatenate, zip(*self._displayed, strict=True))
        ended, ends_ns = map(np.concatenate, zip(*self._ends, strict=True))
        displayed_ns = _Index(tokens, _Index(ended, ends_ns).at(cookies))
        found = {
            name.removeprefix("TX - "): Layer(
                name, _known(displayed_ns.at(np.concatenate(parts))), self._pids[name]
            )
            for name, parts in self._tokens.items()
        }
        for name, fences in self._fences_ns.items():
            layer = found.setdefault(name, Layer(name, np.empty(0)))
            layer.presents_ns = max(layer.presents_ns, _known(np.concatenate(fences)), key=len)
        listed = np.concatenate([tokens[:0], *(x for each in self._tokens.values() for x in each)])
        unlisted = np.count_nonzero(~np.isin(tokens, listed))
        if not self._fences_ns and unlisted > max(tokens.size / 2, _FEW_FRAMES):
            found[_DISPLAY] = Layer(_DISPLAY, _known(displayed_ns.at(tokens)))
        return list(found.values())


class _Index:
    def __init__(self, keys: Ints, values: Floats):
        order = keys.argsort(kind="stable")
        self._keys, self._values = np.append(keys[order], 0), np.append(values[order], np.nan)

    def at(self, keys: Ints) -> Floats:
        places = self._keys[:-1].searchsorted(keys)
        return np.where(self._keys[places] == keys, self._values[places], np.nan)


def _known(time_ns: Floats) -> Floats:
    return np.unique(time_ns[np.isfinite(time_ns)])


def ranked(surfaces: list[Layer], span: Span, app: str | None) -> list[Layer]:
    """The layers that have a frame time, the app's first. A rebuilt surface is one layer."""
    inside = (
        Layer(each.name, each.presents_ns[span.holds(each.presents_ns)], each.pids)
        for each in surfaces
    )
    layers: dict[str, Layer] = {}
    for each in sorted((s for s in inside if s.presents_ns.size), key=lambda s: s.presents_ns[0]):
        name = _DECORATION.sub("", each.name) or "unnamed"
        # Two surfaces of one name that draw side by side keep their numbers.
        if name in layers and (each.presents_ns < layers[name].presents_ns[-1]).mean() > 0.5:
            name = each.name.removeprefix("TX - ")
        layer = layers.setdefault(name, Layer(name, np.empty(0)))
        # While the old surface still draws, the new one's frames would count the time twice.
        is_later = each.presents_ns > layer.presents_ns.max(initial=-np.inf)
        layer.presents_ns = np.append(layer.presents_ns, each.presents_ns[is_later])
        layer.pids |= each.pids

    def rank(layer: Layer) -> tuple[bool, bool, bool, bool, int, int]:
        # Seconds come before frames, or a fast menu would hide a slow game. Games draw to a
        # SurfaceView, and their activity's own layer only holds what lies over it.
        seconds = np.unique((layer.presents_ns - layer.presents_ns[0]) // SECOND_NS).size
        weight = 2 if SURFACE_VIEW in layer.name else 1
        is_own = not _SYSTEM.search(layer.name)
        is_asked = app is not None and app in layer.name
        return (
            layer.name == _DISPLAY,
            is_asked,
            is_own,
            layer.is_app,
            seconds * weight,
            layer.presents_ns.size,
        )

    return sorted((x for x in layers.values() if x.presents_ns.size > 1), key=rank, reverse=True)


def streams(layers: list[Layer], span: Span, end_ns: float, notes: list[Note]) -> list[Stream]:
    """The frame times. `end_ns` is when the tracing stopped."""
    if not layers:
        return []
    main, *others = layers
    presents = [layer.presents_ns for layer in layers]
    if (silent_s := (end_ns - main.presents_ns[-1]) / SECOND_NS) > _FREEZE_S:
        # A game draws all the time, but other apps only when something changes.
        later_ns = main.presents_ns[-1] + _FREEZE_S * SECOND_NS
        later = {package_in(each.name) for each in others if each.presents_ns[-1] > later_ns}
        is_left = bool(later - {None, package_in(main.name)})
        if SURFACE_VIEW in main.name and not is_left:
            presents[0] = np.append(presents[0], end_ns)
            notes.append(frozen_at_end(silent_s))
    end_s = float(span.seconds(np.array([end_ns]))[0])
    marks = [mark("recorded_s", end_s, (end_ns - span.first_ns) / SECOND_NS)]
    # A frozen game can hide behind its window's smooth frames.
    for view in (each.name for each in others if SURFACE_VIEW in each.name):
        if SURFACE_VIEW not in main.name and package_in(view) == package_in(main.name):
            notes.append(passed_over(view))
            marks[1:] = [mark("ended_early", end_s)]
    if main.name == _DISPLAY or (not main.is_app and _SYSTEM.search(main.name)):
        said = f"it seems to lack the app's frames, so those of {main.name} are taken"
        notes.append(warning("no-app-layer", f"{said}. Record android.surfaceflinger.frame too"))
    if others:
        names = ", ".join(each.name for each in others[:_NAMED])
        more = f" and {len(others) - _NAMED} more" if len(others) > _NAMED else ""
        said = f"{main.name} is taken for the app's layer. --process picks another"
        notes.append(note("chosen-layer", f"{said}: {names}{more}."))
    return [
        Stream(layer.name, APP, "frame_ms", span.seconds(time_ns[1:]), np.diff(time_ns) / 1e6)
        for layer, time_ns in zip(layers, presents, strict=True)
    ] + marks
