"""Writes reference.md: `python docs/make_reference.py`.

The options are those of api/commands.py, and the quantities those of models/quantities.py. The
columns and their types are read from the tables that the functions give; columns.toml has the
meanings. A column with no meaning stops this, and so does a meaning with no column.
"""

import contextlib
import logging
import shutil
import tempfile
import tomllib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import polars as pl

import framecast as fc
from framecast.api.commands import COMMANDS, Option
from framecast.models.quantities import QUANTITIES

HERE = Path(__file__).resolve().parent
PAGE, MEANINGS = HERE / "reference.md", HERE / "columns.toml"
# Small synthetic files of every kind.
INPUTS = HERE.parent / "tests/promises/0.2.0"
# Columns that those files bring themselves: labels and counters.
THEIR_OWN = {"build", "serial", "clocks", "fragments", "read_bytes", "shaders_busy"}
# An option that this many commands have is described once.
SHARED_BY = 3


def tables() -> dict[str, list[pl.DataFrame]]:
    """Examples that between them have every column. A title's first word is its command."""
    phone = {"device": "Snapdragon 865"}
    pattern = "{role}/{device}/{serial}/{workload}.csv"
    summary = fc.run_fleet("captures", "out", pattern=pattern, jobs=1)
    link = {"chip_w": 2, "up_kb": 100, "up_mbps": 8, "wait_ms": 70}
    return {
        "analyze": [
            fc.analyze("sheet.csv"),
            fc.analyze("capture.csv", phases=True),
            *(fc.analyze("exports/snapshot.csv", by=part) for part in ("pass", "draw")),
            fc.analyze("exports/trace.csv", by="surface"),
            fc.analyze("exports/vrapi.log", follow=True),
        ],
        "analyze --by stretch": [fc.analyze("headset.log", by="stretch")],
        "advise": [fc.advise("capture.csv", **phone)],
        "predict": [
            fc.predict("capture.csv", **phone, target_fps=60, solve="pixel-scale"),
            fc.predict("capture.csv", **phone, to_file="players.csv"),
        ],
        "tiers": [fc.tiers("presets.csv", 60, to="Galaxy S23")],
        "validate": [fc.validate("sheet.csv")],
        "validate --summary": [fc.validate("sheet.csv", summary="model")],
        "calibrate": [fc.calibrate("lab.csv")],
        "diff": [fc.diff("capture.csv", "slower.csv")],
        "check": [fc.check("headset.log", budget="whole-run-budget.toml")],
        "trend": [fc.trend("builds.csv", by="build")],
        "fleet": [summary],
        **{
            f"fleet {name}.parquet": [pl.read_parquet(f"out/{name}.parquet")]
            for name in (
                "runs",
                "series",
                "seconds",
                "frames",
                "counters",
                "slow",
                "messages",
                "unread",
            )
        },
        "timeline": [fc.timeline("persistent.log")],
        "offload": [fc.offload(chip_ms=500, **link)],
        "devices": [fc.devices("Quest 2")],
        "convert samples": [fc.convert("exports/trace.csv")],
        "convert draws": [fc.convert("exports/snapshot.csv")],
        "convert runs": [fc.convert("sheet.csv")],
        "convert commands": [fc.convert("persistent.log")],
    }


def schemas() -> dict[str, dict[str, pl.DataType]]:
    with (
        tempfile.TemporaryDirectory() as scratch,
        contextlib.chdir(shutil.copytree(INPUTS, Path(scratch, "inputs"))),
    ):
        return {
            title: {k: v for each in found for k, v in each.schema.items() if k not in THEIR_OWN}
            for title, found in tables().items()
        }


def table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = (" | ".join(cell.replace("|", r"\|") for cell in row) for row in (headers, *rows))
    head, *body = (f"| {line} |" for line in lines)
    return "\n".join([head, "|---" * len(headers) + "|", *body])


