"""Reads a trace in batches of packets. Importing this loads protobuf."""

import io
import re
from collections.abc import Iterator

import numpy as np
import polars as pl

from framecast.models.notes import Note, note, warning
from framecast.models.text import counted
from framecast.parsers.android.perfetto import (
    BATCH_BYTES,
    NAME,
    PACKET_BYTES,
    Damage,
    layers,
    split,
)
from framecast.parsers.android.perfetto.clocks import (
    REALTIME,
    SILENCE_NS,
    Batch,
    Clocks,
    Span,
    main_span,
)
from framecast.parsers.android.perfetto.gpu_counters import Counters
from framecast.parsers.android.perfetto.render_stages import Stages
from framecast.parsers.android.perfetto.rows import Rows, text
from framecast.parsers.android.perfetto.system import System
from framecast.parsers.io.source import Parsed, Source
from framecast.parsers.samples import from_streams

# brand/product/device:release/id/build:type/tags
_FINGERPRINT = re.compile(r"([^/]+)/[^/]*/([^:]+):[^/]*/[^/]*/([^:]*)")
# Samsung's builds start with the model, which tells a phone's Snapdragon and Exynos kinds apart.
_SAMSUNG_BUILD = re.compile(r"([A-Z]\d{3}[A-Z0-9]{1,2})[A-Z]{3}[A-Z0-9]{5}")
# Real traces shrink 3 to 10 times when compressed.
_MOST_SHRINKING = 100
# Arrow's gzip reads zlib too.
_CODECS = {"compressed_packets": "gzip", "zstd_compressed_packets": "zstd"}


@np.errstate(all="ignore")
def read_trace(source: Source, app: str | None = None) -> Parsed:
    """A layer whose name holds `app` comes first."""
    damage, clocks, session = Damage(), Clocks(), Session()
    counters, frames, stages, system = Counters(), layers.Layers(), Stages(), System()
    for packets in _batches(source, damage):
        batch, interned = clocks.read(packets), packets.child("interned_data")
        session.add(batch)
        counters.add(batch, interned)
        frames.add(batch)
        stages.add(batch, interned)
        system.add(batch, clocks)
    notes = [*_damage_notes(damage), *session.notes()]
    surfaces = frames.surfaces()
    time_ns = np.concatenate(
        [
            np.empty(0),
            *(each.presents_ns for each in surfaces),
            *(times for part in (counters, stages, system) for times in part.times_ns()),
        ]
    )
    if (span := main_span(time_ns)) is None:
        raise source.error(_nothing(notes))
    if strays := np.count_nonzero(~span.holds(time_ns)):
        said = f"{strays:,} events are left out: they lie hours from the rest, or on no known clock"
        notes.append(warning("stray-times", said))

    shown = layers.ranked(surfaces, span, app)
    end_ns = np.nan if damage.cut_off or damage.is_hopeless else session.end_ns(span)
    streams = layers.streams(shown, span, end_ns, notes) + counters.streams(span, notes)
    sampled = {each.metric for each in streams if (each.value > 0).any()}
    streams += [each for each in system.streams(span, notes) if each.metric not in sampled]
    table = from_streams(streams)
    if blocks := stages.table(span, shown, session.processes, notes):
        table = pl.concat([table, *blocks], how="diagonal")
    if table.is_empty():
        raise source.error(_nothing(notes))
    epoch_ns = clocks.reading_ns(REALTIME, int(span.first_ns))
    started_s = None if epoch_ns is None else epoch_ns / 1e9
    return Parsed("samples", NAME, table, tuple(notes), session.device, started_s=started_s)


def _damage_notes(damage: Damage) -> Iterator[Note]:
    if damage.is_hopeless:
        yield warning("damaged", "it is badly damaged, and only its start is read. Copy it again")
    elif damage.places:
        said = f"it is damaged in {counted(damage.places, 'place')}, so figures may be wrong"
        yield warning("damaged", f"{said}, and lost frames look like one long one. Copy it again")
    if damage.cut_off:
        yield warning("cut-off", "the trace is cut off, and is read up to its last whole packet")


def _nothing(notes: list[Note]) -> str:
    advice = "Record android.surfaceflinger.frame and gpu.counters, as `framecast record` does"
    cause = next((f"Also, {each.text}" for each in notes if each.level == "warning"), advice)
    return f"a Perfetto trace with no frames, GPU counters, render stages, clocks or power. {cause}"


