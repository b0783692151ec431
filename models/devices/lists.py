"""From the rows of a device list to the catalogue's devices, each distinct one once."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

import polars as pl

from framecast.models.devices.builtin import chip_index
from framecast.models.devices.catalogue import Catalogue, Device
from framecast.models.devices.names import IGNORED, Name
from framecast.models.notes import Note, note
from framecast.models.schemas import Schema, conform

# What a list may say of a device. `screen` is text such as `1080x2340;1440x3120`.
_TEXTS = ("name", "other_name", "brand", "maker", "chip", "gpu", "screen", "form_factor")
LISTED: Schema = dict.fromkeys(_TEXTS, pl.String()) | {"installs": pl.Float64()}
_MATCH: Schema = {"target": pl.UInt32(), "remark": pl.String()}
# Beside a brand that we lack, a shorter name than this is too common to tell a phone by.
_DISTINCT_LETTERS = 7
# Looking for a near name reads every name, so only this many unknown rows get one.
_MOST_SUGGESTED = 5
# Play's form factors that a mobile game does not ship to.
_NOT_HANDHELD = r"(?i)wear|watch|\btv\b|television|auto|\bcar\b"
_APART = "\n"
_SIZE = r"([0-9]{3,5})\s*[xX\u00d7*]\s*([0-9]{3,5})"

Meanings = tuple[Name, ...]


@dataclass(frozen=True)
class DeviceList:
    """`table` has a row for each listed device, in order, with these columns.

    `name` (with its brand), `installs`, `chip` and `gpu` are the list's.
    `target` indexes `devices`; `device` and `matched_by` are that device's, and `screen_pixels`
    is the list's or else the catalogue's. `remark` says what was assumed, or, where `target` is
    null, why the device is unknown. `is_handheld` is false for a watch, a TV or a car.
    """

    table: pl.DataFrame
    devices: Sequence[Device]
    notes: Sequence[Note] = ()

    def stand_ins(self, measured: Collection[str], catalogue: Catalogue) -> pl.Series:
        """For each device, the first that predicts alike, as a chip's unmeasured phones do."""
        first: dict[object, int] = {}

        def identity(device: Device) -> object:
            has_runs = device.name in measured or catalogue.calibrations
            figures = device.speed(), device.headset, device.sustained, device.sustained_by
            return device.key, figures, device.name if has_runs else None

        places = [first.setdefault(identity(each), at) for at, each in enumerate(self.devices)]
        return pl.Series([*places, None], dtype=pl.UInt32)


def has_installs(rows: pl.DataFrame) -> bool:
    """Whether most rows have some. A new app's export has a few, which say nothing of the rest."""
    return bool(2 * (rows["installs"] > 0).sum() > rows.height)


def matched(listed: pl.DataFrame, catalogue: Catalogue) -> DeviceList:
    """A name that may mean several chips takes the slowest."""
    # Most rows of a long list have a name that we lack, and so differ only in their chip.
    clues = listed.select(_spellings(catalogue).alias("spelt"), "chip", "gpu")
    distinct, named = clues.unique(maintain_order=True), cache(catalogue.meanings)
    matches = [_match(catalogue.rows, named, *row) for row in distinct.iter_rows()]
    places = {each: at for at, each in enumerate({meant: None for meant, _ in matches if meant})}
    rows = [(places.get(meant), remark) for meant, remark in matches]
    found = distinct.hstack(pl.DataFrame(rows, _MATCH, orient="row"))
    found = clues.join(found, on=clues.columns, nulls_equal=True, maintain_order="left")
    devices = [catalogue.device(meant, slowest=True) for meant in places]
    table = _table(listed.hstack(found[[*_MATCH]]), devices)
    text = (
        f"Unknown, so with no prediction: {table['target'].null_count():,} of the {len(table):,} "
        "listed devices. A column with each one's chip or GPU helps, and so does --devices FILE."
    )
    notes = [note("unknown-devices", text)] * table["target"].has_nulls()
    return DeviceList(_with_suggestions(table, catalogue), devices, notes)


def of_devices(named: Mapping[str, Device]) -> DeviceList:
    """Devices that are already resolved, as a list."""
    columns, devices = {"name": [*named], "target": range(len(named))}, [*named.values()]
    return DeviceList(_table(conform(pl.DataFrame(columns), LISTED | _MATCH), devices), devices)


def joined(first: DeviceList, second: DeviceList) -> DeviceList:
    shifted = second.table.with_columns(pl.col("target") + len(first.devices))
    devices, notes = [*first.devices, *second.devices], [*first.notes, *second.notes]
    return DeviceList(pl.concat([first.table, shifted]), devices, notes)


def _match(
    rows: Mapping[str, Device],
    named: Callable[[str], tuple[Meanings, str | None]],
    spelt: str | None,
    chip: str | None,
    gpu: str | None,
) -> tuple[Meanings, str | None]:
    """What a row means, and a remark. Its chip goes before its GPU, which Play often has wrong."""
    hardware, remark = named(chip) if chip and named(chip)[0] else named(gpu or "")
    keys = {name.key for name in hardware}
    # A phone of your own, of which no GPU is known, agrees with any.
    gpus = {None, *(rows[key].gpu for key in keys)}
    for phone, said in map(named, spelt.split(_APART) if spelt else ()):
        models = [name for name in phone if name.kind == "product"]
        with_chip = tuple(name for name in models if name.key in keys)
        if agreed := with_chip or tuple(name for name in models if rows[name.key].gpu in gpus):
            return agreed, said
        # No phone of the catalogue has an unknown GPU, whatever its name.
        if phone and not hardware and not gpu:
            unchecked = f"its listed chip, {chip}, is unknown, so its name decides"
            return phone, unchecked if chip else said
    parts = " and ".join(filter(None, (chip, gpu)))
    return hardware, remark if hardware else f"the catalogue lacks {parts or 'this name'}"


