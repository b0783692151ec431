"""The `framecast` command."""

import atexit
import gc
import io
import logging
import os
import sys

from framecast.cli import exits


def main() -> None:
    """Runs the command line in `sys.argv`."""
    _spare_start_up()
    _prepare_streams()
    log = logging.getLogger("framecast")
    log.handlers, log.propagate = [_Warnings()], False
    with exits.reported(), exits.until_closed(sys.stdout):
        from framecast.cli.app import start

        start()


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        exits.say(record.levelname.lower(), record.getMessage())


def _spare_start_up() -> None:
    """Together these take a third off the time of a small capture."""
    # NumPy's BLAS threads spin while they wait, and the matrices here are small.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects and no garbage, and at exit there is no use in looking for any.
    gc.set_threshold(200_000)
    atexit.unregister(gc.freeze)
    atexit.register(gc.freeze)


def _prepare_streams() -> None:
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:  # it was closed, as by `2>&-`
            setattr(sys, name, open(os.devnull, "r+"))  # noqa: PTH123, SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Under PYTHONUNBUFFERED a full disk takes part of a write, and only a buffer notices.
        if isinstance(raw := sys.stdout.buffer, io.RawIOBase):
            sys.stdout = io.TextIOWrapper(io.BufferedWriter(raw), sys.stdout.encoding)
        sys.stdout.reconfigure(errors="backslashreplace")
