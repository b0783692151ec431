"""Single frames, from SurfaceFlinger's list of each layer's last 127."""

import math
import re

import numpy as np

from framecast.parsers.android import latency
from framecast.record.collector import Collector, Session
from framecast.record.phone import layers_on

_NS_PER_S = 1e9
# A new surface may appear while an old one still draws.
_LIST_PERIOD_S = 2.0
# These only group or back other layers, and never get a frame.
_CONTAINER = re.compile(r"ActivityRecord|AppWindowToken|Background for |Bounds for |Splash Screen")


def layers_of(names: list[str], package: str) -> list[str]:
    """The layers that the app may draw to."""
    own = re.compile(rf"(?<![\w.]){re.escape(package)}(?![\w.])")
    return [n for n in dict.fromkeys(names) if own.search(n) and not _CONTAINER.search(n)]


class SurfaceFlinger(Collector):
    source = "surfaceflinger"
    # 127 frames last 0.77 s at 165 Hz.
    period_s = 0.3

    def __init__(self, session: Session):
        super().__init__(session)
        # The layers that have shown a frame, with the time of their newest.
        self._newest_ns: dict[str, int] = {}
        self._listed_s = -math.inf

    def poll(self) -> None:
        known = list(self._newest_ns)
        rates = [self._read(layer) for layer in known]
        if not any(rates) or self.session.time_s - self._listed_s > _LIST_PERIOD_S:
            self._listed_s = self.session.time_s
            layers = layers_of(layers_on(self.adb), self.session.manifest.package)
            rates += [self._read(layer) for layer in layers if layer not in known]
        if rates:
            self.session.fps = max(rates)

    def _read(self, layer: str) -> float:
        """Keeps a layer's frames, and gives their rate if any is new."""
        text = self.adb.run("dumpsys", "SurfaceFlinger", "--latency", layer).text
        polls = latency.polls_in([text])
        before_ns = self._newest_ns.pop(layer, None)
        if not polls or not len(presents_ns := polls[0].presents_ns):
            return 0
        self.keep(text, layer)
        self._newest_ns[layer] = newest_ns = int(presents_ns[-1])
        if newest_ns == before_ns:
            return 0
        return float(np.count_nonzero(presents_ns > newest_ns - _NS_PER_S))
