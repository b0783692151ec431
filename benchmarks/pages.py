"""Times pages: beside the same command's text, and until Chromium has drawn them.

    python benchmarks/pages.py

The captures are synthetic, and each run of the fleets differs from the others and misses its
target, which is the most that a page has to hold. Exits 1 if a target is missed.
"""

import contextlib
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from playwright.sync_api import sync_playwright
from timing import cost, side_by_side

FRAMECAST = [sys.executable, "-m", "framecast.cli"]
CAPTURE = Path(__file__).resolve().parent.parent / "samples/synthetic-capture.csv"
ROUNDS, MOST_MB, MOST_READY_S = 5, 10, 2
# The time since the page was asked for, once the first run's timeline is drawn.
READY = "() => document.querySelector('.xtick') && performance.now() / 1000"
random = np.random.default_rng(0)


def write_frames(path: Path, seconds: int, fps: int) -> None:
    """A frame log with CPU and GPU times, whose middle third is a third slower."""
    count = seconds * fps
    is_slow = abs(np.arange(count) / count - 0.5) < 1 / 6
    frame_ms = random.normal(1000 / fps, 0.3, count) * np.where(is_slow, 4 / 3, 1)
    table = pl.DataFrame({"frame_ms": frame_ms, "gpu_ms": 0.9 * frame_ms, "cpu_ms": 0.5 * frame_ms})
    table.write_csv(path, float_precision=3)


def write_builds(path: Path, series: int, builds: int) -> None:
    rows = [
        (f"scene {number}", "Quest 3", build, 72, 72, random.normal(9, 0.1))
        for number in range(series)
        for build in range(builds)
    ]
    names = ["workload", "device", "build", "fps", "fps_cap", "time_ms"]
    pl.DataFrame(rows, names, orient="row").write_csv(path)


def ready_s(path: Path) -> float:
    """The best of a few loads, each with nothing cached."""
    times_s = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for _ in range(ROUNDS):
            with browser.new_context(offline=True) as context:
                tab = context.new_page()
                tab.goto(f"{path.resolve().as_uri()}#run-0", wait_until="commit")
                times_s.append(tab.wait_for_function(READY).json_value())
    return min(times_s)


def figures() -> Iterator[tuple[str, float, float]]:
    """What was measured, its figure, and the most that this may be."""
    write_frames(Path("hour.csv"), 3600, 120)
    write_builds(Path("builds.csv"), 40, 30)
    for name, arguments, most in (
        ("analyze", ["analyze", CAPTURE, "--device", "Snapdragon 865"], 1.4),
        ("analyze, an hour", ["analyze", "hour.csv"], 1.4),
        ("trend, 40 series", ["trend", "builds.csv", "--by", "build"], 1.6),
    ):
        commands = {n: [*FRAMECAST, *arguments, "-o", f"{name}.{n}"] for n in ("txt", "html")}
        costs = side_by_side(commands, ROUNDS)
        yield f"{name}: page over text", costs["html"].wall_s / costs["txt"].wall_s, most
    Path("runs").mkdir()
    for number in range(1000):
        write_frames(Path(f"runs/{number}.csv"), 120, 30)
    cost([*FRAMECAST, "fleet", "runs", "-o", "out", "--target-fps", 30])
    for name, file in (("an hour", "analyze, an hour.html"), ("1,000 runs", "out/report.html")):
        yield f"{name}: MB", Path(file).stat().st_size / 1e6, MOST_MB
        yield f"{name}: seconds until ready", ready_s(Path(file)), MOST_READY_S


if __name__ == "__main__":
    is_missed = False
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name, figure, most in figures():
            print(f"{name:<36}{figure:6.2f}  at most {most}", flush=True)
            is_missed |= figure > most
    sys.exit(is_missed)
