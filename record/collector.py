"""What every source's collector has: a way to the phone, a log, and three steps."""

import time
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from framecast.models.notes import Note
from framecast.parsers.recording.manifest import Ending, Manifest, Output, log_name
from framecast.record.adb import Adb, NoAnswerError


class UnavailableError(Exception):
    """The phone does not offer a source. The message says why."""


class EndedError(Exception):
    def __init__(self, ending: Ending):
        self.ending = ending


@dataclass
class Session:
    """One recording in the making. `folder` is an unzipped recording at every moment."""

    adb: Adb
    manifest: Manifest
    folder: Path
    limit_s: float
    zero_s: float = field(default_factory=time.monotonic)
    # The latest frame rate, for the progress line alone.
    fps: float | None = None
    notes: list[Note] = field(default_factory=list)
    # The undoing commands that the phone did not report back on.
    unconfirmed: list[str] = field(default_factory=list)

    @property
    def time_s(self) -> float:
        return time.monotonic() - self.zero_s


class Collector:
    """`start` raises `UnavailableError` or makes ready; `poll` runs on a thread of its own, once
    a period and once more at the end; `stop` runs whatever happened before it."""

    source: str
    period_s = 1.0

    def __init__(self, session: Session):
        self.session, self.adb = session, session.adb

    def start(self) -> None:
        pass

    def poll(self) -> None:
        raise NotImplementedError

    def stop(self) -> None:
        pass

    def keep(self, text: str, about: str = "") -> None:
        output = Output(round(self.session.time_s, 3), text, about)
        with (self.session.folder / log_name(self.source)).open("ab") as log:
            log.write(msgspec.json.encode(output) + b"\n")

    def lack(self, why: str, source: str | None = None) -> None:
        self.session.manifest.missing[source or self.source] = why


class Undo:
    """A command that puts back a change to the phone.

    It waits in a shell on the phone for its input to close. So it also runs when the cable is
    pulled or this process is killed, when nothing could be sent any more.
    """

    def __init__(self, session: Session, script: str):
        self._session, self._script = session, script
        self._waiting = session.adb.begin(f"trap '' HUP; read line; {script}")

    def run(self) -> None:
        adb = self._session.adb
        try:
            if self._waiting.poll() is None:
                adb.finish(self._waiting, b"\n")
            else:  # it may have run before the change was made
                self._waiting.communicate()
                adb.shell(self._script)
        except NoAnswerError:
            self._session.unconfirmed.append(self._script)
