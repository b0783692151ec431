"""A local worker: a setting and then batches come in on one pipe, outcomes go out on another."""

import gc
import os
import pickle
import signal
import sys
from queue import SimpleQueue
from threading import Thread
from typing import Any, BinaryIO


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to handle
    # Whatever a library prints must stay out of the pipe.
    outcomes = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    gc.disable()  # collecting during the imports would add a tenth to their time
    from framecast.fleet.batch import analyze_batch

    gc.freeze()
    gc.enable()
    messages: SimpleQueue[Any] = SimpleQueue()
    # On Windows a library that loads later would wait for a read that is pending on standard input.
    orders = os.fdopen(os.dup(sys.stdin.fileno()), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), sys.stdin.fileno())
    Thread(target=_listen, args=(orders, messages), daemon=True).start()
    setting = messages.get()
    _send(outcomes, "ready")
    while True:
        _send(outcomes, analyze_batch(messages.get(), setting))


def _send(pipe: BinaryIO, message: object) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


def _listen(pipe: BinaryIO, messages: "SimpleQueue[Any]") -> None:
    """The pipe closes when the parent ends, however it ends; this process ends with it."""
    try:
        while True:
            messages.put(pickle.load(pipe))
    finally:
        os._exit(0)


if __name__ == "__main__":
    main()
