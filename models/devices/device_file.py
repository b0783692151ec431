"""A device file: checked, and laid over a catalogue. docs/devices.md describes the format."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, structs

from framecast.models import units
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
from framecast.models.findings.slips import count_of_frames
from framecast.models.gfxbench import TESTS, canonical_test
from framecast.models.notes import warning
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

    def __post_init__(self) -> None:
        for key, value in structs.asdict(self).items():
            setattr(self, key, value.strip() if isinstance(value, str) else value)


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


def checked_name(name: str) -> str:
    if folded(name) in ("", ALL):
        raise InputError(f'a device\'s name cannot be "{name}". Choose another name')
    return name


def with_device_file(catalogue: Catalogue, file: str, content: Mapping[str, Any]) -> Catalogue:
    """`catalogue` with the devices and the calibration of the file called `file`."""
    check_version(content, VERSION, file, "device")
    document = convert(content, _File, file)
    rows, index, notes = dict(catalogue.rows), dict(catalogue.index), list(catalogue.notes)
    for entry in _bases_first(file, document.device, catalogue):
        where = f'{file}: device "{entry.name}"'
        merged = Catalogue(rows, index)  # a new one, since a catalogue remembers what it has found
        try:
            _, *aliases = map(folded, map(checked_name, (entry.name, *entry.aliases)))
            given, base = _given(entry), _base(entry, merged)
        except InputError as error:
            raise InputError(f"{where}: {error}") from None
        notes += [warning("wrong-unit", each).about(where) for each in _doubts(given, base)]
        row = _changed(base, given, where)
        own = (Name(row.name, row.key, "product"),)
        if row.key not in rows:
            index |= dict.fromkeys(_names_of(entry, row, merged), own)
        index |= {n: own for n in aliases if n not in index or index[n][0].key != row.key}
        rows[row.key] = row
    added = () if document.calibration is None else (document.calibration,)
    return Catalogue(rows, index, (*catalogue.calibrations, *added), tuple(notes))


def _given(entry: _Entry) -> dict[str, Any]:
    """The fields of `Device` that an entry sets, with each score under its test's id."""
    given = {key: value for key, value in structs.asdict(entry).items() if value is not None}
    scores: dict[str, float] = {}
    for name, fps in (entry.scores or {}).items():
        if not (test := canonical_test(name)):
            raise InputError(f'"{name}" is no GFXBench test. Use an id such as gl_manhattan_off')
        if test in scores:
            raise InputError(f"{test} is given twice. Keep one")
        given["scores"] = scores = scores | {test: fps}
    return {key: value for key, value in given.items() if key not in ("name", "like", "aliases")}


def _doubts(given: Mapping[str, Any], base: Device) -> Iterator[str]:
    """Of values that look to be in another unit."""
    for key, span in _SPANS.items():
        values = given.get(key, ()) if key == "dvfs_mhz" else [given.get(key, span.least)]
        yield from [span.doubt(key, v) for v in values if not span.least <= v <= span.most][:1]
    for test, fps in given.get("scores", {}).items():
        if not TESTS[test].is_fill and (doubt := count_of_frames(test, test, fps, base)):
            yield doubt


def _meant(name: str, catalogue: Catalogue) -> Name | None:
    """What an entry's name changes. Any name that is not listed just so makes a new device."""
    meanings = catalogue.listed(folded(name))
    return meanings[0] if meanings and meanings[0].kind != "design" else None


def _bases_first(file: str, entries: Sequence[_Entry], known: Catalogue) -> list[_Entry]:
    """Known chips, known phones, then new devices; but each after the one that it is like."""

    def rank(entry: _Entry) -> int:
        meant = _meant(entry.name, known)
        return int(meant.kind == "product") if meant else 2

    entries, places = sorted(entries, key=rank), dict[str, int]()
    for place, entry in enumerate(entries):
        for name in (entry.name, *entry.aliases):
            if places.setdefault(folded(name), place) != place:
                raise InputError(f'{file}: two devices are called "{name}". Rename or merge them')
    order: TopologicalSorter[int] = TopologicalSorter(dict.fromkeys(range(len(entries)), ()))
    for place, like in enumerate(folded(entry.like or "") for entry in entries):
        if like and like in places and not (places[like] == place and known.find(like)):
            order.add(place, places[like])
    try:
        return [entries[place] for place in order.static_order()]
    except CycleError as error:
        circle = " -> ".join(entries[place].name for place in reversed(error.args[1]))
        advice = "Base one of them on another device"
        raise InputError(f"{file}: `like` goes in a circle: {circle}. {advice}") from None


