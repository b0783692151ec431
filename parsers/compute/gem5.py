"""gem5-gpu's output: kernels and work-groups in `gpu_stats.txt`, copies in `ce_stats.txt`."""

import re
from pathlib import Path

import polars as pl

from framecast.models.compute.commands import COPY, GROUP, KERNEL
from framecast.models.notes import Note, note, warning
from framecast.parsers.compute.opencl import counted, tidied
from framecast.parsers.io.source import Format, Parsed, Source

NAME = "gem5-gpu output"
_GPU, _COPIES, _STATS = "gpu_stats.txt", "ce_stats.txt", "stats.txt"
_KERNELS, _GROUPS = "kernel times (ticks):", "shader CTA times (ticks):"
_COPY_TIMES, _COPY_SIZES = "memcpy times in ticks:", "memcpy sizes in bytes:"
_ENDING = "total kernel time"
# gem5 counts picoseconds unless it is rebuilt otherwise; `stats.txt` says so in `sim_freq`.
_TICKS_PER_S = 1e12
_NUMBER = re.compile(r"[0-9]{1,18}")


def _beside(folder: Path | None, name: str) -> Path | None:
    paths = () if folder is None else (folder / name, folder / f"{name}.gz")
    return next((path for path in paths if path.is_file()), None)


def _recognises(source: Source) -> bool:
    if source.is_folder:
        return _beside(source.path, _GPU) is not None
    marks = (_KERNELS, _COPY_TIMES, "Begin Simulation Statistics")
    return any(mark in source.head_text for mark in marks)


def _read(source: Source) -> Parsed:
    folder = source.path if source.is_folder or source.path is None else source.path.parent
    gpu = source
    if _KERNELS not in source.head_text:
        if (path := _beside(folder, _GPU)) is None:
            raise source.error(f"gem5-gpu's kernel times are in {_GPU}. Give the folder with it")
        gpu = Source(path)
    notes = [note("simulated", "These times are simulated by gem5-gpu, which names no kernels.")]
    if _ENDING not in gpu.text:
        notes.append(warning("cut-off", f"{_GPU} is cut off, so work-groups are missing"))
    parts = [_intervals(gpu, _KERNELS, KERNEL, notes), _intervals(gpu, _GROUPS, GROUP, notes)]
    if copies := _beside(folder, _COPIES):
        parts.append(_copies(Source(copies)))
        notes.append(note("untimed-copies", "Copies have no times, and may lie in the idle time."))
    else:
        notes.append(warning("no-copies", f"no {_COPIES} lies beside it, so copies are unknown"))
    table = pl.concat(parts, how="diagonal").with_columns(
        pl.col("^.*_ticks$").name.map(lambda name: name.replace("_ticks", "_us"))
        / (_ticks_per_s(folder) / 1e6),
        copies_traced=copies is not None,
    )
    return tidied(source, NAME, table, notes=notes, may_be_empty=bool(copies))


def _rows(source: Source, title: str) -> list[list[int]]:
    """The lines of numbers under `title`."""
    lines = source.text.splitlines()
    if title in (_KERNELS, _COPY_TIMES) and title not in source.text:
        raise source.error(f"expected the line {title!r}. Run the simulation to its end")
    first = next((n for n, line in enumerate(lines, 1) if line.strip() == title), len(lines))
    rows = []
    for number, line in enumerate(lines[first:], first + 1):
        if not line.strip() or line.rstrip().endswith("exit"):
            continue
        if line.lstrip()[0].isalpha():
            break
        cells = [cell.strip() for cell in line.strip().removesuffix(",").split(",")]
        if not all(map(_NUMBER.fullmatch, cells)):
            raise source.error("expected whole numbers and commas. Copy the file again", number)
        rows.append([int(cell) for cell in cells])
    return rows


def _intervals(source: Source, title: str, kind: str, warnings: list[Note]) -> pl.DataFrame:
    """A row holds a group's core and slot, then pairs of start and end, then the exit tick."""
    found: list[tuple[int | None, ...]] = []
    unfinished = 0
    for row in _rows(source, title):
        place = tuple(row[:2]) if kind == GROUP else (None, None)
        ticks = row[2:-1] if kind == GROUP else row[:-1]
        found += [(*place, *pair) for pair in zip(ticks[::2], ticks[1::2], strict=False)]
        unfinished += len(ticks) % 2
    warnings += counted(unfinished, f"{kind}s dropped because they never end")
    schema = dict.fromkeys(("core", "slot", "start_ticks", "end_ticks"), pl.Int64)
    return pl.DataFrame(found, schema, orient="row").with_columns(kind=pl.lit(kind))


def _copies(source: Source) -> pl.DataFrame:
    ticks, sizes = (
        [cell for row in _rows(source, title) for cell in row]
        for title in (_COPY_TIMES, _COPY_SIZES)
    )
    if sizes and len(sizes) != len(ticks):
        raise source.error(f"{len(ticks)} copy times but {len(sizes)} sizes. Copy the file again")
    columns = {"duration_ticks": ticks} | ({"bytes": sizes} if sizes else {})
    return pl.DataFrame(columns, dict.fromkeys(columns, pl.Int64)).with_columns(kind=pl.lit(COPY))


def _ticks_per_s(folder: Path | None) -> float:
    stats = _beside(folder, _STATS)
    found = stats and re.search(r"^sim_freq\s+([1-9][0-9]{0,17})\s", Source(stats).head_text, re.M)
    return float(found[1]) if found else _TICKS_PER_S


FORMAT = Format(NAME, _recognises, _read)
