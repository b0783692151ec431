"""Prints what this tree answers differently from a release, on every real and sample file.

    python benchmarks/against_release.py OLD/bin/framecast [--only TEXT]... [--cache FOLDER]

It compares exit codes and rows. The release's are kept in FOLDER, so it runs each call only once.
The exit code is 1 if anything that the release gave has changed or gone.
"""

import argparse
import contextlib
import hashlib
import io
import itertools
import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import polars as pl

ROOT = Path(__file__).resolve().parent.parent
# Both sides run in a scratch folder with these links, so that rows name the same paths.
LINKS = {
    **{name: ROOT.parent / "shared" / name for name in ("corpus", "cases", "validation")},
    "sheets": ROOT / "benchmarks" / "sheets",
    "samples": ROOT / "samples",
}
CAPTURES = (
    *(f"corpus/{name}/*" for name in ("snapdragon", "quest", "frames", "perfdog", "gfxbench")),
    *("corpus/battery/*", "corpus/perfetto/*.pftrace", "cases/*/*", "samples/synthetic-*"),
)
SHEETS = (
    *("validation/*.csv", "sheets/*.csv"),
    *(f"samples/{name}.csv" for name in ("gfxbench-trex", "nightly", "presets")),
)
TRACES = (
    *("corpus/compute/*.json", "corpus/compute/gem5-*", "samples/pocl-*", "samples/opencl/*/*/1.*"),
    *("samples/speech.csv", "cases/inputs/*itrace*", "cases/inputs/tau-*"),
)
# The device of a capture whose name starts like this.
DEVICES = {"quest2": "Quest 2", "quest3": "Quest 3", "questpro": "Quest Pro", "": "Snapdragon 865"}
# Each first file is compared with all the others of its pattern.
PAIRS = {
    "corpus/quest/quest3-moss.vrapi.log": "corpus/quest/*moss*",
    "corpus/snapdragon/mi10-msaa-1080p.csv": "corpus/snapdragon/mi10-*",
    "cases/runs/steady-60.csv": "cases/runs/*.csv",
    "cases/gates/other-app-before.csv": "cases/gates/other-app-*",
    "cases/phones/pixel-603-471.zip": "cases/phones/*",
    "cases/verdicts/steady.log": "cases/verdicts/*.log",
    "samples/pocl-steps.log": "samples/pocl-*",
    "corpus/compute/wave2d-sync.tau.json": "corpus/compute/*.json",
}
BUDGET = "--budget cases/gates/55fps.toml"
TARGETS = "--to 'Galaxy S23' --to 'Galaxy A54' --target-fps 60"
LINK = "--chip-w 2 --up-kb 100 --up-mbps 8 --wait-ms 70"

# These say which row it is. Rows that agree in all of them are paired in order.
KEYS = (
    *("file", "process", "scope", "context", "workload", "device", "build", "name", "line"),
    *("source_line", "model", "measure", "scenario", "radio", "bound", "metric", "quantity"),
)
# Their wording is not promised.
PROSE = ("basis", "note", "sources")


def found(*patterns: str) -> list[str]:
    paths = (path for pattern in patterns for path in sorted(Path().glob(pattern)))
    return [shlex.quote(path.as_posix()) for path in paths if path.suffix not in (".toml", ".md")]