class Session:
    def __init__(self) -> None:
        self.processes: dict[int, str] = {}
        self._chip = self._gpu = self._fingerprint = ""
        self._stopped_ns = np.nan
        self._is_overwritten = self._is_full = self._has_lost = False

    def add(self, batch: Batch) -> None:
        packets = batch.packets
        for _, info in packets.messages("system_info"):
            self._chip = self._chip or text(info.android_soc_model)
            self._fingerprint = self._fingerprint or text(info.android_build_fingerprint)
        for _, info in packets.messages("gpu_info"):
            self._gpu = self._gpu or next((text(gpu.name) for gpu in info.gpus), "")
        processes = packets.child("process_tree").child("processes")
        rows, words = processes.each("cmdline")
        rows, firsts = np.unique(rows, return_index=True)
        pids = processes.get("pid")[rows].tolist()
        self.processes.update(zip(pids, map(text, words[firsts]), strict=True))
        for row, event in packets.messages("service_event"):
            if event.tracing_disabled:
                self._stopped_ns = batch.time_ns[row]
        for _, stats in packets.messages("trace_stats"):
            for buffer in stats.buffer_stats:
                self._is_overwritten |= buffer.chunks_overwritten > 0
                self._is_full |= buffer.chunks_discarded > 0
                self._has_lost |= buffer.trace_writer_packet_loss > 0

    def end_ns(self, span: Span) -> float:
        """When the tracing stopped. NaN where a full buffer had stopped taking events before."""
        if self._is_full:
            return np.nan
        is_known = abs(self._stopped_ns - span.last_ns) < SILENCE_NS
        return self._stopped_ns if is_known else span.last_ns

    @property
    def device(self) -> str | None:
        """The chip, which traces name since mid-2024; else the phone; else the GPU."""
        if self._chip and self._chip != "unknown":
            return self._chip
        if not (found := _FINGERPRINT.match(self._fingerprint)):
            return self._gpu or None
        brand, codename, build = found.groups()
        model = _SAMSUNG_BUILD.fullmatch(build.split("_")[0]) if brand == "samsung" else None
        return f"SM-{model[1]}" if model else f"{brand} {codename}"

    def notes(self) -> Iterator[Note]:
        if self._is_overwritten:
            yield note("buffer-wrapped", "The trace's ring buffer has lost its start.")
        if self._is_full:
            said = "the trace's buffer filled up, so its end is missing. Record with a larger one"
            yield warning("buffer-full", said)
        if self._has_lost:
            said = "the tracer lost events while it ran, and lost frames look like one long frame"
            yield warning("events-lost", said)


def _batches(source: Source, damage: Damage) -> Iterator[Rows]:
    most_bytes = min(PACKET_BYTES + _MOST_SHRINKING * source.size_bytes, source.limits.file_bytes)
    unpacked_bytes = 0
    with source.stream() as stream:
        for items in split(stream, damage):
            packets = Rows("TracePacket", items, damage)
            packed = {
                row: (data, codec)
                for name, codec in _CODECS.items()
                for row, data in zip(*packets.each(name), strict=True)
            }
            if not packed:
                yield packets
                continue
            pending: list[bytes] = []
            yielded_bytes = unpacked_bytes
            for row, item in enumerate(packets.items):
                if damage.is_hopeless:
                    break
                if row not in packed:
                    pending.append(item)
                elif (data := _unpacked(*packed[row])) is None:
                    damage.places += 1
                    damage.skipped_bytes += len(item)
                else:
                    unpacked_bytes += len(data)
                    pending += (each for part in split(io.BytesIO(data), damage) for each in part)
                source.check_size(unpacked_bytes, most_bytes, " once unpacked")
                if unpacked_bytes - yielded_bytes > BATCH_BYTES:
                    yield Rows("TracePacket", pending, damage)
                    pending, yielded_bytes = [], unpacked_bytes
            yield Rows("TracePacket", pending, damage)


def _unpacked(data: bytes, codec: str) -> bytes | None:
    """None where it is damaged, or larger than a packet can be."""
    import pyarrow

    try:
        with pyarrow.CompressedInputStream(pyarrow.BufferReader(data), codec) as stream:
            unpacked = bytes(stream.read(PACKET_BYTES + 1))
    except (OSError, pyarrow.ArrowException):
        return None
    return unpacked if len(unpacked) <= PACKET_BYTES else None