def type_name(dtype: pl.DataType) -> str:
    if dtype.is_numeric():
        return "integer" if dtype.is_integer() else "number"
    return {pl.Boolean: "boolean", pl.List: "list"}.get(dtype.base_type(), "text")


def spelling(option: Option) -> str:
    if option.is_argument:
        word = option.metavar + "..." * option.many
        return word if option.required else f"[{word}]"
    return f"{', '.join(option.flags)} {option.metavar}".strip()


def options(listed: Iterable[Option]) -> str:
    rows = ((f"`{spelling(each)}`", each.description.replace("*", r"\*")) for each in listed)
    return table(("Option", "Meaning"), rows)


def columns(title: str, found: dict, meanings: dict, faults: list[str]) -> Iterator[str]:
    """A table that `extends` another lists only what it adds. Quantities have their own list."""
    own = meanings.get(title, {})
    said = meanings["common"] | own.get("columns", {})
    known = {*found.get(own.get("extends"), ()), *(QUANTITIES if own.get("quantities") else ())}
    listed = said if own.get("partial") else found[title]
    schema = {n: dtype for n, dtype in found[title].items() if n in listed and n not in known}
    faults += [f"[{title}] lacks {name}" for name in schema if name not in said]
    faults += [f"[{title}] has no column {n}" for n in own.get("columns", ()) if n not in schema]
    yield f"**Columns of `{title}`.** {own.get('rows', '')}".strip()
    rows = ((f"`{name}`", type_name(dtype), said.get(name, "")) for name, dtype in schema.items())
    yield table(("Column", "Type", "Meaning"), rows)


def parts() -> Iterator[str]:
    found, meanings = schemas(), tomllib.loads(MEANINGS.read_text("utf-8"))
    faults = [f"[{name}] is no table" for name in meanings.keys() - {*found, "common"}]
    used = {name for schema in found.values() for name in schema}
    faults += [f"[common] has no column {name}" for name in meanings["common"].keys() - used]
    taken = {
        name: [each._replace(panel=None) for each in command.options]
        for name, command in COMMANDS.items()
    }
    counts = Counter(each for own in taken.values() for each in own if each.flags)
    shared = [each for each, count in counts.items() if count >= SHARED_BY]
    yield "# Reference"
    yield "<!-- Written by `python docs/make_reference.py`. Edit its sources, not this page. -->"
    yield (
        "Every command's options and output columns, and every quantity. An unknown is null. "
        "Labels from a sheet, a path or a recording follow as text columns; one that is named "
        "like a column gets the suffix `_label`."
    )
    titles = (*COMMANDS, "Shared options", "Quantities")
    yield " · ".join(f"[{name}](#{name.lower().replace(' ', '-')})" for name in titles)
    for name, own in taken.items():
        needed = (spelling(each).split(", ")[-1] for each in own if each.required or not each.flags)
        yield from (f"## {name}", COMMANDS[name].help, f"    framecast {name} {' '.join(needed)}")
        yield options(each for each in own if each not in shared)
        also = ", ".join(f"`{each.flags[0]}`" for each in own if each in shared)
        yield f"It also takes the [shared options](#shared-options) {also}."
        titles = [title for title in found if title.split()[0] == name]
        for title in titles:
            yield from columns(title, found, meanings, faults)
        if name == "record":
            yield "Its columns are those of `analyze`."
        elif not titles:
            faults.append(f"{name} has no example in tables()")
    yield from ("## Shared options", options(shared), "## Quantities")
    yield (
        "A `median` or a `rate` is the median of the samples. A `count` is the work in a "
        "Snapshot's one frame. A figure of the `whole run` counts every second, frozen ones too."
    )
    yield table(
        ("Quantity", "Unit", "Kind", "Better", "Meaning"),
        ((f"`{q.id}`", q.unit, q.kind, q.better, q.meaning) for q in QUANTITIES.values()),
    )
    if faults:
        raise SystemExit("\n".join([f"Correct {MEANINGS.name}:", *faults]))


def page() -> str:
    return "\n\n".join(parts()) + "\n"


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
