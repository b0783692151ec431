"""Runs jobs on a Dask cluster whose workers see the files under the same path."""

import logging
import time
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from framecast.fleet.batch import analyze_batch
from framecast.fleet.jobs import (
    Finished,
    Job,
    Outcome,
    Setting,
    batches,
    by_file,
    code_digest,
    crashed,
)
from framecast.models.errors import InputError, log

CONNECT_S = 3.0
# Long enough for a worker to be started again after a crash.
NO_WORKERS_S = 60.0
_WAKE_S = 0.5
# Results wait on the workers until they are fetched, so only this many batches are out at once.
_BATCHES_PER_THREAD = 4


def require_dask() -> None:
    if find_spec("distributed") is None:
        raise InputError(
            '--scheduler needs Dask, the "cluster" extra. In framecast\'s source folder, run: '
            'pip install ".[cluster]"'
        )


def run_on_cluster(
    jobs: Sequence[Job], setting: Setting, address: str
) -> Generator[Finished, None, None]:
    """Outcomes as they arrive. The scheduler gives a lost worker's batches to the others."""
    from distributed import KilledWorker

    with _connected(address) as client:
        threads = _threads(client, address)
        waiting = deque(batches(jobs, threads))
        code = code_digest()
        out: dict[str, list[int]] = {}
        done: SimpleQueue[Any] = SimpleQueue()
        suspects: deque[list[int]] = deque()
        alone = None

        def submit(batch: list[int]) -> None:
            # As arguments, Dask would search the jobs for tasks, and rebuild their tuples.
            task = partial(_reduce, [jobs[index] for index in batch], setting, code)
            future = client.submit(task, pure=False)
            out[future.key] = batch
            future.add_done_callback(done.put)

        while waiting or out or suspects:
            while waiting and len(out) < threads * _BATCHES_PER_THREAD:
                submit(waiting.popleft())
            if not out:
                submit(alone := suspects.popleft())
            try:
                future = done.get(timeout=_WAKE_S)
            except Empty:
                threads = _threads(client, address)
                continue
            batch = out[future.key]
            try:
                outcomes = future.result(timeout=CONNECT_S)
            except TimeoutError:  # lost with its worker, and now being made again
                threads = _threads(client, address)
                done.put(future)
                continue
            except KilledWorker:
                # Dask blames all that the dead workers held. A file run alone has no one to blame.
                outcomes = crashed(batch) if batch is alone else None
            del out[future.key]
            if outcomes is None:
                suspects.extend(by_file(jobs, batch))
            else:
                yield batch, outcomes


def _reduce(jobs: list[Job], setting: Setting, code: str) -> Outcome:
    """Runs on a worker, which may have joined at any time."""
    if code != code_digest():
        raise InputError("a Dask worker has another framecast. Install this version on each")
    if not Path(setting.source).exists():
        raise InputError(
            f"a Dask worker cannot see {setting.source}. "
            "Each needs the files under the same path, as on a shared drive"
        )
    return analyze_batch(jobs, setting)


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    from concurrent.futures import CancelledError

    from distributed import Client

    levels = {name: logging.getLogger(name).level for name in ("distributed", "distributed.client")}
    for name in levels:  # they would add tracebacks to the messages below
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
    try:
        if not address.strip():  # Dask would start a cluster of its own
            raise InputError("--scheduler is empty. Give an address such as tcp://HOST:8786")
        try:
            client = Client(address, timeout=CONNECT_S, set_as_default=False)  # type: ignore[no-untyped-call]
        except (OSError, ValueError, TypeError, RuntimeError, AssertionError) as error:
            raise InputError(
                f"cannot reach a Dask scheduler at {address} ({error}). Start one with "
                "`dask scheduler`, and give its address, such as tcp://HOST:8786"
            ) from None
        with client:
            try:
                yield client
            except (OSError, CancelledError) as error:
                raise _lost(address, error) from None
            except ImportError as error:
                raise InputError(f"each Dask process needs framecast installed: {error}") from None
    finally:
        for name, level in levels.items():
            logging.getLogger(name).setLevel(level)


def _lost(address: str, why: object) -> InputError:
    return InputError(f"lost the Dask scheduler at {address} ({why}). Run again to resume")


def _threads(client: Any, address: str) -> int:
    """How many batches the cluster can run at once. Waits a while if that is none."""
    deadline, warned = time.monotonic() + NO_WORKERS_S, False
    while True:
        if client.status != "running":
            raise _lost(address, client.status)
        if threads := sum(client.nthreads().values()):
            return int(threads)
        if time.monotonic() > deadline:
            raise InputError(
                f"the Dask scheduler at {address} has no workers. "
                f"Start some with `dask worker {address}`, and run again to resume"
            )
        if not warned:
            log.warning("waiting up to %.0f s for a worker to join %s", NO_WORKERS_S, address)
            warned = True
        time.sleep(_WAKE_S)
