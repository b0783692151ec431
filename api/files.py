"""Writing result files so that a reader sees the old one or the new one, whole."""

import shutil
import signal
import threading
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from framecast.models.errors import InputError
from framecast.models.inputs import is_input


@contextmanager
def replacing(path: Path, *, may_be_read: bool = False) -> Iterator[BinaryIO]:
    """A stream whose content takes the place of `path` once the block ends without an error.

    A file that this command has read is refused, unless it `may_be_read`.
    """
    try:
        if path.exists() and not path.is_file():  # a device or a pipe cannot be replaced
            with path.open("wb") as stream:
                yield stream
            return
        if not may_be_read and is_input(path):
            raise InputError(f"{path}: the output would replace an input. Choose another name")
        target = path.resolve()
        with _temporary(target.with_name(f".{uuid.uuid4().hex}.partial")) as partial:
            with partial.open("xb") as stream:
                keep_mode(target, partial)
                yield stream
            partial.replace(target)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from error


def keep_mode(old: Path, new: Path) -> None:
    with suppress(OSError):  # there is no old file, or the disk has no modes
        shutil.copymode(old, new)


@contextmanager
def _temporary(path: Path) -> Iterator[Path]:
    """Removes `path` after the block, and before a signal ends the process within it."""

    def end(number: int, frame: object) -> None:
        path.unlink(missing_ok=True)
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    with ExitStack() as stack:
        for number in (
            signal.Signals if threading.current_thread() is threading.main_thread() else ()
        ):
            if number.name in ("SIGTERM", "SIGHUP") and signal.getsignal(number) == signal.SIG_DFL:
                stack.callback(signal.signal, number, signal.signal(number, end))
        stack.callback(path.unlink, missing_ok=True)
        yield path
