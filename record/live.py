"""How a recording is going, in one line."""

import re
from contextlib import suppress
from functools import partial

from framecast.api.captures import as_streams, measure_all, selections_in
from framecast.api.load import setting_of
from framecast.models.verdict import judge
from framecast.parsers.android.latency import dumps_in
from framecast.parsers.io.source import Source
from framecast.parsers.recording import polled
from framecast.parsers.recording.reader import read
from framecast.record.session import Session

# A source that has been silent for longer is not running.
_SILENT_S = 5
# Judging takes longer as the run grows, so it rests this many times as long.
_REST = 10
_SHORT = {"surfaceflinger": "frames", "ovrgpuprofiler": "counters", "gpu_clock": "clock"}


class Status:
    def __init__(self, session: Session):
        self._session, self._verdict, self._fps = session, "no verdict yet", 0.0
        session.spawn(self._keep_judging)

    def _keep_judging(self) -> None:
        """The folder is read and judged as the finished recording will be."""
        session, took_s, (conditions, catalogue) = self._session, 0.0, setting_of({})
        while session.goes_on(max(1, _REST * took_s)):
            began_s = session.time_s
            with suppress(Exception):  # this line is not worth losing a recording for
                files = {"": as_streams(read(Source(session.folder), is_live=True))}
                selections = partial(selections_in, files, conditions, catalogue)
                tables = judge(measure_all({0: selections})[0])
                run = tables.runs.row(0, named=True)
                self._verdict = f"{run['verdict']} at {run['target_fps']:.0f} so far"
                self._fps = tables.of("seconds", run)["fps"][-1]
            took_s = session.time_s - began_s

    def __str__(self) -> str:
        session, now_s = self._session, self._session.time_s
        latest = {n: o for n, o in dict(session.latest).items() if now_s - o.time_s < _SILENT_S}
        logged = re.findall(r"FPS=(\d+)/", latest["vrapi"].text) if "vrapi" in latest else []
        shown = (dump.presents_ns[-64:] for dump in dumps_in([*dict(session.dumps).values()]))
        rates = [1e9 * (ns.size - 1) / (ns[-1] - ns[0]) for ns in shown if ns.size > 1]
        fps = float(logged[-1]) if logged else max(rates, default=0 if session.dumps else self._fps)
        readings = (
            r for n, reader in polled.READERS.items() if n in latest for r in reader([latest[n]])
        )
        heat = [f"{value:.0f} °C" for metric, _, value in readings if metric == "temperature"]
        facts = ", ".join([f"{now_s:.0f} s", f"{fps:.0f} FPS", self._verdict, *heat[:1]])
        return f"{facts} | {' '.join(sorted(_SHORT.get(name, name) for name in latest))}"
