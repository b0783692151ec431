"""Polls each of the app's layers from a loop of its own, which the search for others leaves be."""

import re
from contextlib import suppress

from framecast.parsers.android import latency
from framecast.record.adb import NoAnswerError, command
from framecast.record.phone import layers_on
from framecast.record.session import Session

# A new surface may appear while an old one still draws. Once one has gone, the search is brisk.
_SEARCH_S, _BRISK_S = 2.0, 0.1
# A dump holds the layer's last 127 frames, or on Android 16 those among the display's last 64.
_LONG_ROWS, _SHORT_ROWS = 127, 64
# Each frame is in this many dumps, so one may be late. A slow screen may speed up at any time.
_POLLS_PER_DUMP, _LEAST_HZ = 3, 120
# These only group or back other layers, and never get a frame.
_CONTAINER = re.compile(r"ActivityRecord|AppWindowToken|Background for |Bounds for |Splash Screen")


class Frames:
    def __init__(self, session: Session, source: str):
        self._session, self._source = session, source
        self._watched, self._brisk_until_s = set[str](), 0.0

    def start(self) -> str | None:
        self._search()
        self._session.spawn(self._keep_searching)
        return None if self._watched else "SurfaceFlinger shows none of the app's so far"

    def _keep_searching(self) -> None:
        session, due_s = self._session, 0.0
        session.begun.wait()
        while session.goes_on(_BRISK_S):
            if not self._brisk_until_s <= session.time_s < due_s:
                with suppress(NoAnswerError):
                    self._search()
                due_s = session.time_s + _SEARCH_S

    def _search(self) -> None:
        session = self._session
        own = re.compile(rf"(?<![\w.]){re.escape(session.manifest.package)}(?![\w.])")
        names = {n for n in layers_on(session.adb) if own.search(n) and not _CONTAINER.search(n)}
        for layer in sorted(names - self._watched, key=lambda name: "(BLAST)" not in name):
            script = command("dumpsys", "SurfaceFlinger", "--latency", layer)
            text = session.adb.shell(script).text
            self._keep(text, layer)
            for dump in (each for each in latency.dumps_in([text])[:1] if each.presents_ns.size):
                rows = _LONG_ROWS if text.count("\n") > _LONG_ROWS else _SHORT_ROWS
                hz = max(1e9 / (dump.period_ns or 1e9), _LEAST_HZ)
                self._watched.add(layer)
                session.spawn(self._watch, layer, script, rows / hz / _POLLS_PER_DUMP)

    def _watch(self, layer: str, script: str, period_s: float) -> None:
        """It starts before the recording does, or a slow start would lose the first frames."""
        session, before = self._session, ""
        for text in session.polls(script, period_s):
            if not self._keep(text, layer):
                break
            session.dumps[layer], before = text * (text != before), text
        self._watched.remove(layer)
        if not session.goes_on():  # the frames since the last poll
            self._keep(session.adb.shell(script).text, layer)
        session.dumps.pop(layer, None)
        self._brisk_until_s = session.time_s + _SEARCH_S

    def _keep(self, text: str, layer: str) -> bool:
        """Whether the layer exists. Its dump then ends in an empty line, even with no rows."""
        if (exists := text.count("\n") > 1) and self._session.begun.is_set():
            self._session.keep(self._source, text, layer)
        return exists
