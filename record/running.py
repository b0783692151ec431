"""Runs the sources, and packs what they wrote into a recording."""

import shutil
import signal
import threading
import time
import uuid
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from framecast.api.captures import check_conditions
from framecast.api.files import replacing
from framecast.api.options import several
from framecast.models.errors import InputError, log
from framecast.models.notes import log_warnings
from framecast.models.runs import Conditions
from framecast.parsers.io.limits import LIMITS
from framecast.parsers.recording import MANIFEST
from framecast.parsers.recording.manifest import LONGEST_S, Ending, early_end, not_collected
from framecast.record import sources
from framecast.record.adb import Adb
from framecast.record.phone import describe
from framecast.record.session import Session

# A trace needs an end of its own, in case nothing is left to stop it.
OPEN_ENDED_S = 3600
# The recording ends here, so that no file in it grows past what can be read.
_FULL_BYTES = 0.9 * LIMITS.document_bytes
_TICK_S = 0.1
_STOP_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")

Labels = Mapping[str, object] | Sequence[str] | str | None


def _warn(session: Session) -> None:
    for each in not_collected(session.manifest.missing):
        log.warning("%s", each.text)
    session.tidying.callback(lambda: log_warnings(early_end(session.manifest)))


def run_record(
    package: str | None = None,
    output: Path | str = "run.zip",
    _announce: Callable[[Session], None] = _warn,
    *,
    serial: str | None = None,
    seconds: float | None = None,
    label: Labels = None,
    target_fps: float | None = None,
    fps_cap: float | None = None,
    force: bool = False,
) -> Path:
    """Records an app on an Android device, and gives the path of the recording.

    It ends after `seconds`, at Ctrl-C, or when the app or the device has gone. What cannot be
    collected, and an early end, are logged as warnings.
    """
    if seconds is not None and not 0 < seconds <= LONGEST_S:
        raise InputError(f"seconds must be above 0 and at most {LONGEST_S}, not {seconds:g}")
    _check_output(output := Path(output), force)
    check_conditions(Conditions(target_fps=target_fps, fps_cap=fps_cap))
    labels, adb = _labels(label), Adb(serial)
    manifest = describe(adb, package, labels=labels, target_fps=target_fps, fps_cap=fps_cap)
    folder = output.with_name(f"{output.stem}-unfinished-{uuid.uuid4().hex[:6]}")
    session = Session(adb, manifest, folder, seconds or OPEN_ENDED_S)
    with _stop_requests() as requests:
        try:
            folder.mkdir()
            _collect(session, requests, _announce)
            _check_output(output, force)
            _pack(session, output)
        except (OSError, InputError) as error:
            if (folder / MANIFEST).exists():
                raise InputError(f"{error}. What was recorded is in the folder {folder}") from error
            shutil.rmtree(folder, ignore_errors=True)
            raise InputError(f"cannot write {output}: {error}") from None
    return output


def _check_output(output: Path, force: bool) -> None:
    if output.suffix.lower() != ".zip" or output.is_dir():
        raise InputError(f"{output}: a recording is a zip file. Give a name such as run.zip")
    if output.is_file() and output.stat().st_size and not force:
        raise InputError(f"{output} exists. Give another name, or --force to replace it")


def _labels(given: Labels) -> dict[str, str]:
    texts = [f"{k}={v}" for k, v in given.items()] if isinstance(given, Mapping) else several(given)
    labels: dict[str, str] = {}
    for text in texts:
        name, _, value = map(str.strip, text.partition("="))
        if not (name and value):
            raise InputError(f'--label takes NAME=VALUE, such as build=1042, not "{text}"')
        if labels.setdefault(name, value) != value:
            raise InputError(f"--label {name} is given twice, as {labels[name]} and as {value}")
    return labels


@contextmanager
def _stop_requests() -> Iterator[list[int]]:
    """Notes Ctrl-C and its like in a list, so that none can break off a change or its undoing."""
    requests: list[int] = []
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in (getattr(signal, n) for n in _STOP_SIGNALS if hasattr(signal, n)):
                # Under nohup the recording should outlive its terminal.
                if number.name != "SIGHUP" or signal.getsignal(number) != signal.SIG_IGN:
                    before = signal.signal(number, lambda number, frame: requests.append(number))
                    stack.callback(signal.signal, number, before)
        yield requests


def _collect(session: Session, requests: list[int], announce: Callable[[Session], None]) -> None:
    manifest = session.manifest
    with session.pool, session.tidying, closing(session):
        sources.start_all(session)
        announce(session)
        manifest.started = datetime.now(UTC)
        _write_manifest(session)
        session.begin()
        while not (ending := _reason_to_end(session, requests)):
            time.sleep(_TICK_S)
        manifest.seconds, manifest.ending = round(session.time_s, 3), ending


def _reason_to_end(session: Session, requests: list[int]) -> Ending | None:
    for job in (each for each in session.jobs if each.done()):
        job.result()  # such as a full disk
    if requests:
        return "stopped"
    if session.time_s >= session.limit_s:
        return "time"
    if any(file.stat().st_size > _FULL_BYTES for file in session.folder.iterdir()):
        return "full"
    return session.ending


def _write_manifest(session: Session) -> None:
    with replacing(session.folder / MANIFEST) as stream:
        stream.write(msgspec.json.format(msgspec.json.encode(session.manifest)) + b"\n")


def _pack(session: Session, output: Path) -> None:
    manifest, folder = session.manifest, session.folder
    manifest.files = sorted({f.name for f in folder.iterdir() if f.stat().st_size} - {MANIFEST})
    if not manifest.files:
        (folder / MANIFEST).unlink()
        raise InputError(f"nothing was recorded in {manifest.seconds:g} s. Try again")
    _write_manifest(session)
    # With the manifest first, even a zip that was cut off can be told for a recording.
    with replacing(output) as stream, zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in (MANIFEST, *manifest.files):
            archive.write(folder / name, name)
    shutil.rmtree(folder)
