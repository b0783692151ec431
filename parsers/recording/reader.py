"""Puts a recording's sources on one clock, and takes each metric from the best that has it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import polars as pl

from framecast.models import runs
from framecast.models.devices.catalogue import builtin_catalogue
from framecast.models.errors import InputError
from framecast.models.measure.frames import seconds_of_frames
from framecast.models.measure.streams import streams_in
from framecast.models.notes import Note, remarks_in, warning, warnings_in
from framecast.parsers.android.surfaces import Layer
from framecast.parsers.headsets import ovrgpuprofiler, vrapi
from framecast.parsers.io.source import Parsed, Source
from framecast.parsers.recording import NAME, polled
from framecast.parsers.recording.archive import Archive, opened
from framecast.parsers.recording.frames import Polls
from framecast.parsers.recording.manifest import TRACE, Device, early_end, log_name, not_collected
from framecast.parsers.samples import NO_ROWS, Stream, from_streams, mark

# These sources are not missed where the trace has their metric.
_ALSO_TRACED = {"gpu": {"gpu_load", "gpu_utilization"}, "gpu_clock": {"gpu_hz"}}
# A recording begins as soon as Perfetto has started. Clocks that say otherwise are not trusted.
_MOST_APART_S = 60
_NO_FRAMES = warning(
    "no-frames",
    "it holds no frames of the app, so nothing shows how it ran. Keep the app in front, with the "
    "screen on, while recording",
)


def read(source: Source, *, is_live: bool = False) -> Parsed:
    """One that `is_live` is still being written, and has not ended early."""
    with opened(source) as archive:
        manifest, missing = archive.manifest, dict(archive.manifest.missing)
        sources = _sources(archive, missing)
        threads, marks = archive.log("threads"), archive.log("scenes")
    streams, taken = list[Stream](), {"power_w", "battery_pct"} if "power" in missing else set()
    for own in sources.values():
        streams += [s for s in own if s.metric not in taken and np.isfinite(s.value).any()]
        taken |= {each.metric for each in streams}
        if "gpu_load" in taken:  # an Adreno's counter may take the same load against a wrong clock
            taken.add("gpu_utilization")
    ended = [] if is_live else early_end(manifest)
    notes = [*ended, *archive.notes]
    if not streams:
        causes = "".join(f" ({each.text})" for each in notes[:1])
        raise source.error(f"the recording holds no reading{causes}. Record again")
    last_s = max(each.time_s.max() for each in streams)
    scenes, of_scenes = polled.scenes(marks, max(last_s, manifest.seconds or 0))
    labels = {"serial": manifest.device.serial, "app_version": manifest.app_version}
    if game := _frames_in(streams):
        fps = runs.Stream(game.time_s, game.value)
        fps = runs.Stream(*seconds_of_frames(fps)[::2]) if game.metric == "frame_ms" else fps
        cpu_ms, labels["thread"] = polled.busiest_thread(threads, fps)
        streams += [replace(game, metric="cpu_ms", time_s=fps.time_s, value=cpu_ms), *of_scenes]
        # A smooth part must not pass for the whole recording.
        if manifest.seconds:
            streams.append(mark("recorded_s", manifest.seconds, manifest.seconds))
        if ended and "ended_early" not in taken:
            streams.append(mark("ended_early", last_s))
    else:
        notes.append(_NO_FRAMES)
    silent = (name for name in manifest.sources if sources.get(name) == [])
    missing = dict.fromkeys(silent, "the device gave no reading") | missing
    missing = {n: why for n, why in missing.items() if taken.isdisjoint(_ALSO_TRACED.get(n, ()))}
    return Parsed(
        "samples",
        NAME,
        from_streams(streams),
        tuple(dict.fromkeys([*notes, *not_collected(missing)])),
        device=_device_name(manifest.device),
        labels={name: value for name, value in labels.items() if value} | manifest.labels,
        captured_s=manifest.started.timestamp(),
        target_fps=manifest.target_fps,
        fps_cap=manifest.fps_cap,
        scenes=scenes,
    )


def _frames_in(streams: list[Stream]) -> Stream | None:
    return next((each for each in streams if each.metric in ("fps", "frame_ms")), None)


def _sources(archive: Archive, missing: dict[str, str]) -> dict[str, list[Stream]]:
    """Each source's streams, the best source first."""
    logs = {name: archive.log(name) for name in polled.READERS}
    read = {name: polled.streams_of(polled.READERS[name](log)) for name, log in logs.items()}
    volts = next((s.value.mean() for s in read["battery"] if s.metric == polled.VOLTAGE), None)
    missing |= polled.lacks_in("".join(output.text for output in logs["battery"]))
    polls = Polls(archive.log("surfaceflinger"))
    traced, surfaces = _trace(archive, polls.origin_ns, volts)
    found = {name: _streamed(archive, name) for name in ("vrapi", "ovrgpuprofiler")}
    # A headset's compositor takes an app's frames past SurfaceFlinger.
    if not _frames_in(found["vrapi"]):
        found["frames"] = polls.streams(archive.manifest.package, surfaces, archive.notes)
    if polls.origin_ns is not None:
        missing.pop("surfaceflinger", None)
    # The battery service may refresh only once a minute.
    found["current"] = [each for each in traced if each.metric == "power_w"]
    return found | read | {"perfetto": traced}


