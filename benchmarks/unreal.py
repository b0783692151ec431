"""Times an hour of Unreal's CSV profiler, beside Polars reading the used columns of a regular file.

    python benchmarks/unreal.py [--minutes 60] [--keep FOLDER]

The capture is synthetic: 60 FPS and 350 columns, of which 50 appear late, with events, a closing
header and metadata. The regular file has the same rows, all of full width. Both programs are timed
whole, from their start. It exits 1 if reading takes over twice Polars' time, or over 500 MB.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
from timing import side_by_side

_COLUMNS, _LATE, _FPS = 350, 50, 60
_MOST_RATIO, _MOST_BYTES = 2, 500e6
# The usual value of each column that is read. Real captures have them near the right.
_USED = {
    "FrameTime": 16.67,
    "GameThreadTime": 9,
    "RenderThreadTime": 7,
    "RHIThreadTime": 4,
    "GPUTime": 11,
    "AndroidCPU/CPUTemp": 41,
    "AndroidCPU/CPUFreqMHzGroup0": 1800,
}
_METADATA = (
    "[HasHeaderRowAtEnd],1,[platform],Android,[cpu],maker|model|Adreno (TM) 740,"
    '[targetframerate],60,[commandline]," -csvCaptureFrames=216000"\n'
)


def write(capture: Path, regular: Path, minutes: int) -> None:
    random, early = np.random.default_rng(0), _COLUMNS - _LATE - len(_USED) - 1
    names = ["EVENTS", *(f"Exclusive/Stat{n}" for n in range(early)), *_USED]
    late_names = [f"Late/Stat{n}" for n in range(_LATE)]

    def cells(count: int) -> list[str]:
        """As in a real capture, half are counts and half times."""
        values = random.exponential(1, (101, count))
        return [",".join(f"{x:.{4 * (n % 2)}f}" for n, x in enumerate(row)) for row in values]

    lefts, rights, whole = cells(early), cells(_LATE), ",".join(names + late_names) + "\n"
    frames = random.normal(1, 0.01, (minutes * 60 * _FPS, len(_USED))) * list(_USED.values())
    with capture.open("w") as growing, regular.open("w") as even:
        growing.write(",".join(names) + "\n")
        even.write(whole)
        for n, used in enumerate(frames):
            event = f"LoadMap Level{n // 36_000}" if n % 36_000 == 0 else "GC" * (n % 3600 == 1)
            row = f"{event},{lefts[n % 101]},{','.join(f'{x:.4f}' for x in used)}"
            growing.write(f"{row},{rights[n % 101]}\n" if n > 600 else f"{row}\n")
            even.write(f"{row},{rights[n % 101]}\n")
        growing.write(whole + _METADATA)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=60)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--keep", type=Path, help="a folder that keeps the files for the next run")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        capture, regular = (
            Path(args.keep or scratch, f"{args.minutes}-{name}.csv")
            for name in ("unreal", "regular")
        )
        if not capture.exists():
            write(capture, regular, args.minutes)
        polars = f"import polars; polars.read_csv({str(regular)!r}, columns={['EVENTS', *_USED]})"
        reading = f"import framecast; framecast.convert({str(capture)!r})"
        commands = {
            "polars": [sys.executable, "-c", polars],
            "convert": [sys.executable, "-c", reading],
            "analyze": [sys.executable, "-m", "framecast.cli", "analyze", capture],
        }
        costs = side_by_side(commands, args.rounds)
        print(f"{capture.stat().st_size / 1e6:.0f} MB\n{'':10}{'s':>6}{'ratio':>7}{'peak MB':>9}")
    ratios = {name: each.wall_s / costs["polars"].wall_s for name, each in costs.items()}
    for name, each in costs.items():
        print(f"{name:10}{each.wall_s:6.2f}{ratios[name]:7.2f}{each.peak_bytes / 1e6:9.0f}")
    return ratios["analyze"] > _MOST_RATIO or costs["analyze"].peak_bytes > _MOST_BYTES


if __name__ == "__main__":
    sys.exit(main())
