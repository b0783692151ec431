"""The device catalogue: each GPU's specifications and speed, under every name that it goes by."""

import math
from collections import ChainMap
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from fnmatch import fnmatchcase
from functools import cache
from typing import Any, Literal

from framecast.models.devices import builtin
from framecast.models.devices.builtin import Index, chip_key, chip_records, number, records
from framecast.models.devices.names import (
    Headset,
    Name,
    architecture,
    folded,
    folded_glob,
    spellings,
)
from framecast.models.devices.speeds import CHIP_SD, Speed, Speeds, fitted_speeds, widened
from framecast.models.errors import InputError
from framecast.models.notes import Note

ALL = "all"
# A lane finishes one fused multiply-add each cycle, which counts as two operations.
GFLOPS_PER_LANE_MHZ = 2 / 1000
# The columns of devices.csv that are fields of `Device` as they stand.
_TEXTS = ("gpu", "soc", "part_number", "memory_type", "remarks")
_PEAKS = ("fp32_lanes", "fp16_ratio", "texels_per_clk", "pixels_per_clk", "mem_gbs")
_FIGURES = (*_PEAKS, "cpu_score", "sustained")
_SUGGESTIONS = 3

Match = Literal["phone", "chip", "gpu"]
_MATCHES: dict[str, Match] = {"product": "phone", "soc": "chip", "part": "chip"}


@dataclass(frozen=True)
class Device:
    """One row under one name. Two names of a row share its `key`; None means unknown."""

    name: str
    key: str
    gpu: str | None = None
    soc: str | None = None
    # The GPU's architecture.
    generation: str | None = None
    max_mhz: float | None = None
    # The highest clock known of any bin or mode, so a higher one points to another device.
    # Infinite where `max_mhz` is Play's, which for some chips is below what phones report.
    boost_mhz: float | None = None
    fp32_lanes: float | None = None
    fp16_ratio: float | None = None
    gflops: float | None = None
    texels_per_clk: float | None = None
    pixels_per_clk: float | None = None
    mem_gbs: float | None = None
    dvfs_mhz: tuple[float, ...] = ()
    scores: Mapping[str, float] = field(default_factory=dict, hash=False)
    score_mhz: float | None = None
    speeds: Speeds = field(default_factory=dict, hash=False)
    # Geekbench 5, on one core.
    cpu_score: float | None = None
    # The share of its cold GPU speed that it keeps in a stress test, and whose figure that is.
    sustained: float | None = None
    sustained_by: Match = "chip"
    matched_by: Match = "chip"
    # The short side first.
    screen: tuple[int, int] | None = None
    headset: Headset | None = None
    note: str | None = None
    # For the reader; no model uses these.
    part_number: str | None = None
    memory_type: str | None = None
    remarks: str | None = None
    measured_by: str | None = None
    sources: tuple[str, ...] = ()

    @property
    def pixels(self) -> int | None:
        """Of a phone's screen, or of a headset's default eye buffer."""
        if self.headset and self.headset.eye_width and self.headset.eye_height:
            return self.headset.eye_width * self.headset.eye_height
        return math.prod(self.screen) if self.screen else None

    @property
    def is_headset(self) -> bool:
        return self.headset is not None

    def speed(self, hidden: str | None = None) -> Speed | None:
        """The speed that was fitted without the family of benchmarks called `hidden`."""
        return self.speeds.get(hidden)


