"""The sources that are a few commands, asked again and again: the app, its frames, the phone."""

import math
import re
from contextlib import suppress

import numpy as np

from framecast.parsers.android import latency
from framecast.parsers.recording.manifest import KGSL
from framecast.record.adb import NoAnswerError
from framecast.record.collector import Collector, EndedError, Session, UnavailableError
from framecast.record.phone import layers_on, pids_of

# One unanswered command may be a slow phone.
_TRIES = 2
_NS_PER_S = 1e9
# A new surface may appear while an old one still draws.
_LIST_PERIOD_S = 2.0
# These only group or back other layers, and never get a frame.
_CONTAINER = re.compile(r"ActivityRecord|AppWindowToken|Background for |Bounds for |Splash Screen")
_GPU_CLOCKS = {name: f"cat {KGSL}/{name}" for name in ("gpuclk", "devfreq/cur_freq")}
_CPU = {
    "stat": "grep ^cpu /proc/stat",
    "scaling_cur_freq": "cat /sys/devices/system/cpu/cpufreq/policy*/scaling_cur_freq",
}
# Each source's period in seconds, why it may be missing, and its commands by what they are about.
_SOURCES = {
    "gpu": (1, "only an Adreno's driver may show it", {"gpubusy": f"cat {KGSL}/gpubusy"}),
    "gpu_clock": (1, "the shell may not read it", _GPU_CLOCKS),
    "cpu": (1, "/proc/stat cannot be read", _CPU),
    "thermal": (2, "it needs Android 10", {"thermalservice": "dumpsys thermalservice"}),
    "battery": (2, "the battery service does not answer", {"battery": "dumpsys battery"}),
}


class AppWatch(Collector):
    source = "app"

    def poll(self) -> None:
        for _ in range(_TRIES):
            with suppress(NoAnswerError):
                if not self._is_running():
                    raise EndedError("app-ended")
                return
        raise EndedError("device-lost")

    def _is_running(self) -> bool:
        manifest = self.session.manifest
        if not manifest.pids:
            return any(manifest.package in layer for layer in layers_on(self.adb))
        return not set(pids_of(self.adb, manifest.package)).isdisjoint(manifest.pids)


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


class Polled(Collector):
    """Phones differ in what the shell may read, so each command is tried once first."""

    def __init__(self, session: Session, source: str):
        super().__init__(session)
        self.source = source
        self.period_s, self._lacking, self._commands = _SOURCES[source]

    def start(self) -> None:
        answers = {about: self.adb.shell(script) for about, script in self._commands.items()}
        self._working = [about for about, a in answers.items() if a.text.strip() and not a.status]
        if not self._working:
            raise UnavailableError(f"{self._lacking} ({next(iter(answers.values())).complaint})")
        if self.source == "gpu_clock":  # its commands give the same reading
            del self._working[1:]

    def poll(self) -> None:
        for about in self._working:
            self.keep(self.adb.shell(self._commands[about]).text, about)
