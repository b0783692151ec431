"""`--scheduler`, against real Dask processes on the loopback address."""

import json
import socket
import sys

import psutil
import pytest
from polars.testing import assert_frame_equal

from framecast.fleet import cluster
from framecast.fleet.running import run_fleet
from framecast.parsers.fleet_output import read_output

DASK = [sys.executable, "-m", "dask"]
# Even with no dashboard, Dask serves its health pages at this address.
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture
def address(lab):
    file = lab.root / "scheduler.json"
    lab.spawn([*DASK, "scheduler", *LOOPBACK, "--port", 0, "--scheduler-file", file])
    lab.wait_for(lambda: file.exists() and file.read_text().endswith("}"))
    return json.loads(file.read_text())["address"]


def worker(lab, address, *more, **faults):
    options = ["--nthreads", 1, "--local-directory", lab.root, *LOOPBACK, *more]
    process = lab.spawn([*DASK, "worker", address, *options], **faults)
    lab.wait_for(lambda: "Registered to" in process.log.read_text("utf-8"))
    return process


def test_losing_a_worker_midway_gives_the_tables_of_a_local_run(lab, address):
    for number in range(40):
        lab.add(f"Quest 2/race/{number:02}.csv", fps=20 + number)
    (lab.folder / "Quest 2/race/empty.csv").touch()
    workers = [worker(lab, address, "--no-nanny", hold="20.csv") for _ in range(2)]
    for process in lab.processes:
        sockets = psutil.Process(process.pid).net_connections()
        assert {each.laddr.ip for each in sockets} <= {"127.0.0.1"}

    run = lab.start("--pattern", lab.pattern, "--scheduler", address)
    psutil.Process(lab.held()).kill()
    lab.wait_for(lambda: any(each.poll() is not None for each in workers))
    lab.release()
    assert run.wait() == 3, run.log.read_text("utf-8")

    run_fleet(lab.folder, lab.root / "local", pattern=lab.pattern)
    there, here = read_output(lab.out), read_output(lab.root / "local")
    assert there.runs["fps"].to_list() == list(range(20, 60))
    assert_frame_equal(there.tables.samples, here.tables.samples, check_exact=True)
    for name in ("summary", "runs", "failures", "messages"):
        assert_frame_equal(getattr(there, name), getattr(here, name), check_exact=True)


def test_a_file_that_crashes_every_worker_fails_alone(lab, monkeypatch, request):
    monkeypatch.setenv("DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES", "0")
    address = request.getfixturevalue("address")
    for number in range(8):
        lab.add(f"{number}.csv")
    worker(lab, address, crash="/1.csv")
    lab.fleet("--scheduler", address, code=3)
    assert read_output(lab.out).failures["file"].to_list() == ["1.csv"]


def test_a_cluster_that_cannot_do_the_work_says_why(lab, address, monkeypatch):
    lab.add("a.csv")
    with monkeypatch.context() as patch:
        patch.setattr(cluster, "NO_WORKERS_S", 0)
        assert "has no workers" in lab.fleet("--scheduler", address, code=2).err
    worker(lab, address, "--no-nanny", hold="a.csv")
    with monkeypatch.context() as patch:
        patch.setattr(cluster, "code_digest", lambda: "another release")
        assert "another framecast" in lab.fleet("--scheduler", address, code=2).err

    run = lab.start("--scheduler", address)
    lab.held()
    lab.processes[0].kill()
    assert run.wait() == 2
    assert run.log.read_text("utf-8").startswith("error: lost the Dask scheduler")
    assert lab.visible() == {}


def test_an_unreachable_scheduler(lab, monkeypatch):
    lab.add("a.csv")
    monkeypatch.setattr(cluster, "CONNECT_S", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # ours, and nothing listens on it
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        assert (
            f"cannot reach a Dask scheduler at {address}"
            in lab.fleet("--scheduler", address, code=2).err
        )
    assert "is empty" in lab.fleet("--scheduler", "", code=2).err


def test_the_missing_extra_is_named(lab, monkeypatch):
    lab.add("a.csv")
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert '".[cluster]"' in lab.fleet("--scheduler", "tcp://127.0.0.1:1", code=2).err
