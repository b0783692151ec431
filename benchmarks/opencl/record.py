"""Records each pair of programs as two CSVs of commands, and calibrates between the repeats.

python benchmarks/opencl/record.py FOLDER [GLOB]... [--device TEXT] [--repeats N]

FOLDER gets PAIR/before/N.csv, PAIR/after/N.csv and costs.toml.
"""

import argparse
import csv
import json
import math
import sys
import time
from fnmatch import fnmatch
from functools import partial
from pathlib import Path

from device import Device, undisturbed
from pairs import FASTER, PAIRS

from framecast.record.opencl_costs import Bench, as_toml, find

_COLUMNS = [
    "name",
    "kind",
    "queue",
    "bytes",
    "queued_ns",
    "submitted_ns",
    "start_ns",
    "end_ns",
    "core",
]


def _ticks_per_ns(device):
    """The rate of the cycle counter that jobs time themselves with."""
    rates = []
    for _ in range(3):
        PAIRS["persistent.ramp.few"].program(device, None)
        *_, start, end = device.trace()[0]
        rates.append((device.jobs[:, 2].max() - device.jobs[:, 1].min()) / (end - start))
    return max(rates)


def _write(path, rows, jobs, ticks_per_ns):
    origin = min(row[4] for row in rows)
    rows = [(*row[:4], *(ns - origin for ns in row[4:]), None) for row in rows]
    if jobs is not None:
        start, end = rows[0][6:8]
        ticks = jobs[:, 1:] - jobs[:, 1].min()
        # Both clocks time the same interval, so the jobs cannot outlast their kernel.
        times = (start + ticks / max(ticks_per_ns, ticks.max() / (end - start))).astype(int)
        rows += [
            (None, "group", *[None] * 4, *ns, core)
            for ns, core in zip(times.tolist(), jobs[:, 0].tolist(), strict=True)
        ]
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([_COLUMNS, *rows])


def _run(device, pair, way):
    device.jobs = None
    return pair.program(device, way), device.trace()


def record(folder, found, globs, repeats, tries, seconds):
    device, bench, readings = Device(found, "kernels.cl"), Bench(found), []
    pairs = {
        name: pair
        for name, pair in PAIRS.items()
        if pair.what_if not in device.lacks
        and any(fnmatch(name, g) or g == pair.half for g in globs)
    }
    ticks_per_ns, quiets, deadline = _ticks_per_ns(device), [], time.monotonic() + seconds
    for repeat in range(repeats + 1):  # the first compiles, and is not kept
        if repeat > 1 and time.monotonic() > deadline:
            break
        for n, (name, pair) in enumerate(pairs.items()):
            checksums = []
            for side, way in (("before", None), ("after", pair.what_if)):
                run = partial(_run, device, pair, way)
                (checksum, rows), quiet = undisturbed(run, tries if repeat else 1)
                checksums.append(checksum)
                if repeat:
                    quiets.append(quiet)
                    _write(folder / name / side / f"{repeat}.csv", rows, device.jobs, ticks_per_ns)
            if pair.what_if != FASTER and not math.isclose(*checksums, rel_tol=1e-5):
                sys.exit(f"{name}: the two ways give different results, {checksums}")
            if n % 12 == 0:
                readings.append(undisturbed(bench.readings, tries)[0])
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "readings.json").write_text(json.dumps(readings), encoding="utf-8")
    text = as_toml(device.name, readings)
    (folder / "costs.toml").write_text(text, encoding="utf-8")
    print(f"{quiets.count(False)} of {len(quiets)} runs had to wait for a core")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("globs", nargs="*", default=["*"], help="names in pairs.py, or a half")
    parser.add_argument("--device", default="", help="part of its name, or its platform's")
    parser.add_argument("--repeats", type=int, default=9)
    parser.add_argument("--tries", type=int, default=1, help="of a run that waits for a core")
    parser.add_argument("--seconds", type=float, default=math.inf, help="no repeat starts later")
    options = parser.parse_intermixed_args()
    found = find(options.device)
    record(options.folder, found, options.globs, options.repeats, options.tries, options.seconds)


if __name__ == "__main__":
    main()
