"""A Quest's own tools, which print once a second for as long as they run."""

import os
import re
from concurrent.futures import ThreadPoolExecutor

from framecast.record.adb import Process
from framecast.record.collector import Collector, UnavailableError
from framecast.record.perfetto import by_use

_CHUNK_BYTES = 2**16
# ovrgpuprofiler takes no more at once.
_MOST_COUNTERS = 30


class _Streamed(Collector):
    _process: Process | None = None

    def words(self) -> list[str]:
        raise NotImplementedError

    def start(self) -> None:
        self._words = self.words()

    def poll(self) -> None:
        if self._process is None:
            self._process = self.adb.stream(*self._words)
            reader = ThreadPoolExecutor(1)
            self._copying = reader.submit(self._copy, self._process)
            reader.shutdown(wait=False)

    def _copy(self, process: Process) -> None:
        assert process.stdout
        while chunk := os.read(process.stdout.fileno(), _CHUNK_BYTES):
            self.keep(chunk.decode(errors="replace"))
        self._ended_s = self.session.time_s

    def keep(self, text: str, about: str = "") -> None:
        super().keep(text, about)
        if rates := re.findall(r"FPS=(\d+)/", text):
            self.session.fps = float(rates[-1])

    def stop(self) -> None:
        if self._process is None:
            return
        with self._process as process:
            ended_early = process.poll() is not None
            process.kill()
            self._copying.result()
        if ended_early and self.session.manifest.ending != "device-lost":
            self.lack(f"{self._words[0]} ended by itself after {self._ended_s:.0f} s")


class VrApi(_Streamed):
    source = "vrapi"

    def words(self) -> list[str]:
        # -T leaves out the old lines, which `logcat -c` would destroy.
        return ["logcat", "-v", "threadtime", "-T", "1", "-s", "VrApi"]


class OvrGpuProfiler(_Streamed):
    source = "ovrgpuprofiler"

    def words(self) -> list[str]:
        listing = self.adb.run("ovrgpuprofiler", "-m")
        offered = re.findall(r"^\s*(\d+)\s+(.*\S)", listing.text, re.MULTILINE)
        if not (ids := by_use({int(id_): name for id_, name in offered})[:_MOST_COUNTERS]):
            raise UnavailableError(f"ovrgpuprofiler lists none ({listing.complaint})")
        return ["ovrgpuprofiler", "-r" + ",".join(map(str, sorted(ids)))]
