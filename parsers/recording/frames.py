"""The app's frames on the recording's clock: from the polls, and from the trace where they fail."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from framecast.models.notes import Note
from framecast.parsers.android import latency
from framecast.parsers.android.surfaces import AWAY_NS, Layer, doubts, ranked
from framecast.parsers.recording.manifest import Output
from framecast.parsers.samples import Stream


class Polls:
    def __init__(self, outputs: list[Output]):
        # Each layer's dumps, and when they arrived.
        self._layers: dict[str, list[tuple[int, latency.Dump]]] = defaultdict(list)
        for dump in latency.dumps_in([output.text for output in outputs]):
            output = outputs[dump.text]
            self._layers[output.about].append((round(output.time_s * 1e9), dump))
        self.origin_ns = self._origin_ns()

    def _origin_ns(self) -> int | None:
        """The phone's CLOCK_MONOTONIC at the start of the recording, if a dump has a frame.

        No frame is seen before it is shown, so the one seen soonest ties the two clocks best. But a
        computer's clock stands still while it sleeps, and no frame that came during the recording
        may be taken for an earlier one.
        """
        ties, firsts = list[int](), list[int]()
        for polls in self._layers.values():
            if shown := [(at_ns, dump) for at_ns, dump in polls if dump.presents_ns.size]:
                ties += [dump.last_ns - at_ns for at_ns, dump in shown]
                presents_ns = latency.merged(dump for _, dump in shown)
                firsts += presents_ns[presents_ns > shown[0][1].last_ns][:1].tolist()
        return min([max(ties), *firsts]) if ties else None

    def streams(self, package: str, traced: Iterable[Layer], notes: list[Note]) -> list[Stream]:
        """The game's frames go by its package, and those of its other layers by their names."""
        surfaces = {name: self._layer(name) for name in self._layers}
        for each in (each for each in traced if each.owner == package):
            # A hash in front is in some of SurfaceFlinger's reports only.
            name = next((name for name in surfaces if name.endswith(each.name)), each.name)
            surfaces[name] = surfaces[name].filled(each) if name in surfaces else each
        if not (layers := ranked(surfaces.values())):
            return []
        dumps = (dump for polls in self._layers.values() for _, dump in polls)
        return [
            layers[0].frames(package),
            *(each.frames(each.name) for each in layers[1:]),
            latency.refresh_rates(dumps, self.origin_ns or 0),
            *doubts(layers[0], surfaces.values(), notes),
        ]

    def _layer(self, name: str) -> Layer:
        """A layer stands still from the first poll with its newest frame until the last.

        On Android 16 its dumps then run empty, as other layers' frames push its own out.
        """
        shown, newest_ns, since_ns, until_ns, is_empty = [], 0, 0, 0, False
        for at_ns, dump in self._layers[name]:
            if dump.presents_ns.size:
                is_back = newest_ns > 0 and at_ns - until_ns > AWAY_NS
                shown.append(dump._replace(is_whole=(dump.is_whole or is_empty) and not is_back))
                since_ns = at_ns if dump.last_ns > newest_ns else since_ns
                newest_ns, until_ns, is_empty = max(dump.last_ns, newest_ns), at_ns, False
            elif until_ns > since_ns:
                until_ns, is_empty = at_ns, True
        layer = latency.layer_of(name, shown, self.origin_ns or 0)
        return replace(layer, still_ns=until_ns - since_ns or np.nan)