def _base(entry: _Entry, catalogue: Catalogue) -> Device:
    """The row that the entry starts from, under the name and key that it will have."""
    name, key, gpu = entry.name, entry.name, entry.gpu
    base = catalogue.find(name) or Device(name, key)
    if meant := _meant(entry.name, catalogue):
        row = catalogue.rows[meant.key]
        if meant.kind != "product" or meant.spelling == row.name:
            name, key, base = row.name, row.key, row
        # A phone leaves its chip's row, so that the other phones with that chip stay. A model code
        # names one model, and not the phone.
        elif meant.headset or folded(meant.spelling).removesuffix("5g") in folded(name):
            name = key = meant.spelling
    if entry.like:
        like = catalogue.resolve(entry.like)
        base = replace(like, screen=base.screen or like.screen)
    matched_by = catalogue.rows[key].matched_by if key in catalogue.rows else "phone"
    note = catalogue.rows.get(base.key, base).note
    base = replace(base, name=name, key=key, matched_by=matched_by, note=note)
    if gpu is None or folded(gpu) == folded(base.gpu or ""):
        return base
    # Scores, speeds and the generation belong to a GPU, so they follow a change of GPU.
    known = catalogue.find(gpu) or Device(gpu, gpu, generation=architecture(gpu))
    of_gpu = {key: getattr(known, key) for key in ("generation", "scores", "score_mhz", "speeds")}
    return replace(base, gpu=known.gpu or gpu, **of_gpu)


def _changed(base: Device, given: Mapping[str, Any], where: str) -> Device:
    """`base` with the given values, and what follows from them worked out again."""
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
        boost_mhz=row.boost_mhz if max_mhz == base.max_mhz else max_mhz,
        sustained_by="phone" if "sustained" in given else row.sustained_by,
        score_mhz=max_mhz if own_scores else row.score_mhz,
        remarks=f"{where} sets {', '.join(given)}" if given else base.remarks,
        sources=tuple(dict.fromkeys((*given.get("sources", ()), *base.sources))),
    )
    if row.headset and "max_mhz" in given:
        row = replace(row, headset=replace(row.headset, app_mhz=max_mhz))
    return replace(row, speeds=_speeds(row, base, given))


def _speeds(row: Device, base: Device, given: Mapping[str, Any]) -> Speeds:
    """Its own scores come first, then what was measured on its base, then its GFLOPS."""
    rated = implied_speeds({GFLOPS: row.gflops}, row.max_mhz) if row.gflops else {}
    measured = base.speeds
    lanes = row.fp32_lanes / base.fp32_lanes if row.fp32_lanes and base.fp32_lanes else 1.0
    if not math.isclose(lanes, 1, rel_tol=0.02) and "gpu" not in given:
        measured = {
            hidden: replace(speed, value=speed.value * lanes, sd=max(speed.sd, rated[hidden].sd))
            for hidden, speed in measured.items()
            if hidden in rated
        }
    scored = implied_speeds(given.get("scores", {}), row.score_mhz)
    return {**rated, **measured, **scored}


def _names_of(entry: _Entry, row: Device, catalogue: Catalogue) -> list[str]:
    """Every spelling of a built-in phone, such as the one with its maker, moves with it."""
    meant = _meant(entry.name, catalogue)
    moved = catalogue.whole_index() if meant and meant.spelling == row.name else {}
    return [*(each for each, (first, *_) in moved.items() if first == meant), folded(entry.name)]
