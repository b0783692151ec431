"""Times an hour of Unreal's CSV profiler, beside Polars reading the used columns of a regular file.

    python benchmarks/unreal.py [--minutes 60] [--keep FOLDER]

The capture is synthetic: 60 FPS and 350 columns, of which 50 appear late, with events, a closing
header and metadata. The regular file has the same rows, all of full width. Reading is timed
without imports. It exits 1 if that takes over twice Polars' CPU time, or `analyze` over 500 MB.
"""

import argparse
import math
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
from timing import cost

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
_READER = "from framecast.parsers import registry; list(registry.known_formats())"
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
        polars = f"polars.read_csv({str(regular)!r}, columns={['EVENTS', *_USED]})"
        ours = f"registry.parse({str(capture)!r}, whole=False)"
        commands = {
            "Polars' start": ["-c", "import polars"],
            "Polars": ["-c", f"import polars; {polars}"],
            "reader's start": ["-c", _READER],
            "reader": ["-c", f"{_READER}; {ours}"],
            "analyze": ["-m", "framecast.cli", "analyze", capture],
        }
        cpu_s, peak_bytes = dict.fromkeys(commands, math.inf), dict.fromkeys(commands, 0)
        for name, words in [*commands.items()] * args.rounds:
            before = os.times()
            peak_bytes[name] = max(peak_bytes[name], cost([sys.executable, *words]).peak_bytes)
            cpu_s[name] = min(cpu_s[name], sum(os.times()[2:4]) - sum(before[2:4]))
        print(f"{capture.stat().st_size / 1e6:.0f} MB\n{'':16}{'CPU s':>6}{'peak MB':>9}")
    for name in commands:
        print(f"{name:16}{cpu_s[name]:6.2f}{peak_bytes[name] / 1e6:9.0f}")
    own_s = cpu_s["reader"] - cpu_s["reader's start"], cpu_s["Polars"] - cpu_s["Polars' start"]
    reading, whole = own_s[0] / own_s[1], cpu_s["analyze"] / cpu_s["Polars"]
    print(f"Reading takes {reading:.2f} times Polars' time, and all of analyze {whole:.2f} times.")
    return reading > _MOST_RATIO or peak_bytes["analyze"] > _MOST_BYTES


if __name__ == "__main__":
    sys.exit(main())
