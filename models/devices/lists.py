"""From the rows of a device list to the catalogue's devices, each distinct one once."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

import polars as pl

from framecast.models.devices.builtin import chip_index
from framecast.models.devices.catalogue import Catalogue, Device
from framecast.models.devices.names import IGNORED, Name, folded
from framecast.models.notes import Note, note

# What a list may say of a device. `screen` is text such as `1080x2340;1440x3120`.
LISTED = pl.Schema(
    dict.fromkeys(("name", "other_name", "brand", "maker", "chip", "gpu", "screen"), pl.String)
    | {"installs": pl.Float64, "form_factor": pl.String}
)
# Beside a brand that we lack, a shorter name than this is too common to tell a phone by.
_DISTINCT_LETTERS = 7
# Looking for a near name reads every name, so only this many unknown rows get one.
_MOST_SUGGESTED = 5
# Play's form factors that a mobile game does not ship to.
_NOT_HANDHELD = r"(?i)wear|watch|\btv\b|television|auto|\bcar\b"
_APART = "\n"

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


def matched(listed: pl.DataFrame, catalogue: Catalogue, own: Sequence[str] = ()) -> DeviceList:
    """A name that may mean several chips takes the slowest. `own` are measured devices' names."""
    matcher = _Matcher(catalogue, own)
    # Most rows of a long list have a name that we lack, and so differ only in their chip.
    clues = listed.select(_spellings(catalogue, own).alias("spelt"), "chip", "gpu")
    distinct = clues.unique(maintain_order=True)
    found = pl.DataFrame(
        [matcher.place(*row) for row in distinct.iter_rows()],
        {"target": pl.UInt32, "remark": pl.String},
        orient="row",
    )
    found = clues.join(
        distinct.hstack(found), on=clues.columns, nulls_equal=True, maintain_order="left"
    )
    table = _table(listed, matcher.devices, found["target"], found["remark"])
    text = (
        f"Unknown, so with no prediction: {table['target'].null_count():,} of the {len(table):,} "
        "listed devices. A column with each one's chip or GPU helps, and so does --devices FILE."
    )
    notes = [note("unknown-devices", text)] * table["target"].has_nulls()
    return DeviceList(_with_suggestions(table, catalogue), matcher.devices, notes)


def of_devices(devices: Sequence[Device], names: Sequence[str] = ()) -> DeviceList:
    """Devices that are already resolved, as a list, under `names` or else their own."""
    names = names or [device.name for device in devices]
    listed = pl.DataFrame(dict.fromkeys(LISTED) | {"name": names}, schema=LISTED)
    target = pl.int_range(len(devices), dtype=pl.UInt32, eager=True)
    return DeviceList(_table(listed, devices, target, pl.Series([None] * len(devices))), devices)


def joined(first: DeviceList, second: DeviceList) -> DeviceList:
    shifted = second.table.with_columns(pl.col("target") + len(first.devices))
    devices, notes = [*first.devices, *second.devices], [*first.notes, *second.notes]
    return DeviceList(pl.concat([first.table, shifted]), devices, notes)


class _Matcher:
    """A row's chip is trusted before its GPU, which Play has wrong for some popular chips."""

    def __init__(self, catalogue: Catalogue, own: Sequence[str]) -> None:
        self.devices: list[Device] = []
        self._catalogue = catalogue
        self._named = cache(catalogue.meanings)
        unknown = (name for name in own if not catalogue.find(name))
        self._own = {folded(name): Device(name, name, matched_by="phone") for name in unknown}
        self._places: dict[Meanings | Device, int] = {}

    def place(
        self, spelt: str | None, chip: str | None, gpu: str | None
    ) -> tuple[int | None, str | None]:
        """A row's place in `devices`, and its remark."""
        spellings = spelt.split(_APART) if spelt else []
        own = [self._own[known] for known in map(folded, spellings) if known in self._own]
        meant: Meanings | Device
        meant, remark = (own[0], None) if own else self._match(spellings, chip, gpu)
        if not meant:
            return None, remark
        if meant not in self._places:
            self._places[meant] = len(self.devices)
            self.devices.append(
                meant if isinstance(meant, Device) else self._catalogue.device(meant, slowest=True)
            )
        return self._places[meant], remark

    def _match(
        self, spellings: Sequence[str], chip: str | None, gpu: str | None
    ) -> tuple[Meanings, str | None]:
        hardware, remark = self._named(chip or "")
        if not hardware:
            hardware, remark = self._named(gpu or "")
        for phone, said in map(self._named, spellings):
            if agreed := self._agreeing(phone, hardware):
                return agreed, said
            # No phone of the catalogue has an unknown GPU, whatever its name.
            if phone and not hardware and not gpu:
                unchecked = f"its listed chip, {chip}, is unknown, so its name decides"
                return phone, unchecked if chip else said
        parts = " and ".join(filter(None, (chip, gpu)))
        return hardware, remark if hardware else f"the catalogue lacks {parts or 'this name'}"

    def _agreeing(self, phone: Meanings, hardware: Meanings) -> Meanings:
        """The models of a phone that have the listed chip, or at least its GPU."""
        rows = self._catalogue.rows
        models = [name for name in phone if name.kind == "product"]
        keys = {name.key for name in hardware}
        gpus = {rows[each].gpu for each in keys}
        same_chip = tuple(name for name in models if name.key in keys)
        return same_chip or tuple(name for name in models if rows[name.key].gpu in gpus)