def _streamed(archive: Archive, name: str) -> list[Stream]:
    """The log of a Quest's tool, whose time 0 is when its first reading arrived."""
    tool = vrapi if name == "vrapi" else ovrgpuprofiler
    outputs, app = archive.log(name), archive.manifest
    times_s = (each.time_s for each in outputs if any(map(tool.is_reading, each.text.splitlines())))
    if (first_s := next(times_s, None)) is None:
        return []
    table, text = NO_ROWS, "".join(output.text for output in outputs)
    with _member(archive, log_name(name), text.encode()) as (source, notes):
        parsed = tool.FORMATS[0].read(source)
        table = parsed.table
        notes += [each for each in parsed.notes if each != ovrgpuprofiler.UNSTAMPED]
    if tool is vrapi and app.pids:  # the shell logs beside the app, and is no stand-in for it
        is_own = pl.col("process").cast(pl.String).is_in(list(map(str, app.pids)))
        table = table.filter(is_own).with_columns(process=pl.lit(app.package))
    return [
        Stream(process, scope, metric, time_s + first_s, value)
        for (process, _, scope, metric), (time_s, value) in streams_in(table).items()
    ]


def _trace(
    archive: Archive, origin_ns: int | None, volts: float | None
) -> tuple[list[Stream], list[Layer]]:
    """Its readings and layers. The polled frames, or else the uptime, tie it to the recording."""
    if not (data := archive.content(TRACE)):
        return [], []
    from framecast.parsers.android.perfetto.reader import Trace

    streams, surfaces = list[Stream](), list[Layer]()
    with _member(archive, TRACE, data) as (source, notes):
        trace = Trace(source)
        shift_ns = 0.0 if origin_ns is None else trace.monotonic_ns - origin_ns
        if origin_ns is None and (threads := archive.log("threads")):
            boot_s = max(polled.uptime_s(each) - each.time_s for each in threads)
            shift_ns = trace.span.first_ns - 1e9 * boot_s
        is_tied = abs(shift_ns) < _MOST_APART_S * 1e9
        shift_ns = shift_ns if is_tied else 0
        if is_tied or origin_ns is None:
            surfaces = [replace(s, presents_ns=s.presents_ns + shift_ns) for s in trace.surfaces]
        for each in trace.readings(volts):
            kept = (time_s := each.time_s + shift_ns / 1e9) >= 0
            streams.append(replace(each, time_s=time_s[kept], value=each.value[kept]))
        notes += trace.notes
    return streams, surfaces


@contextmanager
def _member(archive: Archive, name: str, data: bytes) -> Iterator[tuple[Source, list[Note]]]:
    """A source that cannot be read costs the others nothing."""
    notes: list[Note] = []
    try:
        yield Source(name, archive.source.limits, data=data), notes
    except InputError as error:
        archive.notes.append(warning("damaged", str(error)))
    archive.notes += [*(each.about(name) for each in warnings_in(notes)), *remarks_in(notes)]


def _device_name(device: Device) -> str | None:
    """The model, unless the catalogue lacks it or has it with another chip's GPU."""
    find = builtin_catalogue().find
    model = find(device.model or "")
    # One platform name covers several chips.
    for name in (device.chip,) if model else (device.chip, device.platform, device.gpu):
        if name and (chip := find(name)):
            return device.model if model and model.gpu == chip.gpu else name
    return device.model or device.chip
