"""The report of `tiers`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import polars as pl

from framecast.api.tiers import Tiers
from framecast.models.predict.holds import NO, UNDECIDED, YES
from framecast.models.predict.presets import NO_PRESET
from framecast.models.predict.tiers import has_installs, next_phones, weights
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


@dataclass(frozen=True)
class _Tier:
    label: str
    colour: str
    devices: int
    # Of the list's installs, and of its devices.
    installed: float
    listed: float


def build(result: Tiers) -> Report:
    tiers = list(_tiers(result))
    parts: list[Part] = [
        Headline(_headline(result, tiers)),
        _shares(result, tiers),
        *_near(result),
        *_next(result),
        _each_device(result.rows),
        *_unknown(result.rows),
        *noted(result.notes, *_remarks(result)),
    ]
    return Report(
        "tiers", parts, subject=result.sheet, cases=map(_case, result.table.iter_rows(named=True))
    )


def _case(row: Row) -> Case:
    """An unknown phone is no failure."""
    verdict = {YES: "pass", NO: "fail"}.get(row["holds"], UNDECIDED)
    said = f"{number(row['fps'])} FPS ({span(row['low'], row['high'])})" if row["fps"] else "no FPS"
    return Case(row["preset"] or "unknown", row["name"], verdict, said, [row["basis"]])


def _tiers(result: Tiers) -> Iterator[_Tier]:
    """The heaviest first."""
    rows = result.rows.with_columns(weight=weights(result.rows))
    kinds: list[tuple[str | None, str, str]] = [
        (preset, preset, _COLOURS[place % len(_COLOURS)])
        for place, preset in enumerate(reversed(result.presets))
    ]
    kinds += [(NO_PRESET, f"below {result.presets[0]}", RED), (None, "unknown", GREY)]
    for preset, label, colour in kinds:
        own = rows.filter(pl.col("preset").eq_missing(preset))
        installed = float(own["weight"].sum()) / float(rows["weight"].sum())
        yield _Tier(label, colour, len(own), installed, len(own) / len(rows))


def _headline(result: Tiers, tiers: Sequence[_Tier]) -> str:
    at = f"At {number(result.target_fps)} FPS"
    if len(result.rows) == 1 and (row := result.rows.row(0, named=True))["preset"]:
        gets = "holds no preset" if row["preset"] == NO_PRESET else f"gets {row['preset']}"
        return f"{at}, {row['name']} {gets}."
    whole = "installs" if has_installs(result.rows) else "devices"
    shares = (f"{tier.label} {percent(100 * tier.installed)}" for tier in tiers if tier.devices)
    return f"{at}, by share of {whole}: {', '.join(shares)}."


def _shares(result: Tiers, tiers: Sequence[_Tier]) -> Chart:
    installs = has_installs(result.rows)
    lanes = {"installs": [tier.installed for tier in tiers]} if installs else {}
    lanes["devices"] = [tier.listed for tier in tiers]
    stacked = {
        lane: [
            Span(100 * (end - share), 100 * end, tier.label, tier.colour)
            for tier, share, end in zip(tiers, shares, accumulate(shares), strict=True)
            if share
        ]
        for lane, shares in lanes.items()
    }
    rows = [
        [tier.label, f"{tier.devices:,}", Share(tier.listed), *[Share(tier.installed)] * installs]
        for tier in tiers
    ]
    table = Table(["Preset", "Devices", "Of devices", *["Of installs"] * installs], rows)
    return Chart("Tiers", Gantt({"": stacked}, "%"), table)


def _columns(rows: pl.DataFrame) -> Columns:
    columns: Columns = {
        "Device": _name,
        "Preset": "preset",
        "Installs": "installs",
        "FPS": "fps",
        "90% range": lambda row: span(row["low"], row["high"]),
        "Holds": lambda row: Verdict(row["holds"]),
    }
    return {
        name: cell for name, cell in columns.items() if name != "Installs" or has_installs(rows)
    }


def _near(result: Tiers) -> Iterator[Table]:
    rows, gap, reach = result.rows, pl.col("doubt_gap"), pl.col("doubt_reach")
    ends = {"fps": gap, "low": gap - reach, "high": gap + reach}
    near = (
        rows.drop_nulls("doubt")
        .sort(-pl.col("installs"), pl.col("matched_by") != "phone", gap.abs(), nulls_last=True)
        .with_columns((result.target_fps * end.exp()).alias(name) for name, end in ends.items())
    )
    if near.is_empty():
        return
    usual = _columns(rows)
    columns = {name: usual[name] for name in ("Device", "Installs", "Preset") if name in usual}
    columns |= {"In doubt": "doubt", "Uncapped": "fps", "90% range": usual["90% range"]}
    first = "most installed" if has_installs(rows) else "nearest"
    some = f": the {_NEAR_ROWS} {first} of {len(near):,}" * (len(near) > _NEAR_ROWS)
    yield Table.of(near.head(_NEAR_ROWS), columns, title=f"Near a boundary{some}")


def _next(result: Tiers) -> Iterator[Table]:
    rows = result.rows
    picks = next_phones(rows, result.devices)
    total = rows.with_columns(weight=weights(rows))["weight"].sum()
    settles = "Settles, of installs" if has_installs(rows) else "Settles, of devices"
    columns: Columns = {
        "Device": _name,
        "Chip": "soc",
        "Run": "doubt",
        settles: lambda row: percent(100 * row["settles"] / total),
    }
    if len(picks):
        yield Table.of(picks, columns, left=3, title="Buy or borrow next")


def _each_device(rows: pl.DataFrame) -> Part:
    """The terminal has room for a short list only."""
    how: dict[str, Any] = {"title": "Each device", "searchable": True}
    if len(rows) <= _SHORT_LIST:
        return Table.of(rows, {**_columns(rows), "Match": "matched_by"}, left=2, **how)
    names = {"Device": "name", "Taken as": "device", "Match": "matched_by"}
    columns = {**names, **_columns(rows), "Device": "name"}
    return Details(lambda: [Table.of(rows, columns, _PAGE_ROWS, left=4, **how)])


def _name(row: Row) -> object:
    name, short = row["name"], shortened(row["name"], _NAME_WIDTH)
    return name if len(name) <= _NAME_WIDTH else Abbreviated(name, short, f"{short} is {name}")


def _unknown(rows: pl.DataFrame) -> Iterator[Table]:
    """Phones that share an unknown chip are one gap in the catalogue, so they share a row."""
    gaps = (
        rows.with_columns(weight=weights(rows))
        .filter(pl.col("preset").is_null())
        .group_by(part=pl.coalesce("chip", "gpu", "name"), maintain_order=True)
        .agg(pl.col("weight").sum(), pl.col("basis").first(), devices=pl.len())
        .sort("weight", "devices", descending=True, maintain_order=True)
    )
    if len(gaps):
        columns: Columns = {"Name or chip": "part", "Why": "basis", "Devices": "devices"}
        yield Table.of(gaps, columns, left=2, title="Unknown", brief=_UNKNOWN_ROWS)


def _remarks(result: Tiers) -> Iterator[str]:
    rows = result.rows
    yield (
        f"Each device gets the heaviest preset whose likely FPS is {result.margin_pct:g}% or more "
        f"above the target. Lightest first, they are {', '.join(result.presets)}."
    )
    yield (
        "Each phone renders at its own screen's size; a preset that renders less keeps its share."
        if result.native
        else "The render size is the measured one on every phone. --native uses each one's screen."
    )
    if result.native and (blind := rows.drop_nulls("preset")["pixels"].null_count()):
        yield f"Devices with no known screen keep the measured size: {blind:,}."
    counts = dict(rows["matched_by"].value_counts().iter_rows())
    kinds = {"phone": "by phone", "chip": "by chip", "gpu": "only by GPU"}
    if found := [f"{counts[kind]:,} {words}" for kind, words in kinds.items() if kind in counts]:
        yield f"Matched: {', '.join(found)}. A looser match has a wider range."
    if not result.native and any(device.headset for device in result.devices):
        yield "Where the sheet gives no size, a headset renders at its default eye buffer."
    remarks = rows.filter(matched_by="phone")["remark"].drop_nulls().unique(maintain_order=True)
    yield from (f"{each}." for each in remarks.head(_NEAR_ROWS))
    if len(remarks) > _NEAR_ROWS:
        yield f"{len(remarks) - _NEAR_ROWS:,} more phones have such a remark in the column basis."
    if measured := rows.filter("is_measured")["device"].unique(maintain_order=True).to_list():
        yield f"Measured, not predicted: {', '.join(measured)}."
    yield "Speeds across GPUs come from benchmarks, not games, and take no account of heat."
    if result.lookup:
        yield f"The table for your game is in {result.lookup}."
