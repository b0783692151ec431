"""What `record` shows while it runs, and its verdict afterwards."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from rich.live import Live
from rich.text import Text

from framecast.api import analyze
from framecast.cli import exits
from framecast.cli.output import emit
from framecast.models.errors import InputError
from framecast.models.notes import log_warnings, remarks_in
from framecast.parsers.recording.manifest import early_end, not_collected
from framecast.record import running
from framecast.record.collector import Session
from framecast.reports.analyze import build
from framecast.reports.writers.table import console


def record(package: str | None, output: Path, format_: str, options: dict[str, Any]) -> None:
    of_verdict = {name: options.pop(name, None) for name in ("target_fps", "fps_cap")}
    options = dict.fromkeys(("serial", "seconds", "label")) | options
    with _progress(options["seconds"]) as show:
        session = running.run(output, package, progress=show, **options)
    log_warnings(session.notes)
    manifest = session.manifest
    stopped = ", when it was stopped" if manifest.ending == "stopped" else ""
    exits.say("saved", f"{output} holds {manifest.seconds:.0f} s{stopped}")
    try:
        result = analyze.run(str(output), **of_verdict)
    except InputError as error:
        log_warnings(early_end(manifest))
        exits.fail(exits.PARTLY_FAILED, f"the recording gives no verdict. {error}")
    emit(result, build, format_)
    if early_end(manifest):
        raise SystemExit(exits.PARTLY_FAILED)


@contextmanager
def _progress(seconds: float | None) -> Iterator[Callable[[Session], None]]:
    """Says what is being recorded, and on a terminal keeps one line up to date."""
    line = Live(console=console(sys.stderr), transient=True, redirect_stdout=False)
    is_announced = False
    with ExitStack() as stack:

        def show(session: Session) -> None:
            nonlocal is_announced
            if not is_announced:
                is_announced = True
                _announce(session, seconds)
                if sys.stderr.isatty():
                    stack.enter_context(line)
            whole = f" of {seconds:g}" if seconds else ""
            rate = "no frames yet" if session.fps is None else f"{session.fps:.0f} FPS"
            line.update(Text(f"{session.time_s:.0f}{whole} s, {rate}"))

        yield show


def _announce(session: Session, seconds: float | None) -> None:
    manifest = session.manifest
    until = f"for {seconds:g} s" if seconds else "until Ctrl-C"
    device = manifest.device.model or manifest.device.serial
    exits.say("recording", f"{manifest.package} on {device}, {until}")
    missing = [not_collected(source, why) for source, why in manifest.missing.items()]
    for each in (*missing, *remarks_in(session.notes)):
        exits.say("note", each.text)
