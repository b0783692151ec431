"""The report of `tiers`."""

import math
from collections.abc import Iterator

import polars as pl

from framecast.api.tiers import Tiers
from framecast.models.devices.lists import has_installs
from framecast.models.predict.holds import NO, UNDECIDED, YES
from framecast.models.predict.presets import NO_PRESET
from framecast.models.predict.tiers import next_phones
from framecast.models.tables import Row
from framecast.reports.charts import Marks
from framecast.reports.columns import BRIEF_ROWS, Cell, Columns, Table, titled
from framecast.reports.formatting import number, percent, shortened, span
from framecast.reports.report import Case, Details, Headline, Part, Report, noted

_NEAR_ROWS = 5
# A list up to this long is shown whole in the terminal.
_SHORT_LIST = 30
_NAME_WIDTH = 26


def build(result: Tiers) -> Report:
    # Watches, TVs and cars keep their rows, and count toward no share.
    rows = result.rows.filter(pl.col("is_handheld") | ~pl.col("is_handheld").any())
    rows = rows.with_columns(weight=pl.col("installs").fill_null(0) if has_installs(rows) else 1.0)
    parts = [*_shares(result, rows), _near(rows), _next(result, rows), _each_device(result.rows)]
    parts += [_unknown(rows), *noted(result.notes, *_remarks(result))]
    return Report("tiers", parts, result.sheet, map(_case, result.table.iter_rows(named=True)))


def _case(row: Row) -> Case:
    """An unknown phone is no failure."""
    verdict = {YES: "pass", NO: "fail"}.get(row["holds"], UNDECIDED)
    said = f"{number(row['fps'])} FPS ({span(row['low'], row['high'])})" if row["fps"] else "no FPS"
    return Case(row["preset"] or "unknown", row["name"], verdict, said, [row["basis"]])


def _shares(result: Tiers, rows: pl.DataFrame) -> Iterator[Part]:
    """The headline and its chart, the heaviest preset first."""
    goals = sorted(set(result.targets.values()))
    tiers: dict[str | None, str] = {
        name: f"{name} ({fps:g} FPS)" if goals[1:] else name
        for name, fps in reversed(list(result.targets.items()))
    }
    tiers |= {NO_PRESET: f"below {next(iter(result.targets))}", None: "unknown"}
    weights = {
        name: rows["weight"].filter(rows["preset"].eq_missing(p)) for p, name in tiers.items()
    }
    lines = [(name, len(own), own.sum()) for name, own in weights.items()]
    table = pl.DataFrame(lines, ["preset", "devices", "share"], orient="row")
    table = table.with_columns(pl.col("share") / pl.sum("share"))
    said = (f"{name} {percent(100 * share)}" for name, count, share in table.iter_rows() if count)
    whole = _whole(rows)
    answer = f"by share of {whole}: {', '.join(said)}"
    if len(rows) == 1 and (preset := rows["preset"][0]):
        gets = "holds no preset" if preset == NO_PRESET else f"gets {preset}"
        answer = f"{rows['name'][0]} {gets}"
    yield Headline(f"At {' or '.join(map(number, goals))} FPS, {answer}.")
    columns: Columns = {
        "Preset": "preset",
        "Devices": ("{:,}".format, "devices"),
        f"Of {whole}": "share",
    }
    chart = Marks(f"% of {whole}", "preset", 100 * pl.col("share"))
    yield Table(table, columns, heading="Tiers", chart=chart)


def _whole(rows: pl.DataFrame) -> str:
    return "installs" if has_installs(rows) else "devices"


def _named(rows: pl.DataFrame) -> Columns:
    installs = "installs" if has_installs(rows) else None
    return {"Device": (_name, "name"), "Preset": "preset", "Installs": installs}


def _name(name: str) -> Cell:
    short = shortened(name, _NAME_WIDTH)
    return Cell(name, short=short, key=f"{short} is {name}" if len(name) > _NAME_WIDTH else "")


def _near(rows: pl.DataFrame) -> Table:
    away = (pl.col("doubt_fps") / pl.col("doubt_goal")).log().abs()
    near = rows.drop_nulls("doubt").with_columns(pl.col("doubt_high").replace(math.inf, None))
    near = near.sort(-pl.col("weight"), pl.col("matched_by") != "phone", away, nulls_last=True)
    columns: Columns = {
        **_named(rows),
        **{"In doubt": "doubt", "Uncapped": "doubt_fps"},
        "90% range": (span, "doubt_low", "doubt_high"),
    }
    some = f": {_NEAR_ROWS} of {len(near):,}" if len(near) > _NEAR_ROWS else ""
    return Table(near.head(_NEAR_ROWS), columns, f"Near a boundary{some}")


def _next(result: Tiers, rows: pl.DataFrame) -> Table:
    picks = next_phones(rows, result.devices)
    picks = picks.with_columns(settles_pct=100 * pl.col("settles") / rows["weight"].sum())
    columns: Columns = {"Device": (_name, "name"), "Chip": "soc", "Run": "doubt"}
    settles = {f"Settles, of {_whole(rows)}": "settles_pct"}
    return Table(picks, {**columns, **settles}, "Buy or borrow next")


def _each_device(rows: pl.DataFrame) -> Part:
    """The terminal has room for a short list only."""
    is_short = len(rows) <= _SHORT_LIST
    columns: Columns = {
        **_named(rows),
        **({} if is_short else {"Taken as": "device", "Match": "matched_by"}),
        **{"Limit": "limited_by", "FPS": "fps"},
        "90% range": (span, "low", "high"),
        "Holds": "holds",
    }
    table = Table(rows, columns, "Each device")
    return table if is_short else Details([table])


def _unknown(rows: pl.DataFrame) -> Table:
    """Phones that share an unknown chip are one gap in the catalogue, so they share a row."""
    gaps = (
        rows.filter(pl.col("preset").is_null())
        .group_by(part=pl.coalesce("chip", "gpu", "name"), maintain_order=True)
        .agg(pl.col("weight").sum(), why=pl.col("basis").first(), devices=pl.len())
        .sort("weight", "devices", descending=True, maintain_order=True)
    )
    columns = {"Name or chip": "part", **titled("why", "devices")}
    return Table(gaps, columns, "Unknown", brief=BRIEF_ROWS)


def _remarks(result: Tiers) -> Iterator[str]:
    rows = result.rows
    if not result.native:
        yield "Every phone renders at the measured size. --native uses each one's screen."
    elif blind := rows.drop_nulls("preset")["pixels"].null_count():
        yield f"Devices with no known screen keep the measured size: {blind:,}."
    if others := len(rows) - rows["is_handheld"].sum():
        yield f"Watches, TVs and cars have rows, but are left out of the shares: {others:,}."
    remarks = rows.filter(matched_by="phone")["remark"].drop_nulls().unique(maintain_order=True)
    yield from (f"{each}." for each in remarks.head(_NEAR_ROWS))
    yield "The `basis` column of -o FILE.csv has what each row assumes."
