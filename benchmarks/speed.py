"""Times framecast beside the DuckDB queries that a user would write instead.

    python benchmarks/speed.py                       prints the figures
    python benchmarks/speed.py --write               also puts them in docs/performance.md
    python benchmarks/speed.py --against OTHER/bin/python    also times another installation
    python benchmarks/speed.py --formats             how each format's time grows with its size

The fleets are links to the real captures in ../shared/corpus, and the queries are those of
../shared/peers. The long files are synthetic. Exits 1 if a target is missed.
"""

import argparse
import os
import platform
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from itertools import cycle
from pathlib import Path

import timeline_scale
from captures import DEVICE, DEVICES, write_capture, write_sheet
from long_files import WRITERS
from timing import Cost, cost, side_by_side

from framecast.fleet.local import usable_cores

ROOT = Path(__file__).resolve().parent.parent
PAGE, SHARED = ROOT / "docs/performance.md", ROOT.parent / "shared"
MB = 1_000_000
ROUNDS, MOST_TENFOLD, MOST_SLOWER = 5, 11, 1.15
OWN, OTHER, DUCKDB = "framecast", "the other", "DuckDB"
QUERY = "import duckdb, sys; duckdb.sql(open(sys.argv[1]).read()).fetchall()"

# What is timed, framecast's arguments, the peer's query, and the most times its time.
Work = tuple[str, Sequence[object], str | None, float | None]


def framecast(*arguments: object, python: str = sys.executable) -> list[object]:
    return [python, "-m", "framecast.cli", *arguments]


def linked(pattern: str, count: int, name: str) -> None:
    """`count` files, which are the corpus's in turn."""
    folder = Path(name).parent
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    copies = [shutil.copy(each, Path()) for each in sorted((SHARED / "corpus").glob(pattern))]
    for number, copy in zip(range(count), cycle(copies)):
        os.link(copy, name.format(number))
    for copy in copies:
        Path(copy).unlink()


def works() -> Iterator[Work]:
    """Each comes once its input is in the current folder."""
    for count, most in ((300, 2.8), (3000, 2)):
        linked("quest/*.vrapi.log", count, "logs/{}.log")
        yield f"`fleet`, {count:,} VrApi logs", ["fleet", "logs", "-o", "out"], "vrapi", most
    linked("snapdragon/mi10-msaa-1080p.csv", 1000, "lab/run{}.csv")
    fleet = ["fleet", "lab", "-o", "out", "--device", "Mi 10"]
    yield "`fleet`, 1,000 Realtime captures", fleet, "realtime", 1
    yield "`analyze`, one of them", ["analyze", "lab/run0.csv", "--device", "Mi 10"], None, None
    write_capture(Path("in.csv"), 550 * MB, 0)
    yield "`analyze`, a capture of 550 MB", ["analyze", "in.csv", "--device", DEVICE], None, None
    write_sheet(Path("in.csv"), 2500)
    targets = [word for device in DEVICES for word in ("--to", device)]
    predict = ["predict", "in.csv", *targets, "-o", "out.parquet"]
    yield f"`predict`, 2,500 workloads onto {len(DEVICES)} devices", predict, None, None
    timeline_scale.write_trace(Path("in.csv"), 100_000)
    timeline = ["timeline", "in.csv", "--what-if", "persistent"]
    yield "`timeline`, 100,000 commands", timeline, None, None


def speed(against: str | None) -> tuple[str, bool]:
    rows, is_met = [], True
    for name, arguments, peer, most in works():
        commands = {OWN: framecast(*arguments)}
        if peer:
            commands[DUCKDB] = [sys.executable, "-c", QUERY, SHARED / f"peers/{peer}.sql"]
        if against:
            others = ["other" if each == "out" else each for each in arguments]
            commands[OTHER] = framecast(*others, python=against)
        costs = side_by_side(commands, ROUNDS, before=clear_outputs)
        cells = [name, shown(costs[OWN])]
        for rival, limit in ((DUCKDB, most), (OTHER, MOST_SLOWER))[: 1 + bool(against)]:
            ratio = costs[OWN].wall_s / costs[rival].wall_s if rival in costs else None
            cells.append(judged(ratio, limit) if ratio else "")
            is_met &= ratio is None or ratio <= limit
        rows.append(cells)
    headers = ("Work", OWN, "Over DuckDB's time", "Over the other's")[: len(rows[0])]
    packages = ", ".join(f"{name} {version(name)}" for name in ("polars", "duckdb"))
    machine = f"{usable_cores()} cores ({platform.machine()}, {platform.system()})"
    return f"{table(headers, rows)}\n\nMeasured on {machine}, with {packages}.", is_met


def clear_outputs() -> None:
    for folder in ("out", "other"):
        shutil.rmtree(folder, ignore_errors=True)


def formats() -> tuple[str, bool]:
    rows, is_met = [], True
    for name, write in WRITERS.items():
        costs = []
        for size_bytes in (6 * MB, 60 * MB):
            write(Path("long"), size_bytes, 0)
            costs.append(cost(framecast("analyze", "long")))
        ratio = costs[1].wall_s / costs[0].wall_s
        rows.append((name, *map(shown, costs), judged(ratio, MOST_TENFOLD)))
        is_met &= ratio <= MOST_TENFOLD
    return table(("`analyze`", "6 MB", "60 MB", "Ratio of times"), rows), is_met


def judged(ratio: float, most: float) -> str:
    return f"{ratio:.2f} (target {most:g}{'' if ratio <= most else ', **missed**'})"


def shown(found: Cost) -> str:
    return f"{found.wall_s:.2f} s, {found.peak_bytes / MB:,.0f} MB"


def table(headers: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (headers, ["---"] * len(headers), *rows))


def rewrite(text: str) -> None:
    start, end = "<!-- speed: start -->", "<!-- speed: end -->"
    before, rest = PAGE.read_text("utf-8").split(start)
    PAGE.write_text(f"{before}{start}\n{text}\n{end}{rest.split(end)[1]}", "utf-8", newline="\n")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--write", action="store_true", help="rewrite docs/performance.md")
    parser.add_argument("--against", metavar="PYTHON", help="the Python of another installation")
    parser.add_argument("--formats", action="store_true", help="time each format at two sizes")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        # Every program runs from compiled code, as after `pip install`: its first round compiles.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = str(Path(folder, "bytecode"))
        os.chdir(folder)
        cost(framecast("analyze", ROOT / "samples/synthetic-capture.csv"))
        text, is_met = formats() if options.formats else speed(options.against)
    print(text)
    if options.write and not options.formats:
        rewrite(text)
    return int(not is_met)


if __name__ == "__main__":
    sys.exit(main())
