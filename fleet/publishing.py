"""Replaces the files of an output folder as one set.

No system renames several files at once, and Windows has no links without privileges. So:

1. The new set is written to a private folder. A failure here, such as a full disk, costs nothing.
2. That folder is renamed to `incoming`. From now on `read_output` gives the new set, and a run
   that finds it there finishes the steps below.
3. The old files are moved aside, all but the summary.
4. The summary is replaced, the other new files follow it, and the manifest comes last.

Another program thus always finds a summary, and never an old file beside a new one.
"""

import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import msgspec
from filelock import FileLock, Timeout

from framecast.api.files import keep_mode
from framecast.models.errors import InputError
from framecast.parsers import fleet_output as outputs
from framecast.parsers.fleet_output import INCOMING, MANIFEST, PRIVATE, SUMMARY_FILE, read_manifest

_STAGED, _OUTGOING = Path(PRIVATE, "staged"), Path(PRIVATE, "outgoing")


@contextmanager
def owning(folder: Path) -> Iterator[None]:
    """Keeps other runs out of `folder`. The system frees the lock when this process dies."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. -o names the folder for the results")
    outputs.current_manifest(folder)  # a newer format is refused before anything is touched
    with _writing(folder):
        (folder / PRIVATE).mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / PRIVATE / "lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise InputError(
                f"{folder} is locked: another `framecast fleet` is running and writes to it. "
                "Wait for that one, or give another -o"
            ) from None
    try:
        with _writing(folder):
            _settle(folder)
        yield
    finally:
        lock.release()


def refuse_foreign(folder: Path, names: Iterable[str]) -> None:
    """A file that no earlier run wrote is the user's, whatever its name."""
    manifest = read_manifest(folder)
    own = [MANIFEST, *manifest.files] if manifest else []
    for name in (*names, MANIFEST):
        if (name not in own and os.path.lexists(folder / name)) or (folder / name).is_dir():
            raise InputError(
                f"{folder / name} is in the way, and no {MANIFEST} lists it as an earlier "
                "result. Move it, or give another -o"
            )


def is_current(folder: Path, inputs: str) -> bool:
    """Whether the files were made from `inputs`, and are untouched since."""
    manifest = read_manifest(folder)
    if manifest is None or manifest.inputs != inputs:
        return False
    try:
        return all(_stamp(folder / name) == stamp for name, stamp in manifest.files.items())
    except OSError:
        return False


class Stage:
    """The new set, while it is being written."""

    def __init__(self, folder: Path):
        self._folder = folder
        self.names: list[str] = []

    @contextmanager
    def open(self, name: str) -> Iterator[BinaryIO]:
        self.names.append(name)
        with (self._folder / name).open("xb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())

    def write(self, name: str, data: bytes | memoryview) -> None:
        with self.open(name) as stream:
            stream.write(data)


@contextmanager
def publishing(folder: Path, inputs: str) -> Iterator[Stage]:
    """What the block writes takes the place of the folder's results, if it ends well."""
    staged = folder / _STAGED
    with _writing(folder):
        try:
            staged.mkdir()
            stage = Stage(staged)
            yield stage
            refuse_foreign(folder, stage.names)
            manifest = outputs.Manifest(
                format=outputs.FORMAT,
                version=outputs.FORMAT_VERSION,
                id=uuid.uuid4().hex,
                inputs=inputs,
                files={name: _stamp(staged / name) for name in stage.names},
            )
            stage.write(MANIFEST, msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")
            for name in stage.names:
                keep_mode(folder / name, staged / name)
            staged.rename(folder / INCOMING)
        finally:  # after Ctrl-C too, the folder is left with one whole set
            _settle(folder)


def _settle(folder: Path) -> None:
    """Finishes what an interrupted run began, and clears away the rest."""
    try:
        _move_in(folder)
    except KeyboardInterrupt:
        _move_in(folder)
        raise
    for leftover in (_STAGED, INCOMING, _OUTGOING):
        shutil.rmtree(folder / leftover, ignore_errors=True)


def _move_in(folder: Path) -> None:
    incoming = folder / INCOMING
    if (new := read_manifest(incoming)) is None:
        return
    if (incoming / SUMMARY_FILE).exists():
        _swap_summary(folder)
    for name in (*new.files, MANIFEST):
        if (incoming / name).exists():
            (incoming / name).replace(folder / name)


def _swap_summary(folder: Path) -> None:
    outgoing = folder / _OUTGOING
    outgoing.mkdir(exist_ok=True)
    old = read_manifest(folder)
    try:
        for name in (*old.files, MANIFEST) if old else ():
            if name != SUMMARY_FILE and (folder / name).exists():
                (folder / name).replace(outgoing / name)
        (folder / INCOMING / SUMMARY_FILE).replace(folder / SUMMARY_FILE)
    except OSError:
        # Windows cannot move a file that is open, as in Excel. The old set goes back.
        for moved in sorted(outgoing.iterdir(), key=lambda path: path.name != MANIFEST):
            moved.replace(folder / moved.name)
        (folder / INCOMING).rename(folder / _STAGED)
        raise


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise cannot_write(error.filename or folder, error.strerror or error) from error


def cannot_write(path: object, reason: object) -> InputError:
    return InputError(
        f"cannot write {path}: {reason}. Make room, or close the program that has it open, "
        "and run again: earlier results are kept"
    )
