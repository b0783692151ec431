"""The files that a command has read, so that its output replaces none of them."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

# Paths, and the descriptor of standard input, behind which there may be a file too.
_read: ContextVar[dict[Path | str | int, bool] | None] = ContextVar("read", default=None)


@contextmanager
def watching_inputs() -> Iterator[None]:
    """Outside such a block nothing is kept."""
    token = _read.set({0: False})
    try:
        yield
    finally:
        _read.reset(token)


def note_input(path: Path | str, *, whole: bool = False) -> None:
    """With `whole`, every file in a folder counts as read."""
    if (read := _read.get()) is not None:
        read[path] = whole or read.get(path, False)


def is_input(path: Path) -> bool:
    if not path.is_file():
        return False
    places = [each.stat() for each in (path, *path.resolve().parents)]
    for each, whole in (_read.get() or {}).items():
        with suppress(OSError, ValueError):
            read = os.stat(each)  # noqa: PTH116
            if any(os.path.samestat(read, place) for place in places[: None if whole else 1]):
                return True
    return False
