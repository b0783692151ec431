"""How often the gates stop a good build, and how often they find a bad one.

python benchmarks/gates.py [TRIALS] [intervals|diff|trend]    seeded synthetic series
python benchmarks/gates.py takes CAPTURE...    VrApi logs of one build, from 120 to 540 s
python benchmarks/gates.py processes           how the time grows with process ids

A gate stops a build with exit 1, where it is sure, or 3. Every gate here is at 5%.
"""

import logging
import math
import re
import sys
import tempfile
import time
from datetime import datetime, timedelta
from itertools import permutations, product
from pathlib import Path

import numpy as np
import polars as pl

import framecast
from framecast.models.compare.changes import estimate
from framecast.models.compare.figures import CYCLES, Figure
from framecast.models.compare.matching import pair
from framecast.models.runs import median

NOISE, GATE_PCT, WINDOW = 0.05, 5, {"start": 120, "end": 540}
LENGTHS = ((30, 30), (60, 60), (60, 240), (240, 240), (1000, 1000))
# The correlation of neighbours in the drift, and the drift's share of the variance.
KINDS = ((0, 1), (0.5, 1), (0.8, 1), (0.9, 1), (0.95, 1), (0.98, 1), (0.95, 0.5))
HEADERS = [f"{persistence:g}{' + noise' * (share < 1)}" for persistence, share in KINDS]


def show(title, headers, rows):
    print(f"\n{title}")
    for row in (headers, *rows):
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def series(random, size, persistence, share=1.0):
    """A log-normal AR(1) series around 1, with white noise for the rest of its variance."""
    drift = random.standard_normal(size)
    for index in range(1, size):
        drift[index] = persistence * drift[index - 1] + math.sqrt(1 - persistence**2) * drift[index]
    white = random.standard_normal(size)
    return np.exp(NOISE * (math.sqrt(share) * drift + math.sqrt(1 - share) * white))


def bounds(trials, lengths, kind, paired=False):
    """Each trial's bounds on after / before, where nothing changed."""
    random = np.random.default_rng([*lengths, *(round(100 * each) for each in kind)])
    found = []
    for _ in range(trials):
        samples = [series(random, size, *kind) for size in lengths]
        old, new = (Figure(median(each), each) for each in samples)
        before_s, after_s = (np.arange(float(size)) for size in lengths)
        pairs = [(old, new, pair(before_s, samples[0], after_s, samples[1]))] if paired else []
        found.append(estimate(CYCLES, [old], [new], pairs).interval_pct)
    return 1 + np.array(found).T / 100


def intervals(trials):
    """A slowdown scales both bounds, so the same trials show how often 10% is found."""
    cases = {f"{a} and {b}": ((a, b), False) for a, b in LENGTHS} | {"60, paired": ((60, 60), True)}
    found = {
        name: [bounds(trials, lengths, kind, paired) for kind in KINDS]
        for name, (lengths, paired) in cases.items()
    }
    for title, is_found in (
        ("Intervals that leave out zero with no change", lambda low, high: (low > 1) | (high < 1)),
        ("Intervals above zero after a 10% slowdown", lambda low, _: 1.1 * low > 1),
    ):
        rows = [
            [name, *(f"{100 * np.mean(is_found(*each)):.1f}" for each in cells)]
            for name, cells in found.items()
        ]
        show(f"{title}, % of {trials} trials", ["Samples", *HEADERS], rows)


def stops(tables):
    """The shares of the groups that exit 1 and that exit 3."""
    codes = pl.concat([each.filter(quantity="time_ms")["exit_code"] for each in tables])
    return " + ".join(f"{100 * (codes == code).mean():.1f}" for code in (1, 3))


def sheet(times_ms):
    """Typed results: a workload for each row of `times_ms`, and a build for each column."""
    workloads, builds = np.indices(times_ms.shape).reshape(2, -1).astype(str)
    columns = {"workload": workloads, "build": builds, "time_ms": times_ms.ravel()}
    return pl.DataFrame(columns).with_columns(device=pl.lit("Quest 3"))


