"""Runs the collectors, and packs what they wrote into a recording."""

import math
import shutil
import signal
import threading
import time
import uuid
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from framecast.api.files import replacing
from framecast.api.options import several
from framecast.models.errors import InputError, log
from framecast.models.notes import log_warnings, warning
from framecast.parsers.io.limits import LIMITS
from framecast.parsers.recording import MANIFEST
from framecast.parsers.recording.manifest import LONGEST_S, Ending, early_end, not_collected
from framecast.record.adb import Adb, NoAnswerError
from framecast.record.collector import Collector, EndedError, Session, UnavailableError
from framecast.record.perfetto import Perfetto
from framecast.record.phone import describe, is_quest
from framecast.record.polled import AppWatch, Polled, SurfaceFlinger
from framecast.record.quest import OvrGpuProfiler, VrApi

# A trace needs an end of its own, in case nothing is left to stop it.
OPEN_ENDED_S = 3600
# The recording ends here, so that no file in it grows past what can be read.
_FULL_BYTES = 0.9 * LIMITS.document_bytes
_TICK_S = 0.25
_STOP_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")

Labels = Mapping[str, object] | Sequence[str] | str | None
Progress = Callable[[Session], None]


def run_record(
    package: str | None = None,
    output: Path | str = "run.zip",
    *,
    serial: str | None = None,
    seconds: float | None = None,
    label: Labels = None,
) -> Path:
    """Records an app on an Android device, and gives the path of the recording.

    It ends after `seconds`, at Ctrl-C, or when the app or the device has gone. What could not be
    collected, and an early end, are logged as warnings.
    """
    session = run(Path(output), package, serial, seconds, label, lambda session: None)
    manifest = session.manifest
    missing = (not_collected(source, why) for source, why in manifest.missing.items())
    log_warnings([*(warning(n.code, n.text) for n in missing), *early_end(manifest)])
    log_warnings(session.notes)
    return Path(output)


def run(
    output: Path,
    package: str | None,
    serial: str | None,
    seconds: float | None,
    label: Labels,
    progress: Progress,
) -> Session:
    if seconds is not None and not 0 < seconds <= LONGEST_S:
        raise InputError(f"seconds must be above 0 and at most {LONGEST_S}, not {seconds:g}")
    if output.suffix.lower() != ".zip" or output.is_dir():
        raise InputError(f"{output}: a recording is a zip file. Give a name such as run.zip")
    labels = _labels(label)
    adb = Adb(serial)
    manifest = describe(adb, package, labels)
    folder = output.with_name(f"{output.stem}-unfinished-{uuid.uuid4().hex[:6]}")
    session = Session(adb, manifest, folder, seconds or OPEN_ENDED_S)
    try:
        folder.mkdir()
    except OSError as error:
        raise InputError(f"cannot write {output}: {error.strerror}") from None
    with _stop_requests() as requests:
        try:
            _collect(session, requests, progress)
            written = {file.name for file in folder.iterdir() if file.stat().st_size}
            manifest.files = sorted(written - {MANIFEST})
            if not manifest.files:
                shutil.rmtree(folder)
                ending = "".join(f": {each.text}" for each in early_end(manifest))
                raise InputError(f"nothing was recorded, so {output} was not written{ending}")
            _pack(session, output)
        except (OSError, InputError) as error:
            if not (folder / MANIFEST).exists():
                shutil.rmtree(folder, ignore_errors=True)
                raise
            raise InputError(f"{error}. What was recorded is in the folder {folder}") from error
    return session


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


def _collect(session: Session, requests: list[int], progress: Progress) -> None:
    manifest = session.manifest
    # A Quest's VrApi has the GPU's load and clock, and Perfetto would compete with ovrgpuprofiler
    # for the counters. Elsewhere it starts last, so that its time 0 is the recording's.
    wanted = [SurfaceFlinger(session), *(Polled(session, n) for n in ("cpu", "thermal", "battery"))]
    if is_quest(manifest.device):
        wanted += [VrApi(session), OvrGpuProfiler(session)]
    else:
        wanted += [Polled(session, "gpu"), Polled(session, "gpu_clock"), Perfetto(session)]
    collectors: list[Collector] = []
    with ExitStack() as stack:
        stack.callback(_warn_of_changes, session)
        for collector in wanted:
            stack.callback(collector.stop)
            try:
                collector.start()
            except UnavailableError as why:
                collector.lack(str(why))
            except NoAnswerError:  # `AppWatch` decides whether the phone has gone
                collector.lack("the device did not answer")
            else:
                collectors.append(collector)
        manifest.sources = [each.source for each in collectors]
        manifest.started, session.zero_s = datetime.now(UTC), time.monotonic()
        _write_manifest(session)
        manifest.ending = _poll([AppWatch(session), *collectors], session, requests, progress)
        progress(session)


def _warn_of_changes(session: Session) -> None:
    """Logged at once, since an error may follow."""
    if session.unconfirmed:
        log.warning(
            "the phone was left to undo the recorder's changes by itself, and could not confirm "
            'it. To be sure, connect it and run: adb shell "%s"',
            "; ".join(session.unconfirmed),
        )


def _poll(
    collectors: list[Collector], session: Session, requests: list[int], progress: Progress
) -> Ending:
    done = threading.Event()
    with ThreadPoolExecutor(len(collectors)) as pool:
        polling = [pool.submit(_keep_polling, each, done) for each in collectors]
        try:
            while not (ending := _reason_to_end(session, requests)):
                progress(session)
                left_s = min(_TICK_S, session.limit_s - session.time_s)
                if wait(polling, left_s, FIRST_EXCEPTION).done:
                    break
        finally:
            session.manifest.seconds = round(session.time_s, 3)
            done.set()
    try:
        for each in polling:
            each.result()
    except EndedError as ended:
        return ended.ending
    return ending or "unfinished"


def _reason_to_end(session: Session, requests: list[int]) -> Ending | None:
    if requests:
        return "stopped"
    if session.time_s >= session.limit_s:
        return "time"
    if any(file.stat().st_size > _FULL_BYTES for file in session.folder.iterdir()):
        return "full"
    return None


def _keep_polling(collector: Collector, done: threading.Event) -> None:
    due_s, is_last = -math.inf, False
    while not is_last:
        is_last = done.wait(max(due_s - time.monotonic(), 0))
        due_s = time.monotonic() + collector.period_s
        with suppress(NoAnswerError):  # `AppWatch` decides when the phone has gone
            collector.poll()


def _write_manifest(session: Session) -> None:
    with replacing(session.folder / MANIFEST) as stream:
        stream.write(msgspec.json.format(msgspec.json.encode(session.manifest)) + b"\n")


def _pack(session: Session, output: Path) -> None:
    _write_manifest(session)
    # With the manifest first, even a zip that was cut off can be told for a recording.
    with replacing(output) as stream, zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in (MANIFEST, *session.manifest.files):
            archive.write(session.folder / name, name)
    shutil.rmtree(session.folder)
