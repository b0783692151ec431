"""The frames of SurfaceFlinger's layers, and which layer is the game's, whoever reported them."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from framecast.models.measure.windows import Spans
from framecast.models.notes import Note, assumption, warning
from framecast.models.packages import is_system, package_in
from framecast.models.runs import Floats
from framecast.models.schemas import APP
from framecast.parsers.samples import Stream, mark

# The kind of layer that most games draw to.
SURFACE_VIEW = "SurfaceView"
# Stands for the app in a trace that lacks its layer.
DISPLAY = "the whole display"
SECOND_NS = 1e9
# Watching stops a little after the last frame. A longer silence is a freeze.
FREEZE_NS = SECOND_NS
# Without a surface for this long, the app was out of sight. Less is a rebuild, and one long frame.
AWAY_NS = 2 * SECOND_NS
# A surface may draw on beside the one that replaces it, and a frame may begin before time 0.
_MOMENT_NS = SECOND_NS / 2
# Two reports of one frame differ by the rounding between clocks.
_SAME_NS = 1e6
# What changes when a surface is rebuilt.
_DECORATION = re.compile(r"^[0-9a-f]{6,8} |#\d+(?=\(BLAST\)|$)")


@dataclass(frozen=True, eq=False)
class Layer:
    """`frame_ns` is the wait for each present: 0 where frames before it may have been lost."""

    name: str
    # From the run's time 0.
    presents_ns: Floats
    frame_ns: Floats
    # Whether its very first frame is among these.
    is_whole: bool = False
    # How long it was seen to show nothing after the last. NaN where it may have drawn on.
    still_ns: float = np.nan
    pids: frozenset[int] = frozenset()

    @property
    def plain_name(self) -> str:
        return _DECORATION.sub("", self.name) or "unnamed"

    @property
    def owner(self) -> str:
        return package_in(self.name) or self.plain_name

    @property
    def is_view(self) -> bool:
        return SURFACE_VIEW in self.name

    @property
    def is_app(self) -> bool:
        """An app's layers are named after its activity, as in `com.example/.Main`."""
        return bool(package_in(self.name) or self.is_view) and not is_system(self.name)

    def filled(self, traced: "Layer") -> "Layer":
        """With the trace's frames where these have none. Only a poll tells a long silence from
        time without a surface."""
        if not self.presents_ns.size:
            return traced
        known = Spans(self.presents_ns - self.frame_ns, self.presents_ns)
        twice_ns = known.covered_s(traced.presents_ns - traced.frame_ns, traced.presents_ns)
        is_new = (twice_ns < _SAME_NS) & (traced.frame_ns < AWAY_NS)
        presents_ns = np.append(self.presents_ns, traced.presents_ns[is_new])
        order = presents_ns.argsort(kind="stable")
        later_ns = presents_ns.max() - self.presents_ns[-1]
        return Layer(
            self.name,
            presents_ns[order],
            np.append(self.frame_ns, traced.frame_ns[is_new])[order],
            self.is_whole or traced.is_whole,
            np.fmax(self.still_ns - later_ns, 0 * traced.still_ns),
        )

    def then(self, new: "Layer") -> "Layer":
        """With the surface that took its place. Time in which both drew counts once."""
        is_later = new.presents_ns > self.presents_ns[-1]
        presents_ns, frame_ns = new.presents_ns[is_later], new.frame_ns[is_later]
        wait_ns = presents_ns[0] - self.presents_ns[-1]
        is_seen = not is_later[0] or (new.is_whole and wait_ns <= self.still_ns + AWAY_NS)
        return replace(
            new if presents_ns.size > self.presents_ns.size else self,
            presents_ns=np.append(self.presents_ns, presents_ns),
            frame_ns=np.concatenate([self.frame_ns, [wait_ns * is_seen], frame_ns[1:]]),
            still_ns=new.still_ns,
            pids=self.pids | new.pids,
        )

    def frames(self, process: str | None) -> Stream:
        """A freeze at either end is one long frame."""
        ends_ns, frame_ns = self.presents_ns, self.frame_ns
        if self.still_ns > FREEZE_NS:
            ends_ns = np.append(ends_ns, ends_ns[-1] + self.still_ns)
            frame_ns = np.append(frame_ns, self.still_ns)
        kept = (frame_ns > 0) & (ends_ns >= np.minimum(frame_ns, _MOMENT_NS))
        frame_ms = np.minimum(frame_ns, ends_ns)[kept] / 1e6
        return Stream(process, APP, "frame_ms", ends_ns[kept] / SECOND_NS, frame_ms)


def ranked(surfaces: Iterable[Layer]) -> list[Layer]:
    """The layers that have a frame, the game's first. Surfaces that drew in turn are one layer."""
    kinds: dict[tuple[str, bool], list[Layer]] = defaultdict(list)
    for new in sorted((s for s in surfaces if s.presents_ns.size), key=lambda s: s.presents_ns[0]):
        alike = kinds[new.owner, new.is_view]
        handover_ns = min(new.presents_ns[0] + _MOMENT_NS, new.presents_ns[-1])
        if ended := [each for each in alike if each.presents_ns[-1] < handover_ns]:
            old = max(ended, key=lambda each: each.presents_ns[-1])
            alike[alike.index(old)] = old.then(new)
        else:
            alike.append(new)
    # Seconds come before frames, or a fast menu would hide a slow game.
    seconds = {
        layer: np.unique(np.ceil(layer.presents_ns[layer.presents_ns > 0] / SECOND_NS)).size
        for alike in kinds.values()
        for layer in alike
        if layer.frames(None).value.size
    }
    of_owner: dict[str, int] = defaultdict(int)
    for layer, count in seconds.items():
        of_owner[layer.owner] = max(of_owner[layer.owner], count * (1 + layer.is_view))

    def rank(layer: Layer) -> tuple[int, ...]:
        # A game draws to a SurfaceView, and its window only holds what lies over that.
        app = layer.name == DISPLAY, layer.is_app, of_owner[layer.owner]
        return *app, seconds[layer] > 0, layer.is_view, seconds[layer], layer.presents_ns.size

    return sorted(seconds, key=rank, reverse=True)


def doubts(game: Layer, surfaces: Iterable[Layer], notes: list[Note]) -> list[Stream]:
    """A frozen game can hide behind its window's smooth frames, so that run is marked."""
    if game.still_ns > FREEZE_NS:
        notes.append(frozen_at_end(game.still_ns / SECOND_NS))
    views = [each.name for each in surfaces if each.is_view and each.owner == game.owner]
    if game.is_view or not views:
        return []
    said = f"the frames are those of the app's window, since {views[-1]} drew nothing"
    notes.append(warning("passed-over", f"{said}. If that is the game and not a video, it froze"))
    return [mark("ended_early", game.presents_ns[-1] / SECOND_NS)]


def frozen_at_end(seconds: float) -> Note:
    return assumption(
        "frozen-at-end",
        f"No frame came in the last {seconds:.1f} s, which count as one long frame. "
        "If the app was closed, cut them off with --end.",
    )
