"""Puts a recording's sources on one clock, and takes each metric from the best that has it."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import polars as pl

from framecast.models.devices.catalogue import builtin_catalogue
from framecast.models.errors import InputError
from framecast.models.notes import note, warning
from framecast.models.schemas import APP, SAMPLES
from framecast.parsers.headsets import ovrgpuprofiler, vrapi
from framecast.parsers.io.source import Parsed, Source
from framecast.parsers.recording import NAME, polled
from framecast.parsers.recording.archive import Archive, opened
from framecast.parsers.recording.frames import frames_of
from framecast.parsers.recording.manifest import (
    TRACE,
    Device,
    Manifest,
    early_end,
    log_name,
    not_collected,
)
from framecast.parsers.samples import Stream, from_streams, mark

_POLLED_FRAMES = "surfaceflinger"
_NOTHING = pl.DataFrame(schema=SAMPLES)
_PROCESS, _METRIC = pl.col("process").cast(pl.String), pl.col("metric").cast(pl.String)
# These sources are not missed where the trace has their metric.
_ALSO_TRACED = {"gpu": {"gpu_load", "gpu_utilization"}, "gpu_clock": {"gpu_hz"}}
_ON_TRACE_FRAMES = ("chosen-layer", "no-app-layer", "frozen-at-end", "passed-over")
_IS_FRAME = _METRIC.is_in(["fps", "frame_ms"])
_ON_CABLE = note(
    "on-cable",
    "No power or battery life: the phone was on a cable. Record over Wi-Fi (`adb pair`) for those.",
)
_NO_FRAMES = warning(
    "no-frames",
    "it holds no frames of the app, so nothing shows how it ran. Keep the app in front, with the "
    "screen on, while recording",
)


def read(source: Source) -> Parsed:
    with opened(source) as archive:
        manifest = archive.manifest
        tables = _tables(archive, manifest)
    table = _NOTHING
    for own in tables.values():
        taken = table["metric"].unique().to_list()
        if "gpu_load" in taken:  # an Adreno's counter may take the same load against a wrong clock
            taken.append("gpu_utilization")
        table = pl.concat([table, own.filter(~_METRIC.is_in(taken))])
    notes = [*early_end(manifest), *archive.notes]
    if table.is_empty():
        causes = "".join(f" ({each.text})" for each in notes[:1])
        raise source.error(f"the recording holds no reading{causes}. Record again")
    if _has_frames(table):
        marks = from_streams(_marks(manifest, table["time_s"].to_numpy().max()))
        table = pl.concat([table.filter(~_METRIC.is_in(list(marks["metric"]))), marks])
    else:
        notes.append(_NO_FRAMES)
    if _ON_CABLE in notes:
        table = table.filter(~_METRIC.is_in(["power_w", "battery_pct"]))
    silent = [name for name, own in tables.items() if own.is_empty() and name in manifest.sources]
    missing = dict.fromkeys(silent, "the device gave no reading") | manifest.missing
    metrics = set(table["metric"].unique())
    for name, why in missing.items():
        if name != _POLLED_FRAMES and metrics.isdisjoint(_ALSO_TRACED.get(name, ())):
            notes.append(not_collected(name, why))
    labels = {"serial": manifest.device.serial, "app_version": manifest.app_version}
    return Parsed(
        "samples",
        NAME,
        table,
        tuple(dict.fromkeys(notes)),
        device=_device_name(manifest.device),
        labels={name: value for name, value in labels.items() if value} | manifest.labels,
        captured_s=manifest.started.timestamp(),
    )


def _has_frames(*tables: pl.DataFrame) -> bool:
    return any(table.select(_IS_FRAME.any()).item() for table in tables)


def _marks(manifest: Manifest, last_s: float) -> Iterator[Stream]:
    """A smooth part must not pass for the whole recording."""
    if manifest.seconds:
        yield mark("recorded_s", manifest.seconds, manifest.seconds)
    if early_end(manifest):
        yield mark("ended_early", last_s)


def _tables(archive: Archive, manifest: Manifest) -> dict[str, pl.DataFrame]:
    """Each source's samples, the best source first."""
    tables = {
        "vrapi": _of_app(_streamed(archive, "vrapi"), manifest),
        "ovrgpuprofiler": _streamed(archive, "ovrgpuprofiler"),
    }
    # A headset's compositor takes an app's frames past SurfaceFlinger.
    if not _has_frames(tables["vrapi"]):
        streams = frames_of(archive.log(_POLLED_FRAMES), manifest.package, archive.notes)
        tables[_POLLED_FRAMES] = from_streams(streams)
    for name, reader in polled.READERS.items():
        outputs = archive.log(name)
        if name == "battery" and polled.on_cable(outputs):
            archive.notes.append(_ON_CABLE)
        tables[name] = from_streams(polled.streams_of(reader(outputs)))
    return tables | {"perfetto": _trace(archive, manifest, _has_frames(*tables.values()))}