def diff(trials):
    """Runs are independent and log-normal, with the scatter given."""
    rows = []
    for scatter_pct, repeats in product((1, 2, 4), (1, 3, 5)):
        random = np.random.default_rng([scatter_pct, repeats])
        old, new = 10 * np.exp(random.normal(0, scatter_pct / 100, (2, trials, repeats)))
        cells = (
            framecast.diff(sheet(old), sheet(new * factor), max_regression=GATE_PCT)
            for factor in (1, 1.1)
        )
        rows.append([f"{scatter_pct}%", repeats, *(stops([each]) for each in cells)])
    headers = ["Scatter", "Runs a side", "No change", "10% slower"]
    show(f"diff exits 1 + exits 3, % of {trials} trials", headers, rows)


def trend(trials):
    """Builds are independent and log-normal. The newest one may be 10% slower."""
    rows = []
    for scatter_pct, earlier in product((1, 2, 4), (3, 5, 10, 30)):
        random, cells = np.random.default_rng([scatter_pct, earlier]), []
        times_ms = 10 * np.exp(random.normal(0, scatter_pct / 100, (trials, earlier + 1)))
        for factor in (1, 1.1):
            times_ms[:, -1] *= factor
            table = framecast.trend(sheet(times_ms), by="build", max_regression=GATE_PCT)
            newest = table.filter(build=str(earlier))
            cells += [stops([newest]), f"{100 * (newest['verdict'] == 'worse').mean():.1f}"]
        rows.append([f"{scatter_pct}%", earlier, *cells])
    headers = [
        "Scatter",
        "Earlier builds",
        "No change",
        "called worse",
        "10% slower",
        "called worse",
    ]
    show(f"trend exits 1 + exits 3, % of {trials} trials", headers, rows)


def takes(files):
    """Every ordered pair of the takes, and a history that ends in each such pair."""
    gate, rows = {"max_regression": GATE_PCT, **WINDOW}, {}
    with tempfile.TemporaryDirectory() as folder:
        for factor in (1, 1.1):
            new = {file: Path(folder, f"{at}.log") for at, file in enumerate(files)}
            for file, copy in new.items():
                pieces = re.split(r"(?<=App=)([\d.]+)", file.read_text(errors="replace"))
                pieces[1::2] = [f"{float(time_ms) * factor:.2f}" for time_ms in pieces[1::2]]
                copy.write_text("".join(pieces))
            found = {"diff": [], "diff --paired": [], "trend": []}
            for old, last in permutations(files, 2):
                found["diff"].append(framecast.diff(old, new[last], **gate))
                found["diff --paired"].append(framecast.diff(old, new[last], paired=True, **gate))
                builds = [*(each for each in files if each not in (old, last)), old, new[last]]
                lines = [f"w,Quest 3,{at},{each}" for at, each in enumerate(builds)]
                Path(folder, "a.csv").write_text("\n".join(["workload,device,build,file", *lines]))
                found["trend"].append(framecast.trend(Path(folder, "a.csv"), by="build", **gate))
            for name, tables in found.items():
                rows.setdefault(name, [name]).append(stops(tables))
    headers = ["Gate", "As they are", "10% more GPU time"]
    show(f"exits 1 + exits 3, % of {len(found['diff'])} pairs", headers, rows.values())


def processes():
    """A log in which the game restarts every three seconds. The time must not be quadratic."""
    line = "01-18 {:%H:%M:%S}.000  {}  1 I VrApi   : FPS=72/72,App=9.00ms,GPU%=0.74\n"
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for count in (2000, 2000, 8000):  # the first warms up
            stamps = (datetime.min + timedelta(seconds=at) for at in range(3 * count))
            log = Path(folder, "a.log")
            log.write_text("".join(line.format(t, 1000 + at // 3) for at, t in enumerate(stamps)))
            start_s = time.process_time()
            framecast.diff(log, log)
            rows.append([count, f"{time.process_time() - start_s:.2f}"])
    show("diff of a VrApi log with itself", ["Process ids", "CPU seconds"], rows[1:])


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    if sys.argv[1:2] == ["takes"]:
        takes([Path(each).resolve() for each in sys.argv[2:]])
    elif sys.argv[1:] == ["processes"]:
        processes()
    else:
        for part in (intervals, diff, trend):
            if sys.argv[2:] in ([], [part.__name__]):
                part(int(sys.argv[1]) if sys.argv[1:] else 1000)