def _spellings(catalogue: Catalogue, own: Sequence[str]) -> pl.Expr:
    """The names to try for each row, best first, as one text."""
    brand, tried = pl.col("brand"), []
    for model in map(pl.col, ("name", "other_name")):
        alone = pl.when(brand.is_null() | (model.str.len_chars() >= _DISTINCT_LETTERS)).then(model)
        # Play's statistics say `samsung a54x (Galaxy A54 5G)`.
        inner = model.str.extract(rf" \((.{{{_DISTINCT_LETTERS},}})\)$")
        tried += [brand + " " + model, pl.col("maker") + " " + model, alone, inner]
    known = pl.Series([*catalogue.whole_index(), *map(folded, own)]).implode()

    def worth_trying(name: pl.Expr) -> pl.Expr:
        """Beside a chip, looser spellings take most of the time, and only Samsung's add much."""
        spelt = name.str.to_lowercase().str.replace_all(IGNORED, "")
        is_listed = spelt.str.replace_all("+", "plus", literal=True).is_in(known)
        is_code = name.str.contains(r"(?i)\bsm-[a-z]\d{3}")
        return pl.when(pl.col("chip").is_null() | is_listed | is_code).then(name)

    return pl.concat_str(map(worth_trying, tried), separator=_APART, ignore_nulls=True)


def _pixels(screens: str) -> int | None:
    """The largest of the sizes in a cell."""
    sizes = re.findall(r"(\d{3,5})\s*[xX×*]\s*(\d{3,5})", screens)  # noqa: RUF001
    return max((int(width) * int(height) for width, height in sizes), default=0) or None


def _table(
    listed: pl.DataFrame,
    devices: Sequence[Device],
    target: pl.Series,
    remarks: pl.Series,
) -> pl.DataFrame:
    def of_device(values: Sequence[object], dtype: type[pl.DataType] = pl.String) -> pl.Series:
        return pl.Series([*values, None], dtype=dtype).gather(target)

    name, brand = pl.col("name"), pl.col("brand")
    is_branded = name.str.to_lowercase().str.starts_with(brand.str.to_lowercase())
    screens = {cell: _pixels(cell) for cell in listed["screen"].drop_nulls().unique()}
    remark = [remarks.cast(pl.String), of_device([each.note for each in devices])]
    return listed.select(
        name=pl.coalesce(pl.when(~is_branded).then(brand + " " + name), name, "chip", "gpu"),
        installs="installs",
        is_handheld=~pl.col("form_factor").str.contains(_NOT_HANDHELD).fill_null(False),
        chip="chip",
        gpu="gpu",
        target=target,
        device=of_device([each.name for each in devices]),
        matched_by=of_device([each.matched_by for each in devices]),
        screen_pixels=pl.coalesce(
            pl.col("screen").replace_strict(screens, default=None, return_dtype=pl.Int64),
            of_device([each.pixels for each in devices], pl.Int64),
        ),
        remark=pl.concat_str(remark, separator="; ", ignore_nulls=True).replace("", None),
    )


def _with_suggestions(table: pl.DataFrame, catalogue: Catalogue) -> pl.DataFrame:
    only_named = pl.all_horizontal(pl.col("target", "chip", "gpu").is_null())
    unknown = table.filter(only_named).sort(
        "installs", descending=True, nulls_last=True, maintain_order=True
    )
    hints = {
        name: f". Did you mean {near[0]}?"
        for name in unknown["name"].head(_MOST_SUGGESTED)
        if (near := catalogue.suggestions(name))
    }
    hint = pl.col("name").replace_strict(hints, default="", return_dtype=pl.String)
    return table.with_columns(
        remark=pl.col("remark") + pl.when(only_named).then(hint).otherwise(pl.lit(""))
    )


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
    spelt = [(spelling, each) for each in devices for spelling in _reported(each)]
    found = of_devices([device for _, device in spelt], [name for name, _ in spelt])
    gpus = pl.Series([device.gpu for device in listed.devices], dtype=pl.String)
    screens = listed.table.select(gpu=pl.lit(gpus).gather("target"), pixels="screen_pixels")
    largest = dict(screens.drop_nulls().group_by("gpu").max().iter_rows())
    usual = screens["pixels"].quantile(0.5)
    pixels = [largest.get(device.gpu, usual) for device in found.devices]
    sizes = pl.Series(pixels, dtype=pl.Float64).cast(pl.Int64)
    return replace(found, table=found.table.with_columns(screen_pixels=sizes))


def _reported(device: Device) -> Iterator[str]:
    name = device.name
    if device.matched_by == "gpu":
        for pattern, words in _RENDERERS:
            name = re.sub(pattern, words, name)
        yield name
    # Android reports a part number, but for these makers' chips a name.
    elif " " not in name or name.startswith(("Tensor", "Exynos", "Kirin")):
        yield name
