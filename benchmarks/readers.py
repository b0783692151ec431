"""Times `analyze` on long latency dumps, recordings and workbooks, beside another framecast.

    python benchmarks/readers.py OTHER_FRAMECAST [--scale 100] [--keep FOLDER]

The files are synthetic. At a scale of 1 they have the usual size: a minute of polls, or ten
minutes of PerfDog's rows. It exits 1 if a file takes over half the other program's time.
"""

import argparse
import json
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
import xlsxwriter
from timing import side_by_side

_POLLED_S, _POLL_S, _PERIOD_NS, _DUMP_ROWS, _BOOT_NS = 60, 0.3, 16_666_667, 127, 10**14
_PERFDOG_S, _CORES = 600, 8
_GAME = "com.example.game"
_MOST = 0.5


def _polls(scale: int) -> Iterator[tuple[float, str]]:
    """A game at 60 FPS that misses one refresh in a hundred."""
    seconds = _POLLED_S * scale
    refreshes = 1 + (np.random.default_rng(0).random(seconds * 60) < 0.01)
    presents_ns = _BOOT_NS + refreshes.cumsum() * _PERIOD_NS
    rows = [f"{ns - 20_000_000}\t{ns}\t{ns - 9_000_000}\n" for ns in presents_ns.tolist()]
    for time_s in np.arange(_POLL_S, seconds, _POLL_S):
        last = int(presents_ns.searchsorted(_BOOT_NS + time_s * 1e9))
        yield float(time_s), f"{_PERIOD_NS}\n{''.join(rows[max(last - _DUMP_ROWS, 0) : last])}\n"


def write_dumps(path: Path, scale: int) -> None:
    path.write_text("".join(text for _, text in _polls(scale)), "utf-8")


def write_recording(path: Path, scale: int) -> None:
    seconds, layer = _POLLED_S * scale, f"SurfaceView[{_GAME}/{_GAME}.Main](BLAST)#12"
    manifest = {"version": 1, "recorder": "benchmark", "package": _GAME, "pids": [100]}
    manifest |= {"device": {"serial": "SYNTHETIC", "chip": "SM8250"}, "ending": "time"}
    manifest |= {"started": "2025-01-01T12:00:00Z", "seconds": seconds}
    logs = {
        "surfaceflinger": [(time_s, text, layer) for time_s, text in _polls(scale)],
        "gpu": [(second, "400000 1000000\n", "gpubusy") for second in range(seconds)],
        "gpu_clock": [(second, "500000000\n", "gpuclk") for second in range(seconds)],
    }
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("framecast-recording.json", json.dumps(manifest))
        for name, outputs in logs.items():
            lines = (dict(zip(("time_s", "text", "about"), each, strict=True)) for each in outputs)
            archive.writestr(f"{name}.jsonl", "".join(json.dumps(each) + "\n" for each in lines))


def _write_sheet(path: Path, table: pl.DataFrame, title: str | None = None) -> None:
    with xlsxwriter.Workbook(path) as book:
        page = book.add_worksheet("all")
        if title:
            page.merge_range("A1:C1", title)
        for row, cells in enumerate([table.columns, *table.rows()], bool(title)):
            page.write_row(row, 0, cells)


def write_perfdog(path: Path, scale: int) -> None:
    count, random = _PERFDOG_S * scale, np.random.default_rng(0)
    columns = {"Num": np.arange(count) + 1, "time": np.arange(count) * 1000}
    columns |= {"FPS": random.normal(59, 0.5, count).round(1), "Jank": np.zeros(count)}
    columns |= {"GUsage[%]": random.integers(50, 70, count), "GClock[MHz]": np.full(count, 600)}
    for core in range(_CORES):
        columns[f"CPUUsage{core}[%]"] = random.uniform(10, 70, count).round(1)
        columns[f"CPUClock{core}[MHz]"] = random.integers(800, 2400, count)
    _write_sheet(path, pl.DataFrame(columns).with_columns(label=pl.lit("level 1")))


def write_frame_log(path: Path, scale: int, title: str | None = None) -> None:
    count, random = _POLLED_S * 60 * scale, np.random.default_rng(0)
    frame_ms, gpu_ms = (random.normal(mean, 0.2, count).round(2) for mean in (16.67, 9))
    table = pl.DataFrame({"frame": np.arange(count), "frame_ms": frame_ms, "gpu_ms": gpu_ms})
    _write_sheet(path, table, title)


FILES = {
    "latency.txt": write_dumps,
    "recording.zip": write_recording,
    "perfdog.xlsx": write_perfdog,
    "frames.xlsx": write_frame_log,
    "frames-merged-title.xlsx": lambda path, scale: write_frame_log(path, scale, "Level 1"),
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", help="the `framecast` program to compare with")
    parser.add_argument("--scale", type=int, default=100)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--keep", type=Path, help="a folder that keeps the files for the next run")
    args = parser.parse_args()
    programs = {"this": [sys.executable, "-m", "framecast.cli"], "other": [args.other]}
    ratios = []
    print(f"{'file':26}{'MB':>6}{'this, s':>9}{'other, s':>10}{'ratio':>7}")
    with tempfile.TemporaryDirectory() as scratch:
        for name, write in FILES.items():
            if not (path := Path(args.keep or scratch, f"{args.scale}-{name}")).exists():
                write(path, args.scale)
            commands = {who: [*words, "analyze", path] for who, words in programs.items()}
            commands["other"] = ["env", "-u", "PYTHONPATH", *commands["other"]]
            this_s, other_s = (each.wall_s for each in side_by_side(commands, args.rounds).values())
            ratios.append(this_s / other_s)
            size_mb = path.stat().st_size / 1e6
            print(f"{name:26}{size_mb:6.0f}{this_s:9.2f}{other_s:10.2f}{ratios[-1]:7.2f}")
    return max(ratios) > _MOST


if __name__ == "__main__":
    sys.exit(main())