def _spellings(catalogue: Catalogue) -> pl.Expr:
    """The names to try for each row, best first, as one text."""
    brand, tried = pl.col("brand"), []
    for model in map(pl.col, ("name", "other_name")):
        alone = pl.when(brand.is_null() | (model.str.len_chars() >= _DISTINCT_LETTERS)).then(model)
        # Play's statistics say `samsung a54x (Galaxy A54 5G)`.
        inner = model.str.extract(rf" \((.{{{_DISTINCT_LETTERS},}})\)$")
        tried += [brand + " " + model, pl.col("maker") + " " + model, alone, inner]
    known = pl.Series([*catalogue.whole_index()]).implode()

    def worth_trying(name: pl.Expr) -> pl.Expr:
        """Beside a chip, looser spellings take most of the time, and only Samsung's add much."""
        spelt = name.str.to_lowercase().str.replace_all(IGNORED, "")
        is_listed = spelt.str.replace_all("+", "plus", literal=True).is_in(known)
        is_code = name.str.contains(r"(?i)\bsm-[a-z]\d{3}")
        return pl.when(pl.col("chip").is_null() | is_listed | is_code).then(name)

    return pl.concat_str(map(worth_trying, tried), separator=_APART, ignore_nulls=True)


def _table(listed: pl.DataFrame, devices: Sequence[Device]) -> pl.DataFrame:
    def of_device(field: str, dtype: type[pl.DataType] = pl.String) -> pl.Series:
        values = [getattr(device, field) for device in devices]
        return pl.Series([*values, None], dtype=dtype).gather(listed["target"])

    name, brand = pl.col("name"), pl.col("brand")
    is_branded = name.str.to_lowercase().str.starts_with(brand.str.to_lowercase())
    width, height = (pl.element().str.extract(_SIZE, side).cast(pl.Int64) for side in (1, 2))
    largest = pl.col("screen").str.extract_all(_SIZE).list.eval(width * height).list.max()
    remark = pl.concat_str("remark", of_device("note"), separator="; ", ignore_nulls=True)
    return listed.select(
        *("installs", "chip", "gpu", "target"),
        name=pl.coalesce(pl.when(~is_branded).then(brand + " " + name), name, "chip", "gpu"),
        is_handheld=~pl.col("form_factor").str.contains(_NOT_HANDHELD).fill_null(False),
        device=of_device("name"),
        matched_by=of_device("matched_by"),
        screen_pixels=pl.coalesce(largest.replace(0, None), of_device("pixels", pl.Int64)),
        remark=remark.replace("", None),
    )


def _with_suggestions(table: pl.DataFrame, catalogue: Catalogue) -> pl.DataFrame:
    only_named = pl.all_horizontal(pl.col("target", "chip", "gpu").is_null())
    unknown = table.filter(only_named).sort(-pl.col("installs").fill_null(0), maintain_order=True)
    near = {name: catalogue.suggestions(name) for name in unknown["name"][:_MOST_SUGGESTED]}
    hints = {name: f". Did you mean {each[0]}?" for name, each in near.items() if each}
    hint = pl.col("name").replace_strict(hints, default="", return_dtype=pl.String)
    return table.with_columns(pl.col("remark") + pl.when(only_named).then(hint).fill_null(""))


# From the catalogue's name for a GPU to the words that its driver reports.
_RENDERERS = (
    (r"^Adreno ", "Adreno (TM) "),
    (r"^PowerVR (?=G)", "PowerVR Rogue "),
    (r"^PowerVR (?=[BD]X)", ""),
    (r"^(Mali-G(?:715|720|925))(?= MC1\d)", r"\1-Immortalis"),
)


def fallbacks(listed: DeviceList, catalogue: Catalogue) -> DeviceList:
    """Every chip and GPU, for the phones that are not listed, under the names that they report.

    Each has the largest screen of the listed phones with its GPU, else the list's median.
    """
    names = dict.fromkeys(meant.spelling for meant, *_ in chip_index().values())
    devices = [catalogue.resolve(name, slowest=True) for name in names]
    found = of_devices({name: each for each in devices if (name := _reported(each))})
    gpus = pl.Series([device.gpu for device in listed.devices], dtype=pl.String)
    screens = listed.table.select(gpu=pl.lit(gpus).gather("target"), pixels="screen_pixels")
    largest = dict(screens.drop_nulls().group_by("gpu").max().iter_rows())
    usual = screens["pixels"].quantile(0.5)
    pixels = [largest.get(device.gpu, usual) for device in found.devices]
    sizes = pl.Series(pixels, dtype=pl.Float64).cast(pl.Int64)
    return replace(found, table=found.table.with_columns(screen_pixels=sizes))


def _reported(device: Device) -> str | None:
    name = device.name
    if device.matched_by == "gpu":
        for pattern, words in _RENDERERS:
            name = re.sub(pattern, words, name)
        return name
    # Android reports a part number, but for these makers' chips a name.
    return name if " " not in name or name.startswith(("Tensor", "Exynos", "Kirin")) else None
