"""Runs jobs on this machine: in threads, or in plain child processes, each tended by a thread.

The standard process pool runs the caller's script again in each worker. loky does not, but both
leave their workers behind when killed, and wait for ever on one that dies while sending a result.
"""

import os
import pickle
import subprocess
import sys
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from queue import Empty, SimpleQueue
from tempfile import TemporaryFile
from threading import Thread
from typing import Any

from framecast.fleet.batch import analyze_batch
from framecast.fleet.jobs import Finished, Job, Setting, batches, by_file, crashed
from framecast.models.errors import InputError
from framecast.parsers.io.limits import MIB

# -P keeps the current folder's files from being imported.
WORKER_COMMAND = (sys.executable, "-P", "-m", "framecast.fleet.worker")
# Below this, starting workers takes longer than they save. More threads would only wait for Python.
_SMALL_FLEET_BYTES, _MOST_THREADS = 640 * MIB, 4
# A worker may be killed for another's use of memory, so a file, or a start, gets a second chance.
_TRIES = 2
# On Windows, only a wait with a timeout notices Ctrl-C.
_WAKE_S = 0.2
_DIED = (EOFError, OSError, pickle.UnpicklingError)
# A batch, and how many tries it has left.
_Work = tuple[list[int], int]


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def run_locally(
    jobs: Sequence[Job], setting: Setting, workers: int | None
) -> Generator[Finished, None, None]:
    """Outcomes as they arrive. Closing the generator ends the workers."""
    cores = workers or usable_cores()
    if workers is None and sum(job.size_bytes for job in jobs) < _SMALL_FLEET_BYTES:
        yield from _in_threads(jobs, setting, min(cores, _MOST_THREADS))
        return
    waiting = deque((batch, _TRIES) for batch in batches(jobs, cores))
    count = min(cores, len(waiting))
    crew = [_Worker(setting, threads=cores // count) for _ in range(count)]
    finished: SimpleQueue[Finished | Exception] = SimpleQueue()

    def tend(worker: _Worker) -> None:
        try:
            for batch, tries in _taken(waiting):
                if outcome := worker.analyze([jobs[index] for index in batch]):
                    finished.put((batch, outcome))
                elif len(files := by_file(jobs, batch)) > 1:  # each alone shows which is to blame
                    waiting.extendleft((rows, _TRIES) for rows in files)
                elif tries > 1:
                    waiting.appendleft((batch, tries - 1))
                else:
                    finished.put((batch, crashed(batch)))
        except Exception as error:
            finished.put(error)
        finally:
            worker.end()

    tenders = [Thread(target=tend, args=(worker,), daemon=True) for worker in crew]
    try:
        for tender in tenders:
            tender.start()
        left = len(jobs)
        while left:
            try:
                arrived = finished.get(timeout=_WAKE_S)
            except Empty:
                continue
            if isinstance(arrived, Exception):
                raise arrived
            left -= len(arrived[0])
            yield arrived
    finally:
        for worker in crew:
            worker.dismiss()
        for tender in filter(Thread.is_alive, tenders):
            tender.join()


def _in_threads(jobs: Sequence[Job], setting: Setting, threads: int) -> Iterator[Finished]:
    def work(batch: list[int]) -> Finished:
        return batch, analyze_batch([jobs[index] for index in batch], setting)

    pool = ThreadPoolExecutor(threads)
    try:
        yield from pool.map(work, batches(jobs, threads, rounds=1))
    finally:
        pool.shutdown(cancel_futures=True)


def _taken(waiting: deque[_Work]) -> Iterator[_Work]:
    with suppress(IndexError):
        while True:
            yield waiting.popleft()


class _Worker:
    """A child process, started when it is needed and again after it dies."""

    def __init__(self, setting: Setting, threads: int):
        self._setting, self._dismissed = setting, False
        self._process: subprocess.Popen[bytes] | None = None
        self._environment = os.environ | {
            "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
            "POLARS_MAX_THREADS": str(threads),
            "OPENBLAS_NUM_THREADS": "1",
            # glibc would give each file's buffers back, and faulting them in again costs a tenth.
            "MALLOC_MMAP_THRESHOLD_": str(32 * MIB),
            "MALLOC_TRIM_THRESHOLD_": str(64 * MIB),
        }

    def analyze(self, jobs: list[Job]) -> Any:
        """The jobs' outcome, or None if the process died."""
        if self._process is None:
            self._start()
        return self._ask(jobs)

    def dismiss(self) -> None:
        """For another thread to call. A process that starts afterwards is given no work."""
        self._dismissed = True
        if process := self._process:
            process.kill()

    def end(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(OSError), process:  # closes the pipes and waits
                process.kill()

    def _start(self) -> None:
        with TemporaryFile() as log:
            for _ in range(_TRIES):
                pipe = subprocess.PIPE
                self._process = subprocess.Popen(
                    WORKER_COMMAND, stdin=pipe, stdout=pipe, stderr=log, env=self._environment
                )
                if self._dismissed:
                    break
                if self._ask(self._setting):
                    return
            log.seek(0)
            last_words = log.read().decode(errors="replace").strip().rpartition("\n")[2]
        raise InputError(f"a worker process could not start: {last_words or 'killed'}")

    def _ask(self, message: object) -> Any:
        assert self._process and self._process.stdin and self._process.stdout
        try:
            pickle.dump(message, self._process.stdin)
            self._process.stdin.flush()
            return pickle.load(self._process.stdout)
        except _DIED:
            self.end()
            return None