def _streamed(archive: Archive, name: str) -> pl.DataFrame:
    """The log of a Quest's tool, whose time 0 is when its first reading arrived."""
    tool = vrapi if name == "vrapi" else ovrgpuprofiler
    outputs = archive.log(name)
    text = "".join(output.text for output in outputs)
    read = (each for each in outputs if any(map(tool.is_reading, each.text.splitlines())))
    if (first := next(read, None)) is None:
        return _NOTHING
    parsed = _parsed(archive, log_name(name), text.encode(), tool.FORMATS[0].read)
    archive.notes += [each for each in parsed.notes if each != ovrgpuprofiler.UNSTAMPED]
    return parsed.table.with_columns(pl.col("time_s") + first.time_s)


def _of_app(table: pl.DataFrame, manifest: Manifest) -> pl.DataFrame:
    """The shell logs beside the app, and is no stand-in for it."""
    if not manifest.pids:
        return table
    own = table.filter(_PROCESS.is_in(list(map(str, manifest.pids))))
    return own.with_columns(process=pl.lit(manifest.package, pl.Categorical))


def _trace(archive: Archive, manifest: Manifest, has_frames: bool) -> pl.DataFrame:
    """Its time 0 is taken for the recording's, which began as soon as Perfetto had started."""
    if not (data := archive.content(TRACE)):
        return _NOTHING
    from framecast.parsers.android.perfetto.reader import read_trace

    parsed = _parsed(archive, TRACE, data, lambda s: read_trace(s, app=manifest.package))
    table = parsed.table.select(*SAMPLES)
    is_own = _PROCESS.str.contains(manifest.package, literal=True) & (not has_frames)
    table = table.filter((pl.col("scope") != APP) | is_own)
    table = table.filter(_has_frames(table) | ~_METRIC.is_in(["recorded_s", "ended_early"]))
    unused = () if _has_frames(table) else _ON_TRACE_FRAMES
    archive.notes += [each for each in parsed.notes if each.code not in unused]
    return table


def _parsed(archive: Archive, name: str, data: bytes, read: Callable[[Source], Parsed]) -> Parsed:
    """A source that cannot be read costs the others nothing."""
    try:
        parsed = read(Source(name, archive.source.limits, data=data))
    except InputError as error:
        return Parsed("samples", NAME, _NOTHING, (warning("damaged", str(error)),))
    said = (each.about(name) if each.level == "warning" else each for each in parsed.notes)
    return replace(parsed, notes=tuple(said))


def _device_name(device: Device) -> str | None:
    """The model, unless the catalogue lacks it or has it with another chip's GPU."""
    find = builtin_catalogue().find
    model = find(device.model or "")
    # One platform name covers several chips.
    for name in (device.chip,) if model else (device.chip, device.platform, device.gpu):
        if name and (chip := find(name)):
            return device.model if model and model.gpu == chip.gpu else name
    return device.model or device.chip
