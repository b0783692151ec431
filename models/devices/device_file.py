"""A device file: checked, and laid over a catalogue. docs/devices.md describes the format."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, structs

from framecast.models import units
from framecast.models.devices.builtin import Index, phone_index
from framecast.models.devices.catalogue import (
    ALL,
    GFLOPS_PER_LANE_MHZ,
    Catalogue,
    Device,
    clock_steps,
    peak_gflops,
)
from framecast.models.devices.names import Name, architecture, folded
from framecast.models.devices.speeds import GFLOPS, Speeds, implied_speeds
from framecast.models.errors import InputError
from framecast.models.gfxbench import TESTS, canonical_test
from framecast.models.notes import Note, warning
from framecast.models.records import Text, check_version, convert

VERSION = 1
# The limit is far beyond any GPU in every field's unit. It catches Hz and bytes/s.
Figure = Annotated[
    float,
    Meta(gt=0, le=1e7, description="a finite number above 0 and up to 10 million (check its unit)"),
]
_SPANS = dict.fromkeys(("max_mhz", "dvfs_mhz", "score_mhz"), units.CLOCK_MHZ)
_SPANS |= {"mem_gbs": units.BANDWIDTH_GBS, "gflops": units.GFLOPS}


class _Entry(Struct):
    name: Text
    like: Text | None = None
    aliases: tuple[Text, ...] = ()
    gpu: Text | None = None
    soc: Text | None = None
    part_number: Text | None = None
    generation: Text | None = None
    max_mhz: Figure | None = None
    fp32_lanes: Figure | None = None
    fp16_ratio: Figure | None = None
    gflops: Figure | None = None
    texels_per_clk: Figure | None = None
    pixels_per_clk: Figure | None = None
    memory_type: Text | None = None
    mem_gbs: Figure | None = None
    dvfs_mhz: tuple[Figure, ...] | None = None
    scores: dict[str, Figure] | None = None
    score_mhz: Figure | None = None
    cpu_score: Figure | None = None
    sustained: Annotated[float, Meta(gt=0, le=1, description="a share up to 1")] | None = None
    note: Text | None = None
    sources: tuple[Text, ...] | None = None


class _File(Struct):
    version: int
    device: tuple[_Entry, ...] = ()
    calibration: dict[str, Any] | None = None


_Positive = Annotated[float, Meta(gt=0, lt=1e15, description="a finite number above 0")]
_Load = Annotated[float, Meta(ge=0, lt=1e15, description="a finite number from 0 up")]


class _Run(Struct, kw_only=True):
    workload: str
    device: str
    scope: Literal["app", "system"] | None = None
    # The frame time, where the GPU time is unknown.
    time_ms: _Positive
    gpu_mhz: _Positive | None = None
    mem_gbs: _Positive | None = None
    width: _Positive | None = None
    height: _Positive | None = None
    util_alu: _Load | None = None
    util_efu: _Load | None = None
    util_texture: _Load | None = None
    util_geometry: _Load | None = None
    util_memory: _Load | None = None


class _Calibration(Struct):
    version: int
    # For the reader, and for `framecast devices`.
    learned: Any = None
    run: tuple[_Run, ...] = ()


RUN_FIELDS = _Run.__struct_fields__


def calibration_runs(table: Mapping[str, Any]) -> list[dict[str, Any]]:
    where = "[calibration] in --devices"
    check_version(table, VERSION, where, "calibration")
    return [structs.asdict(run) for run in convert(table, _Calibration, where).run]


@dataclass(frozen=True)
class Record:
    """One `[[device]]`. `values` holds the fields of `Device` that it sets."""

    where: str
    name: str
    like: str | None
    aliases: tuple[str, ...]
    values: Mapping[str, Any]


def checked_name(where: str, name: str) -> str:
    if folded(name) in ("", ALL):
        raise InputError(f'{where} cannot be "{name}". Choose another name')
    return name.strip()


def _scores(where: str, typed: Mapping[str, float]) -> dict[str, float]:
    scores = {}
    for name, fps in typed.items():
        test = canonical_test(name)
        if test is None:
            raise InputError(
                f'{where}: "{name}" is no GFXBench test. Use an id such as gl_manhattan_off'
            )
        if test in scores:
            raise InputError(f"{where}: {test} is given twice. Keep one")
        scores[test] = fps
    return scores


def _record(file: str, entry: _Entry) -> Record:
    where = f'{file}: device "{entry.name}"'
    values: dict[str, Any] = {
        key: value.strip() if isinstance(value, str) else value
        for key, value in structs.asdict(entry).items()
        if value is not None and key not in ("name", "like", "aliases")
    }
    if entry.scores:
        values["scores"] = _scores(f"{where}: scores", entry.scores)
    aliases = tuple(checked_name(f"{where}: an alias", alias) for alias in entry.aliases)
    return Record(where, checked_name(f"{where}: name", entry.name), entry.like, aliases, values)


def unit_warnings(record: Record, base: Device) -> Iterator[Note]:
    """For values that look to be in another unit. `base` is what the record builds on."""
    for key, span in _SPANS.items():
        given = record.values.get(key, ())
        values = given if isinstance(given, tuple) else (given,)
        if odd := next((value for value in values if not span.least <= value <= span.most), None):
            yield warning("wrong-unit", f"{record.where}: {span.doubt(key, odd)}")
    expected = base.speed()
    for test, fps in record.values.get("scores", {}).items():
        implied = implied_speeds({test: fps}, None).get(None)
        too_fast = implied and implied.value > units.FRAMES_GAP * (
            expected.value if expected else 1
        )
        if too_fast or (fps > units.MOST_FPS and not TESTS[test].is_fill):
            yield warning(
                "wrong-unit",
                f"{record.where}: {test} is read as {fps:g} FPS, which looks like a count of "
                f"frames. Check the unit: {fps:g} frames are {fps / TESTS[test].seconds:.3g} FPS",
            )


def with_device_file(catalogue: Catalogue, file: str, content: Mapping[str, Any]) -> Catalogue:
    """`catalogue` with the devices and the calibration of the file called `file`."""
    check_version(content, VERSION, file, "device")
    document = convert(content, _File, file)
    records = [_record(file, entry) for entry in document.device]
    owners: dict[str, Record] = {}
    for name, record in ((name, each) for each in records for name in (each.name, *each.aliases)):
        if owners.setdefault(folded(name), record) is not record:
            raise InputError(f'{file}: two devices are called "{name}". Rename or merge them')
    rows, index, notes = dict(catalogue.rows), dict(catalogue.index), list(catalogue.notes)
    added = () if document.calibration is None else (document.calibration,)
    for record in _bases_first(file, records, catalogue):
        merged = Catalogue(rows, index)  # a new one, since a catalogue remembers what it has found
        base = _base(record, merged)
        notes += unit_warnings(record, base)
        row = _changed(base, record)
        if row.key not in rows:
            _add_name(index, record, row, merged)
        rows[row.key] = row
        for alias in map(folded, record.aliases):
            if alias not in index or index[alias][0].key != row.key:
                index[alias] = (Name(row.name, row.key, "product"),)
    return Catalogue(rows, index, (*catalogue.calibrations, *added), tuple(notes))


def _meant(name: str, catalogue: Catalogue) -> Name | None:
    """What a record's name changes. Any name that is not listed just so makes a new device."""
    meanings = catalogue.listed(folded(name))
    return meanings[0] if meanings and meanings[0].kind != "design" else None


