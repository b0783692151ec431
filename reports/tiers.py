"""The report of `tiers`."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import cycle

import polars as pl

from framecast.api.tiers import Tiers
from framecast.models.devices.lists import has_installs
from framecast.models.predict.holds import NO, UNDECIDED, YES
from framecast.models.predict.presets import NO_PRESET
from framecast.models.predict.tiers import next_phones
from framecast.reports.charts import BLUE, GREEN, GREY, INK, ORANGE, PINK, RED, Gantt, Span
from framecast.reports.formatting import number, percent, shortened, span
from framecast.reports.report import (
    Abbreviated,
    Case,
    Chart,
    Columns,
    Details,
    Headline,
    Part,
    Report,
    Row,
    Share,
    Table,
    Verdict,
    noted,
)

_COLOURS = (GREEN, BLUE, ORANGE, PINK, INK)
_NEAR_ROWS = 5
_UNKNOWN_ROWS = 10
# A list up to this long is shown whole in the terminal.
_SHORT_LIST = 30
_PAGE_ROWS = 30_000
_NAME_WIDTH = 26


def build(result: Tiers) -> Report:
    # Watches, TVs and cars keep their rows, and count toward no share.
    rows = result.rows.filter(pl.col("is_handheld") | ~pl.col("is_handheld").any())
    rows = rows.with_columns(weight=pl.col("installs").fill_null(0) if has_installs(rows) else 1.0)
    parts: list[Part] = [
        *_shares(result, rows),
        *_near(rows),
        *_next(result, rows),
        _each_device(result.rows),
        *_unknown(rows),
        *noted(result.notes, *_remarks(result)),
    ]
    return Report("tiers", parts, result.sheet, map(_case, result.table.iter_rows(named=True)))


def _case(row: Row) -> Case:
    """An unknown phone is no failure."""
    verdict = {YES: "pass", NO: "fail"}.get(row["holds"], UNDECIDED)
    said = f"{number(row['fps'])} FPS ({_range(row)})" if row["fps"] else "no FPS"
    return Case(row["preset"] or "unknown", row["name"], verdict, said, [row["basis"]])


def _shares(result: Tiers, rows: pl.DataFrame) -> Iterator[Part]:
    """The headline and its chart, the heaviest preset first."""
    goals = sorted(set(result.targets.values()))
    labels = {
        name: name + f" ({fps:g} FPS)" * (len(goals) > 1) for name, fps in result.targets.items()
    }
    tiers: list[tuple[str | None, str, str]] = [
        *zip(reversed(labels), reversed(labels.values()), cycle(_COLOURS)),
        (NO_PRESET, f"below {result.presets[0]}", RED),
        (None, "unknown", GREY),
    ]
    whole, said, table, spans, end = _whole(rows), [], [], [], 0.0
    for preset, label, colour in tiers:
        own = rows.filter(pl.col("preset").eq_missing(preset))
        share = float(own["weight"].sum()) / float(rows["weight"].sum())
        table.append([label, f"{len(own):,}", Share(share)])
        if len(own):
            said.append(f"{label} {percent(100 * share)}")
            spans.append(Span(end, end := end + 100 * share, label, colour))
    answer = f"by share of {whole}: {', '.join(said)}"
    if len(rows) == 1 and (preset := rows["preset"][0]):
        answer = (
            f"{rows['name'][0]} {'holds no preset' if preset == NO_PRESET else f'gets {preset}'}"
        )
    yield Headline(f"At {' or '.join(map(number, goals))} FPS, {answer}.")
    yield Chart(
        "Tiers",
        Gantt({"": {whole: spans}}, "%"),
        Table(["Preset", "Devices", f"Of {whole}"], table),
    )


def _whole(rows: pl.DataFrame) -> str:
    return "installs" if has_installs(rows) else "devices"


def _columns(rows: pl.DataFrame) -> Columns:
    installs = {"Installs": "installs"} if has_installs(rows) else {}
    return {"Device": _name, "Preset": "preset", **installs}


def _near(rows: pl.DataFrame) -> Iterator[Table]:
    away = (pl.col("doubt_fps") / pl.col("doubt_goal")).log().abs()
    near = rows.drop_nulls("doubt").with_columns(
        low="doubt_low", high=pl.col("doubt_high").replace(math.inf, None)
    )
    near = near.sort(-pl.col("weight"), pl.col("matched_by") != "phone", away, nulls_last=True)
    columns = {**_columns(rows), "In doubt": "doubt", "Uncapped": "doubt_fps", "90% range": _range}
    some = f": {_NEAR_ROWS} of {len(near):,}" * (len(near) > _NEAR_ROWS)
    if len(near):
        yield Table.of(near.head(_NEAR_ROWS), columns, left=2, title=f"Near a boundary{some}")


def _range(row: Row) -> str:
    return span(row["low"], row["high"])


def _next(result: Tiers, rows: pl.DataFrame) -> Iterator[Table]:
    picks = next_phones(rows, result.devices)
    picks = picks.with_columns(settles_pct=100 * pl.col("settles") / rows["weight"].sum())
    columns: Columns = {
        "Device": _name,
        "Chip": "soc",
        "Run": "doubt",
        f"Settles, of {_whole(rows)}": "settles_pct",
    }
    if len(picks):
        yield Table.of(picks, columns, left=3, title="Buy or borrow next")


def _each_device(rows: pl.DataFrame) -> Part:
    """The terminal has room for a short list only."""
    figures: Columns = {
        "Limit": "limited_by",
        "FPS": "fps",
        "90% range": _range,
        "Holds": lambda row: Verdict(row["holds"]),
    }
    table = partial(Table.of, rows, most=_PAGE_ROWS, title="Each device", searchable=True)
    if len(rows) <= _SHORT_LIST:
        return table({**_columns(rows), **figures}, left=2)
    names = {**_columns(rows), "Device": "name", "Taken as": "device", "Match": "matched_by"}
    return Details(lambda: [table({**names, **figures}, left=len(names))])


def _name(row: Row) -> object:
    name, short = row["name"], shortened(row["name"], _NAME_WIDTH)
    return name if len(name) <= _NAME_WIDTH else Abbreviated(name, short, f"{short} is {name}")


def _unknown(rows: pl.DataFrame) -> Iterator[Table]:
    """Phones that share an unknown chip are one gap in the catalogue, so they share a row."""
    gaps = (
        rows.filter(pl.col("preset").is_null())
        .group_by(part=pl.coalesce("chip", "gpu", "name"), maintain_order=True)
        .agg(pl.col("weight").sum(), pl.col("basis").first(), devices=pl.len())
        .sort("weight", "devices", descending=True, maintain_order=True)
    )
    if len(gaps):
        columns: Columns = {"Name or chip": "part", "Why": "basis", "Devices": "devices"}
        yield Table.of(gaps, columns, left=2, title="Unknown", brief=_UNKNOWN_ROWS)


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
