"""What `record` shows and hears while it runs, and its verdict afterwards."""

import os
import signal
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from rich.live import Live
from rich.text import Text

from framecast.api import analyze
from framecast.cli import exits
from framecast.cli.output import emit
from framecast.models.errors import InputError
from framecast.models.notes import log_warnings
from framecast.models.text import printable
from framecast.parsers.io.source import Source
from framecast.parsers.recording.archive import opened
from framecast.parsers.recording.manifest import SCENE_MARK, early_end, not_collected
from framecast.record import running
from framecast.record.live import Status
from framecast.record.session import Session
from framecast.reports.analyze import build
from framecast.reports.writers.table import console


def record(package: str | None, output: Path, format_: str, options: dict[str, Any]) -> None:
    running.run_record(package, output, _announce, **options)
    with opened(Source(output)) as archive:
        manifest = archive.manifest
    stopped = ", when it was stopped" if manifest.ending == "stopped" else ""
    exits.say("saved", f"{output} holds {manifest.seconds:.0f} s{stopped}")
    try:
        result = analyze.run(str(output))
    except InputError as error:
        log_warnings(early_end(manifest))
        exits.fail(exits.PARTLY_FAILED, f"the recording gives no verdict. {error}")
    emit(result, build, format_)
    if early_end(manifest):
        raise SystemExit(exits.PARTLY_FAILED)


def _announce(session: Session) -> None:
    manifest = session.manifest
    for text in (*(each.text for each in not_collected(manifest.missing)), *session.changes):
        exits.say("note", text)
    said = f"{manifest.package} on {manifest.device.model or manifest.device.serial}"
    said += f", for {session.limit_s:g} s or until Ctrl-C"
    if sys.stdin and sys.stdin.isatty():
        said += ". Enter starts a scene, named by what you typed"
        threading.Thread(target=_mark_scenes, args=[session], daemon=True).start()
    exits.say("recording", said)
    if sys.stderr.isatty():
        status = Status(session)
        line = Live(
            get_renderable=lambda: Text(printable(str(status))),
            console=console(sys.stderr),
            transient=True,
            redirect_stdout=False,
        )
        session.tidying.enter_context(line)


def _mark_scenes(session: Session) -> None:
    """A job in the background is refused its terminal's input, and must not be stopped for it."""
    if sys.platform != "win32":
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTTIN])
    with suppress(OSError):
        # A thread that waits in `sys.stdin` would hold its lock as Python ends.
        for number, typed in enumerate(iter(lambda: os.read(0, 1024), b""), 1):
            name = typed.decode(errors="replace").strip() or f"scene {number}"
            if session.goes_on():
                session.keep("scenes", f"{SCENE_MARK} {name}\n", "Enter")