def _bases_first(file: str, records: Sequence[Record], known: Catalogue) -> Iterator[Record]:
    """Known chips, known phones, then new devices; but each after the one that it is like."""

    def rank(record: Record) -> int:
        meant = _meant(record.name, known)
        return int(meant.kind == "product") if meant else 2

    records = sorted(records, key=rank)
    positions = {
        folded(name): position
        for position, record in enumerate(records)
        for name in (record.name, *record.aliases)
    }
    order: TopologicalSorter[int] = TopologicalSorter(dict.fromkeys(range(len(records)), ()))
    for position, record in enumerate(records):
        like = folded(record.like or "")
        if like in positions and not (positions[like] == position and known.find(like)):
            order.add(position, positions[like])
    try:
        return (records[position] for position in list(order.static_order()))
    except CycleError as error:
        circle = " -> ".join(records[position].name for position in reversed(error.args[1]))
        raise InputError(
            f"{file}: `like` goes in a circle: {circle}. Base one of them on another device"
        ) from None


def _base(record: Record, catalogue: Catalogue) -> Device:
    """The row that the record starts from, under the name and key that it will have."""
    name, key = record.name, record.name
    base = catalogue.find(name) or Device(name, key)
    if meant := _meant(record.name, catalogue):
        row = catalogue.rows[meant.key]
        if meant.kind != "product" or meant.spelling == row.name:
            name, key, base = row.name, row.key, row
        elif not _is_code(record.name, meant):
            # A phone leaves its chip's row, so that the other phones with that chip stay.
            name = key = meant.spelling
    if record.like:
        try:
            like = catalogue.resolve(record.like)
        except InputError as error:
            raise InputError(f"{record.where}: like: {error}") from None
        base = replace(like, screen=base.screen or like.screen)
    if row_of_base := catalogue.rows.get(base.key):
        base = replace(base, note=row_of_base.note)
    matched_by = catalogue.rows[key].matched_by if key in catalogue.rows else "phone"
    base = replace(base, name=name, key=key, matched_by=matched_by)
    gpu = record.values.get("gpu")
    if gpu is None or folded(gpu) == folded(base.gpu or ""):
        return base
    # Scores, speeds and the generation belong to a GPU, so they follow a change of GPU.
    known = catalogue.find(gpu) or Device(gpu, gpu, generation=architecture(gpu))
    of_gpu = {key: getattr(known, key) for key in ("generation", "scores", "score_mhz", "speeds")}
    return replace(base, gpu=known.gpu or gpu, **of_gpu)