def calls() -> Iterator[str]:
    for file in found(*CAPTURES):
        name = Path(file).name
        device = next(f"--device '{v}'" for k, v in DEVICES.items() if name.startswith(k))
        yield from (f"analyze {file}", f"convert {file}", f"check {file} {BUDGET}")
        yield f"analyze {file} {device} --target-fps 60 --by stretch"
        yield f"predict {file} {device} {TARGETS}"
        if not file.startswith("cases"):
            yield f"analyze {file} {device} --phases"
    for file in found("cases/inputs/snapshot-*", "cases/inputs/per-draw.log"):
        yield f"analyze {file} --by draw"
    for file in found("cases/inputs/trace-*", "cases/inputs/render-stages.log"):
        yield f"analyze {file} --by surface"
    for file in found("corpus/quest/*-moss.vrapi.log"):
        yield f"analyze {file} --start 120 --end 540"
    for headset in ("quest2", "quest3"):
        logs = f"corpus/quest/{headset}-moss.vrapi.log corpus/battery/{headset}-moss.battery.log"
        yield f"analyze {logs} --join"
    yield "analyze cases/verdicts/power-save.log --follow"
    for index, sheet in enumerate(found(*SHEETS)):
        yield from (f"{name} {sheet}" for name in ("analyze", "convert", "calibrate", "validate"))
        yield from (f"predict {sheet} {TARGETS}", f"check {sheet} {BUDGET}")
        yield f"validate {sheet} --split pairs --summary workload"
        yield f"fleet {sheet} -o {Path(sheet).stem}.{index} --jobs 1"
    yield "validate samples/gfxbench-trex.csv --split leave-one-out"
    yield "validate cases/gates/unscored.csv --max-error 25"
    for before, pattern in PAIRS.items():
        yield from (f"diff {before} {after} --max-regression 5" for after in found(pattern))
    for before, after in itertools.combinations(found("corpus/quest/quest3-moss*"), 2):
        yield f"diff {before} {after} --start 120 --end 540 --max-regression 5"
    for sheet in found("samples/nightly.csv", "cases/gates/order-*"):
        yield f"trend {sheet} --by build --max-regression 5"
    yield "diff samples/nightly.csv samples/nightly.csv --max-regression 5"
    yield "tiers samples/presets.csv --target-fps 60"
    for devices in found("samples/players.csv", "corpus/play/*", "cases/gates/*devices.csv"):
        yield f"tiers samples/presets.csv --target-fps 60 --to-file {devices}"
    for folder in ("corpus/quest", "corpus/frames", "corpus/snapdragon", "cases/runs"):
        out = Path(folder).name
        yield f"fleet {folder} -o {out} --jobs 1"
        yield from (f"check {out} {BUDGET}", f"diff {out} {out} --max-regression 5")
    for trace in found(*TRACES):
        yield from (f"timeline {trace}", f"convert {trace}")
    for folder in found("samples/opencl/*"):
        yield f"diff {folder}/before {folder}/after"
    yield from (f"offload samples/pocl-steps.log {LINK}", f"offload --chip-ms 500 {LINK}")
    yield "devices"


def place(folder: Path, call: str) -> Path:
    """Where a call's answer is kept. It moves when a file that the call names is edited."""
    digest = hashlib.sha256(call.encode())
    for word in shlex.split(call):
        if Path(word).is_file():
            digest.update(Path(word).read_bytes())
    return folder / f"{digest.hexdigest()[:20]}.json"


def answer(folder: Path, lines: list[str]) -> None:
    """Runs the calls in this process, with the framecast that it imports."""
    from framecast.cli import main

    for call in lines:
        is_live = "--follow" in call
        sys.argv = ["framecast", *shlex.split(call), "--format", "jsonl" if is_live else "parquet"]
        out, err, code = io.TextIOWrapper(io.BytesIO()), io.StringIO(), 0
        with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            try:
                main()
            except SystemExit as stop:
                code = stop.code or 0
            except (Exception, pl.exceptions.PanicException) as error:
                code = "crash"
                print(repr(error), file=err)
        out.flush()
        path = place(folder, call)
        if data := out.buffer.getvalue():
            table = pl.read_ndjson(data, infer_schema_length=None) if is_live else None
            (pl.read_parquet(data) if table is None else table).write_parquet(rows_at(path))
        path.write_text(json.dumps({"call": call, "code": code, "said": err.getvalue()}))


def rows_at(path: Path) -> Path:
    return path.with_suffix(".parquet")


def differences(old: pl.DataFrame, new: pl.DataFrame, share: float, added: Counter) -> list[str]:
    shared = [name for name in old.columns if name in new.columns]
    said = [f"column {name} is gone" for name in old.columns if name not in shared]
    added.update(f"column {name}" for name in new.columns if name not in shared)
    keys = [name for name in KEYS if name in shared]
    label = next((pl.col(name) for name in ("quantity", "metric") if name in keys), pl.lit("rows"))
    old, new = (
        table.select(shared)
        .with_columns(pl.col(keys).cast(str))
        .with_columns(_nth=pl.int_range(pl.len()).over(keys or pl.lit(0)), _label=label)
        for table in (old, new)
    )
    on = {"on": [*keys, "_nth"], "nulls_equal": True, "maintain_order": "left"}
    added.update(f"{name} row" for name in new.join(old, how="anti", **on)["_label"])
    if gone := Counter(old.join(new, how="anti", **on)["_label"]):
        said.append("gone: " + ", ".join(f"{name} x{count}" for name, count in gone.items()))
    both = old.join(new, suffix="_new", **on)
    for column in (name for name in shared if name not in (*keys, *PROSE)):
        cells = both.select("_label", was=column, now=f"{column}_new")
        said += changes(column, cells, share)
    return said


