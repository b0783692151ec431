"""One recording in the making: its folder, and the jobs that listen to the phone."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from subprocess import DEVNULL

import msgspec

from framecast.parsers.recording.manifest import Ending, Manifest, Output, log_name
from framecast.record.adb import Adb, NoAnswerError, Process

_POLLED = "framecast-polled"
# Whatever becomes of this process or the cable, the phone's shell sees its input close. Nothing
# else would stop a script: adb outlives us, and its hang-up reaches only the shell, not its group.
_TETHERED = "trap '' HUP; ({}; kill -9 -$$) & read line; kill -9 -$$"
# One for each source, and one for each of the app's layers.
_MOST_JOBS = 64


class Session:
    """`folder` is an unzipped recording at every moment."""

    def __init__(self, adb: Adb, manifest: Manifest, folder: Path, limit_s: float):
        self.adb, self.manifest, self.folder, self.limit_s = adb, manifest, folder, limit_s
        self.ending: Ending | None = None
        # For the user: each source's latest output, each layer's news, and changes to the phone.
        self.latest: dict[str, Output] = {}
        self.dumps: dict[str, str] = {}
        self.changes: list[str] = []
        self.tidying, self.jobs = ExitStack(), list[Future[None]]()
        self._zero_s, self._streams = time.monotonic(), list[Process]()
        self.begun, self._done = threading.Event(), threading.Event()
        self.pool, self._lock = ThreadPoolExecutor(_MOST_JOBS), threading.Lock()

    @property
    def time_s(self) -> float:
        return time.monotonic() - self._zero_s

    def spawn(self, job: Callable[..., None], *arguments: object) -> None:
        """Runs a job on a thread of its own."""

        def run() -> None:
            with suppress(NoAnswerError):  # the watch on the app decides when the phone has gone
                job(*arguments)

        with suppress(RuntimeError):  # it has ended
            self.jobs.append(self.pool.submit(run))

    def begin(self) -> None:
        self._zero_s = time.monotonic()
        self.begun.set()

    def goes_on(self, after_s: float = 0) -> bool:
        return not self._done.wait(after_s)

    def close(self) -> None:
        self._done.set()
        self.begun.set()
        for process in self._streams:
            process.kill()

    def stream(self, script: str) -> Iterator[str]:
        """The whole lines that a script prints, as they come, until the recording ends."""
        process = self.adb.start("shell", _TETHERED.format(script), errors=DEVNULL)
        with process, ExitStack() as stack:
            stack.callback(process.kill)
            self._streams.append(process)
            while self.goes_on() and process.stdout and (line := process.stdout.readline()):
                yield line.decode(errors="replace")

    def polls(self, script: str, period_s: float) -> Iterator[str]:
        """A script's outputs, from a loop on the phone that no slow connection holds up."""
        loop = f"while {script}; echo {_POLLED} && sleep {period_s:.3g}; do :; done"
        lines: list[str] = []
        for line in self.stream(loop):
            last, is_last, _ = line.partition(_POLLED)
            lines.append(last)
            if is_last:
                yield "".join(lines)
                lines.clear()

    def miss(self, source: str) -> None:
        """For a source that has stopped, unless the phone turns out to have gone."""
        ended_s = self.time_s
        if self.goes_on(3):
            self.manifest.missing[source] = f"it stopped after {ended_s:.0f} s"

    def keep(self, source: str, text: str, about: str = "") -> None:
        with self._lock, (self.folder / log_name(source)).open("ab") as log:
            self.latest[source] = Output(round(self.time_s, 3), text, about)
            log.write(msgspec.json.encode(self.latest[source]) + b"\n")