def _is_code(typed: str, meant: Name) -> bool:
    """Whether `typed` is a phone's model code, which names one model and not the phone."""
    stem = folded(meant.spelling).removesuffix("5g")
    return not meant.headset and stem not in folded(typed)


def _changed(base: Device, record: Record) -> Device:
    """`base` with the record's values, and what follows from them worked out again."""
    given = record.values
    row = replace(base, **{key: value for key, value in given.items() if key != "gpu"})
    max_mhz = row.max_mhz or max(row.dvfs_mhz, default=None)
    lanes, gflops = row.fp32_lanes, row.gflops
    if "gflops" in given:
        if "fp32_lanes" not in given:
            lanes = given["gflops"] / GFLOPS_PER_LANE_MHZ / max_mhz if max_mhz else None
    elif "max_mhz" in given or "fp32_lanes" in given or max_mhz != base.max_mhz:
        gflops = peak_gflops(lanes, max_mhz) or gflops
    own_scores = "scores" in given and "score_mhz" not in given
    row = replace(
        row,
        max_mhz=max_mhz,
        fp32_lanes=lanes,
        gflops=gflops,
        dvfs_mhz=clock_steps(row.dvfs_mhz, max_mhz),
        score_mhz=max_mhz if own_scores else row.score_mhz,
        remarks=f"{record.where} sets {', '.join(given)}" if given else base.remarks,
        sources=tuple(dict.fromkeys((*given.get("sources", ()), *base.sources))),
    )
    if "sustained" in given:
        row = replace(row, sustained_by="phone")
    if max_mhz != base.max_mhz:
        row = replace(row, boost_mhz=max_mhz)
    if row.headset and "max_mhz" in given:
        row = replace(row, headset=replace(row.headset, app_mhz=max_mhz))
    return replace(row, speeds=_speeds(row, base, record))


def _speeds(row: Device, base: Device, record: Record) -> Speeds:
    """The record's own scores come first, then what was measured on its base, then its GFLOPS."""
    rated = implied_speeds({GFLOPS: row.gflops}, row.max_mhz) if row.gflops else {}
    measured = base.speeds
    lanes = row.fp32_lanes / base.fp32_lanes if row.fp32_lanes and base.fp32_lanes else 1.0
    if not math.isclose(lanes, 1, rel_tol=0.02) and "gpu" not in record.values:
        measured = {
            hidden: replace(speed, value=speed.value * lanes, sd=max(speed.sd, rated[hidden].sd))
            for hidden, speed in measured.items()
            if hidden in rated
        }
    scored = implied_speeds(record.values.get("scores", {}), row.score_mhz)
    return {**rated, **measured, **scored}


def _add_name(index: Index, record: Record, row: Device, catalogue: Catalogue) -> None:
    own = (Name(row.name, row.key, "product"),)
    meant = _meant(record.name, catalogue)
    # Every spelling of a built-in phone, such as the one with its maker, moves with it.
    if meant and meant.spelling == row.name:
        known = index if meant.headset else phone_index() | index
        index.update({each: own for each, meanings in known.items() if meanings[0] == meant})
    index[folded(record.name)] = own
