"""The built-in chips, phones and headsets in `models/data`, by every name and model code.

`benchmarks/update_catalogue.py` writes the figures that come from Google Play and from benchmarks
of the CPU and of heat.
"""

import csv
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache
from importlib.resources import files

from framecast.models.devices.names import Headset, Name, folded, soc_names


@cache
def records(name: str) -> list[dict[str, str]]:
    with (files("framecast.models") / "data" / name).open(encoding="utf-8") as stream:
        return list(csv.DictReader(stream))


def number(cell: str) -> float | None:
    return float(cell) if cell else None


def listed(cell: str) -> list[str]:
    return cell.split(" | ") if cell else []


Index = dict[str, tuple[Name, ...]]


@cache
def chip_records() -> dict[str, dict[str, str]]:
    return {
        ", ".join(filter(None, (record["gpu"], record["soc"] or record["part_number"]))): record
        for record in records("devices.csv")
    }


def chip_names(key: str, record: Mapping[str, str]) -> Iterator[Name]:
    socs = (*soc_names(record["soc"]), *listed(record["aliases"]))
    yield from (Name(name, key, "soc") for name in socs if name)
    yield from (Name(name, key, "part") for name in record["part_number"].split("/") if name)
    design, cores, _ = record["gpu"].partition(" MC")
    if cores:
        yield Name(record["gpu"], key, "gpu")
    if design:
        yield Name(design, key, "design" if cores or design.startswith("Mali") else "gpu")


@cache
def chip_index() -> Index:
    """From a folded name to its meanings: a GPU's default chip first, then the file's order."""
    rows = chip_records()
    meanings: dict[str, list[Name]] = {}
    for key in sorted(rows, key=lambda key: not rows[key]["default"]):
        for name in chip_names(key, rows[key]):
            meanings.setdefault(folded(name.spelling), []).append(name)
    return {known: tuple(names) for known, names in meanings.items()}


def chip_key(name: str) -> str:
    return chip_index()[folded(name)][0].key


# Google compiles what phones report of themselves; docs/devices.md credits the rest.
_PHONE_SOURCES = ("https://support.google.com/googleplay/android-developer/answer/7353455",)
# Samsung's codes end in a mark of the region, as the B of SM-A546B.
_REGIONAL = re.compile(r"SM-[A-Z]\d{3}")


def _spellings(record: Mapping[str, str], *names: str) -> Iterator[str]:
    """Each of `names` alone and after each of the maker's names, folded."""
    makers = ["", *map(folded, listed(record["maker"]))]
    for name in map(folded, names):
        yield from (maker + name for maker in makers)


@cache
def headset_index() -> Index:
    index: Index = {}
    for record in records("headsets.csv"):
        width, height = (int(record[side] or 0) or None for side in ("eye_width", "eye_height"))
        headset = Headset(number(record["app_mhz"]), width, height, number(record["compositor_ms"]))
        sources = tuple(record["sources"].split())
        name = Name(record["name"], chip_key(record["soc"]), "product", sources, headset=headset)
        spellings = _spellings(record, record["name"], *listed(record["aliases"]))
        index |= dict.fromkeys(spellings, (name,))
    return index


@cache
def phone_records() -> dict[str, list[dict[str, str]]]:
    phones: dict[str, list[dict[str, str]]] = {}
    for record in (*records("phones.csv"), *records("play_phones.csv")):
        phones.setdefault(record["name"], []).append(record)
    return phones


@cache
def phone_stability() -> dict[str, float]:
    return {record["name"]: float(record["sustained"]) for record in records("phone_stability.csv")}


def reported_names(phone: str, key: str) -> list[str]:
    """What the model of `phone` with the chip `key`, and no other, may give as `Build.MODEL`."""
    name = phone if phone in phone_records() else phone.rpartition(" (")[0]
    models = [each for each in phone_records().get(name, ()) if chip_key(each["soc"]) == key]
    spellings = (spelling for each in models for spelling in (name, *listed(each["aliases"])))
    return [each for each in spellings if len(phone_index()[folded(each)]) == 1]


@cache
def phone_index() -> Index:
    """A phone that is sold with several chips has a row for each, and its name means the first."""
    meanings: dict[str, dict[str, Name]] = {}
    for phone, models in phone_records().items():
        for record in models:
            short, _, long = record["screen"].partition("x")
            name = Name(
                phone,
                chip_key(record["soc"]),
                "product",
                tuple(record["sources"].split()) or _PHONE_SOURCES,
                (int(short), int(long)) if long else None,
            )
            spellings = [phone, *listed(record["aliases"])]
            spellings += [found[0] for code in spellings if (found := _REGIONAL.match(code))]
            if len(models) > 1:
                spellings.append(f"{phone} ({record['soc']})")
            if record is not models[0]:
                name = replace(name, spelling=spellings[-1])
            for known in _spellings(record, *spellings):
                meanings.setdefault(known, {}).setdefault(name.key, name)
    return {known: tuple(names.values()) for known, names in meanings.items()}
