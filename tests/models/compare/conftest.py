"""Synthetic captures for the gates. They test the logic, never accuracy."""

import functools
import sys

import numpy as np
import pytest

from support import run
from synthetic import realtime


@pytest.fixture
def capture(tmp_path):
    """Writes a Realtime capture of frames with these cycles and bytes, and 1% of noise."""
    random = np.random.default_rng(6)

    def write(name, cycles=5e6, fps=60.0, read=2e7, more=None, samples=80, **layout):
        def noisy(value):
            return value * random.normal(1, 0.01, samples)

        rate = fps or 60
        metrics = {
            **({"FPS": fps} if fps else {}),
            "Clocks / Second": noisy(cycles * rate),
            "Read Total (Bytes/sec)": noisy(read * rate),
            "Write Total (Bytes/sec)": noisy(5e6 * rate),
            **(more or {}),
        }
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return realtime(path.parent, metrics, name=path.name, samples=samples, **layout)

    return write


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write


@pytest.fixture
def budget(write):
    def make(*limits):
        return write("budget.toml", "\n[[limit]]\n".join(["version = 1", *limits]))

    return make


@pytest.fixture(autouse=True)
def _no_charts(request, monkeypatch):
    """Every fleet writes a page, which is far quicker without them."""
    if "charts" not in request.node.name:
        monkeypatch.setitem(sys.modules, "plotly", None)


@pytest.fixture
def cases(shared):
    return shared / "cases/verdicts"


@pytest.fixture
def fleet(tmp_path):
    """The output of `fleet` on files given by name, each as a path or as its text."""

    def make(name, files, *options, code=0):
        for file, source in files.items():
            path = tmp_path / name / file
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(source.encode() if isinstance(source, str) else source.read_bytes())
        out = tmp_path / f"{name}.out"
        made = run("fleet", tmp_path / name, "-o", out, *options, "--jobs", 1)
        assert made.code == code, made.err
        return out

    return make


@pytest.fixture
def via(request, fleet, write):
    """A capture as the only run of a fleet output, where most could be lost. A test's parameter
    may choose a sheet instead, or the capture as it is.
    """
    kind = getattr(request, "param", "fleet")
    names = (f"side{number}" for number in range(99))

    @functools.cache
    def route(path):
        if kind == "fleet":
            return fleet(next(names), {f"game{path.suffix}": path})
        sheet = write(f"{next(names)}.csv", f"workload,device,file\ngame,Quest 3,{path}\n")
        return path if kind == "capture" else sheet

    return route