def changes(column: str, cells: pl.DataFrame, share: float) -> list[str]:
    """A figure's largest change for each quantity. What all quantities share is said once."""
    was, now = pl.col("was"), pl.col("now")
    if all(cells[name].dtype.is_numeric() for name in ("was", "now")):
        cells = cells.cast({"was": pl.Float64, "now": pl.Float64})
        moved = was.ne_missing(now) & ~was.is_close(now, rel_tol=share, abs_tol=1e-9).fill_null(
            False
        )
        cells = cells.filter(moved).sort((now / was - 1).abs(), descending=True)
    else:
        texts = [
            [None if v is None else str(v) for v in cells[n].to_list()] for n in ("was", "now")
        ]
        cells = cells.with_columns(
            was=pl.Series(texts[0], dtype=str), now=pl.Series(texts[1], dtype=str)
        ).filter(was.ne_missing(now))
    worst = cells.group_by("_label", maintain_order=True).agg(was.first(), now.first(), pl.len())
    alike = worst.group_by("was", "now", maintain_order=True).agg("_label", pl.col("len").sum())
    return [
        f"{names[0] if len(names) == 1 else f'{len(names)} quantities'}.{column} "
        f"{shown(before)} -> {shown(after)}{f' x{count}' if count > 1 else ''}"
        for before, after, names, count in alike.rows()
    ]


def shown(value: object) -> str:
    return f"{value:.5g}" if isinstance(value, float) else str(value)[:40]


def compare(old: Path, new: Path, share: float, added: Counter) -> list[str]:
    before, after = (json.loads(path.read_text()) for path in (old, new))
    said = []
    if before["code"] != after["code"]:
        why = (after["said"].strip().splitlines() or [""])[-1] if after["code"] else ""
        said.append(f"exit {before['code']} -> {after['code']} {why[:120]}".strip())
    if rows_at(old).exists() and rows_at(new).exists():
        tables = (pl.read_parquet(rows_at(path)) for path in (old, new))
        said += differences(*tables, share, added)
    elif rows_at(old).exists():
        said.append("no rows")
    return said


def linked(folder: Path) -> Path:
    folder.mkdir()
    for name, target in LINKS.items():
        (folder / name).symlink_to(target)
    return folder


def start(
    python: Path | str, lines: list[str], cwd: Path, into: Path, env: dict[str, str]
) -> subprocess.Popen:
    (cwd / "calls.txt").write_text("\n".join(lines))
    command = [python, Path(__file__).resolve(), "--answer", into]
    return subprocess.Popen(command, cwd=cwd, env=env | {"POLARS_MAX_THREADS": "1"})


def with_fleets(chosen: list[str], lines: list[str]) -> list[str]:
    """A gate on a fleet's output needs the call that writes it."""
    named = {word for call in chosen for word in call.split()[1:3]}
    writers = {call for call in lines if call.startswith("fleet") and call.split()[3] in named}
    return [call for call in lines if call in writers or call in chosen]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("release", type=Path, help="a released framecast, in its environment")
    parser.add_argument("--only", action="append", default=[], help="calls that hold each TEXT")
    parser.add_argument("--cache", type=Path, help="where the release's answers are kept")
    parser.add_argument("--tolerance", type=float, default=0.01, help="in percent; default 0.01")
    parser.add_argument("--most", type=int, default=6, help="changes shown for a call; default 6")
    asked = parser.parse_args()
    python = asked.release.absolute().with_name("python")
    alone = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    version = subprocess.check_output([asked.release, "--version"], env=alone, text=True).split()[1]
    cache = (asked.cache or Path(tempfile.gettempdir(), "frozen")).absolute() / version
    cache.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        old, new = (linked(Path(scratch, side)) for side in ("old", "new"))
        with contextlib.chdir(new):
            lines = list(dict.fromkeys(calls()))
            chosen = [call for call in lines if all(text in call for text in asked.only)]
            unknown = [call for call in chosen if not place(cache, call).exists()]
            sides = [
                start(python, with_fleets(unknown, lines), old, cache, alone),
                start(sys.executable, with_fleets(chosen, lines), new, new, dict(os.environ)),
            ]
            if any([side.wait() for side in sides]):  # noqa: C419
                raise SystemExit("One side stopped before its last call")
            changed = 0
            for command in dict.fromkeys(call.split()[0] for call in chosen):
                own, added = [call for call in chosen if call.split()[0] == command], Counter()
                print(f"== {command}: {len(own)} calls")
                for call in own:
                    places = place(cache, call), place(new, call)
                    said = compare(*places, asked.tolerance / 100, added)
                    if len(said) > asked.most:
                        said[asked.most :] = [f"and {len(said) - asked.most} more"]
                    if said:
                        changed += 1
                        print(f"{call.partition(' ')[2]}\n    {'; '.join(said)}")
                if added:
                    print("new:", ", ".join(f"{name} x{n}" for name, n in added.most_common()))
    print(f"{changed} of {len(chosen)} calls differ from {version}")
    return 1 if changed else 0


if __name__ == "__main__":
    if sys.argv[1:2] == ["--answer"]:
        answer(Path(sys.argv[2]), Path("calls.txt").read_text().splitlines())
    else:
        sys.exit(main())