@dataclass(frozen=True)
class Catalogue:
    """`rows` by key, and `index` from a folded name to its meanings, the preferred one first.

    The built-in phones lie behind `index`, and are read only when a name is not found in it.
    """

    rows: Mapping[str, Device]
    index: Mapping[str, tuple[Name, ...]]
    calibrations: tuple[Mapping[str, Any], ...] = ()
    # Warnings about the device files.
    notes: tuple[Note, ...] = ()
    # A fleet asks for the same few names with every file.
    _found: dict[tuple[str, bool], Device | None] = field(default_factory=dict, repr=False)

    def including(self, names: Iterable[str | None]) -> "Catalogue":
        """With each unknown name as a phone of its own, since runs alone may define one."""
        own = {n: Device(n, n, matched_by="phone") for n in names if n and not self.find(n)}
        index = {**self.index, **{folded(name): (Name(name, name, "product"),) for name in own}}
        return Catalogue(ChainMap(own, self.rows), index)  # type: ignore[arg-type]

    def listed(self, known: str) -> tuple[Name, ...]:
        """The meanings of a folded name, spelt just so."""
        return self.index.get(known) or builtin.phone_index().get(known, ())

    def whole_index(self) -> Index:
        return {**self.index, **builtin.phone_index(), **self.index}

    def meanings(self, name: str) -> tuple[tuple[Name, ...], str | None]:
        """All that `name` may mean, and a remark if a suffix of it had to be dropped."""
        for known, shortened in spellings(name):
            if meanings := self.listed(known):
                remark = f"{name.strip()} is matched without its suffix, as {meanings[0].spelling}"
                return meanings, remark if shortened else None
        return (), None

    def find(self, name: str, *, slowest: bool = False) -> Device | None:
        """The device that a name, model code, part number or renderer string means.

        With `slowest`, a phone that is sold with several chips, or a Mali that does not say how
        many cores it has, means the slowest that it can be.
        """
        if (name, slowest) not in self._found:
            meanings, remark = self.meanings(name)
            device = self.device(meanings, slowest=slowest) if meanings else None
            if device and remark:
                device = replace(device, note="; ".join(filter(None, (remark, device.note))))
            self._found[name, slowest] = device
        return self._found[name, slowest]

    def device(self, meanings: Sequence[Name], *, slowest: bool = False) -> Device:
        """The device for a name with these meanings, and a note of the choice among them."""
        meant = self._chosen(meanings, slowest)
        row = self.rows[meant.key]
        rivals = [self.rows[other.key] for other in meanings if other.key != meant.key]
        matched_by = _MATCHES.get(meant.kind, "gpu")
        speeds = row.speeds
        if matched_by != "phone":
            least = CHIP_SD if matched_by == "gpu" else 0.0
            speeds = widened(speeds, [rival.speeds for rival in rivals], least)
        headset = meant.headset or row.headset
        if headset and headset.app_mhz and row.max_mhz:
            headset = replace(headset, app_mhz=min(headset.app_mhz, row.max_mhz))
        own_share = builtin.phone_stability().get(meant.spelling) if matched_by == "phone" else None
        if own_share and row.sustained_by == "chip":
            row = replace(row, sustained=own_share, sustained_by="phone")
        return replace(
            row,
            name=meant.spelling,
            boost_mhz=row.boost_mhz and max(each.boost_mhz or 0 for each in (row, *rivals)),
            speeds=speeds,
            matched_by=matched_by,
            screen=meant.screen or row.screen,
            headset=headset,
            note=_choice(meanings[0], row, rivals) if rivals else row.note,
            sources=tuple(dict.fromkeys((*meant.sources, *row.sources))),
        )

    def _chosen(self, meanings: Sequence[Name], slowest: bool) -> Name:
        def speed(name: Name) -> float:
            known = self.rows[name.key].speed()
            return known.value if known else math.inf

        if slowest and meanings[0].kind in ("product", "design"):
            return min(meanings, key=speed)
        if meanings[0].kind == "design":
            return sorted(meanings, key=speed)[(len(meanings) - 1) // 2]
        return meanings[0]

    def resolve(self, name: str, *, slowest: bool = False) -> Device:
        if device := self.find(name, slowest=slowest):
            return device
        raise InputError(self.unknown(name))

    def unknown(self, name: str) -> str:
        """What to tell someone who used a name that is not here."""
        near = self.suggestions(name)
        hint = f"Did you mean {' or '.join(near)}? " if near else ""
        return (
            f'unknown device "{name}". {hint}`framecast devices` lists the known ones; '
            "add your own with --devices FILE"
        )

    def suggestions(self, name: str, among: Container[str] | None = None) -> list[str]:
        """Names that hold `name`, then names that resemble it."""
        wanted, index = folded(name), self.whole_index()
        if among is not None:
            index = {known: names for known, names in index.items() if names[0].spelling in among}
        own = (known for known, (meant, *_) in index.items() if known == folded(meant.spelling))
        holding = sorted((known for known in own if wanted and wanted in known), key=len)
        # Comparing is slow, and a slip seldom spoils both ends of a name.
        akin = [known for known in index if known[:2] == wanted[:2] or known[-2:] == wanted[-2:]]
        near = [*holding, *get_close_matches(wanted, akin, n=2 * _SUGGESTIONS, cutoff=0.7)]
        return list(dict.fromkeys(index[known][0].spelling for known in near))[:_SUGGESTIONS]

    def near_miss(self, name: str, devices: Iterable[Device]) -> Device | None:
        """The one of `devices` that `name`, which is not known, looks like a slip for."""
        wanted = {device.name: device for device in devices}
        near = [] if self.find(name) else self.including(wanted).suggestions(name, wanted)
        return wanted[near[0]] if near else None

    def select(self, patterns: Sequence[str], *, slowest: bool = False) -> list[Device]:
        """The devices that names, globs and `all` stand for, in that order and each once."""
        chosen = (device for each in patterns for device in self._matching(each, slowest))
        return list({device.name: device for device in chosen}.values())

    def _matching(self, pattern: str, slowest: bool) -> list[Device]:
        if folded(pattern) == ALL:
            return list(self.rows.values())
        if not {*pattern} & {*"*?["} or self.find(pattern):
            return [self.resolve(pattern, slowest=slowest)]
        glob = folded_glob(pattern)
        # A chip's several names give it once, but phones that share a chip stay apart.
        found: dict[str, str] = {}
        for known, (meant, *_) in self.whole_index().items():
            if meant.kind != "design" and fnmatchcase(known, glob):
                found.setdefault(meant.spelling if meant.kind == "product" else meant.key, known)
        if not found:
            raise InputError(f'no device matches "{pattern}". `framecast devices` lists them')
        return [self.resolve(known, slowest=slowest) for known in found.values()]

    def names(self) -> list[str]:
        return list(dict.fromkeys(names[0].spelling for names in self.whole_index().values()))


def peak_gflops(fp32_lanes: float | None, mhz: float | None) -> float | None:
    return round(fp32_lanes * mhz * GFLOPS_PER_LANE_MHZ, 6) if fp32_lanes and mhz else None


def clock_steps(steps_mhz: Iterable[float], max_mhz: float | None) -> tuple[float, ...]:
    """Published tables span all speed bins, so the steps above this one's maximum go."""
    return tuple(sorted({step for step in steps_mhz if max_mhz is None or step <= max_mhz}))


def _choice(name: Name, row: Device, rivals: Sequence[Device]) -> str:
    if name.kind == "product":
        others = " or ".join(rival.soc or rival.name for rival in rivals)
        return f"{name.spelling} is taken as its {row.soc} model; it is also sold with the {others}"
    if name.kind == "design":
        return f"{name.spelling} does not say how many cores it has, and is taken as the {row.name}"
    clock = f" at {row.max_mhz:g} MHz" if row.max_mhz else ""
    which = row.name if row.name != name.spelling else f"one with the {row.gpu}"
    return f"{name.spelling} is taken as the {which}{clock}"


def _boost_mhz(record: Mapping[str, str]) -> float | None:
    """A faster bin goes by the chip's name and a suffix: `865+`, `8 Gen 2 for Galaxy`."""
    if not record["max_mhz"]:
        return math.inf if record["play_mhz"] else None
    kin = (chip_records()[name.key] for name in builtin.chip_index()[folded(record["gpu"])])
    bins = (each for each in kin if each["soc"].startswith(record["soc"]))
    return max(
        float(mhz) for each in bins for mhz in f"{each['max_mhz']} {each['dvfs_mhz']}".split()
    )


@cache
def _row(key: str) -> Device:
    record = chip_records()[key]
    fitted = next((each for each in records("speeds.csv") if each["chip"] == key), {})
    results = (each for each in records("device_scores.csv") if each["gpu"] == record["gpu"])
    scores = {each["test"]: float(each["fps"]) for each in results}
    max_mhz, lanes = number(record["max_mhz"]), number(record["fp32_lanes"])
    own = next(name for name in builtin.chip_names(key, record) if chip_key(name.spelling) == key)
    copied: dict[str, Any] = {name: record[name] or None for name in _TEXTS}
    copied |= {name: number(record[name]) for name in _FIGURES}
    return Device(
        **copied,
        name=own.spelling,
        key=key,
        generation=architecture(record["gpu"]),
        max_mhz=max_mhz or number(record["play_mhz"]),
        boost_mhz=_boost_mhz(record),
        gflops=peak_gflops(lanes, max_mhz),
        dvfs_mhz=clock_steps(map(float, record["dvfs_mhz"].split()), max_mhz),
        scores=scores,
        score_mhz=number(chip_records()[chip_key(record["gpu"])]["max_mhz"]) if scores else None,
        speeds=fitted_speeds(fitted, max_mhz),
        matched_by=_MATCHES.get(own.kind, "gpu"),
        measured_by=fitted.get("measured_by") or None,
        sources=tuple(f"{record['sources']} {fitted.get('sources', '')}".split()),
    )


class _BuiltinRows(Mapping[str, Device]):
    """Each row is made when it is first used. Most commands use one or two, of hundreds."""

    def __getitem__(self, key: str) -> Device:
        return _row(key)

    def __iter__(self) -> Iterator[str]:
        return iter(chip_records())

    def __len__(self) -> int:
        return len(chip_records())

    def __repr__(self) -> str:
        return "the built-in rows"


@cache
def builtin_catalogue() -> Catalogue:
    return Catalogue(_BuiltinRows(), builtin.chip_index() | builtin.headset_index())
