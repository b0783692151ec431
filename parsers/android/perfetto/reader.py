"""Reads a trace in batches of packets. Importing this loads protobuf."""

import io
import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from framecast.models.notes import Note, warning
from framecast.models.text import counted
from framecast.parsers.android.perfetto import BATCH_BYTES, NAME, PACKET_BYTES, Damage, split
from framecast.parsers.android.perfetto.clocks import MONOTONIC, REALTIME, Batch, Clocks
from framecast.parsers.android.perfetto.gpu_counters import Counters
from framecast.parsers.android.perfetto.layers import Layers
from framecast.parsers.android.perfetto.render_stages import Stages
from framecast.parsers.android.perfetto.rows import Rows, text
from framecast.parsers.android.perfetto.system import System
from framecast.parsers.android.perfetto.windows import SILENCE_NS, main_span
from framecast.parsers.android.surfaces import Layer, doubts, ranked
from framecast.parsers.io.source import Parsed, Source
from framecast.parsers.samples import Stream, from_streams, mark

# brand/product/device:release/id/build:type/tags
_FINGERPRINT = re.compile(r"([^/]+)/[^/]*/([^:]+):[^/]*/[^/]*/([^:]*)")
# Samsung's builds start with the model, which tells a phone's Snapdragon and Exynos kinds apart.
_SAMSUNG_BUILD = re.compile(r"([A-Z]\d{3}[A-Z0-9]{1,2})[A-Z]{3}[A-Z0-9]{5}")
# Real traces shrink 3 to 10 times when compressed.
_MOST_SHRINKING = 100
# Arrow's gzip reads zlib too.
_CODECS = {"compressed_packets": "gzip", "zstd_compressed_packets": "zstd"}
_LOST = warning("events-lost", "the tracer lost some of its data. Record with a larger buffer")


class Trace:
    """Times count from the first event of `span`."""

    @np.errstate(all="ignore")
    def __init__(self, source: Source):
        damage, clocks, frames = Damage(), Clocks(), Layers()
        self.stages, self._counters, self._system = Stages(), Counters(), System()
        self.processes: dict[int, str] = {}
        self._chip = self._gpu = self._fingerprint = ""
        # A full buffer takes no more events, where a ring loses older ones.
        self._stopped_ns, self._is_full, self._has_lost = np.nan, False, False
        for packets in _batches(source, damage):
            batch, interned = clocks.read(packets), packets.child("interned_data")
            self._add_session(batch)
            frames.add(batch)
            self.stages.add(batch, interned)
            self._counters.add(batch, interned)
            self._system.add(batch, clocks)
        self.notes = [*_damage_notes(damage), *[_LOST] * self._has_lost]
        presents = frames.presents_ns()
        others = *self._counters.times_ns(), *self.stages.times_ns(), *self._system.times_ns()
        time_ns = np.concatenate([np.empty(0), *presents.values(), *others])
        if (span := main_span(time_ns)) is None:
            raise source.error(_nothing(self.notes))
        if strays := np.count_nonzero(~span.holds(time_ns)):
            said = f"{strays:,} events are left out: they lie hours off, or on no known clock"
            self.notes.append(warning("stray-times", said))
        end_ns = (
            self._stopped_ns if abs(self._stopped_ns - span.last_ns) < SILENCE_NS else span.last_ns
        )
        self.lacks_end = lacks_end = damage.cut_off or damage.is_hopeless or self._is_full
        self.surfaces = list(frames.surfaces(presents, span, np.nan if lacks_end else end_ns))
        self.span, self.seconds = span, (end_ns - span.first_ns) / 1e9
        # What these clocks read at time 0.
        self.epoch_ns = clocks.reading_ns(REALTIME, int(span.first_ns))
        self.monotonic_ns = clocks.reading_ns(MONOTONIC, int(span.first_ns)) or span.first_ns

    @np.errstate(all="ignore")
    def readings(self, unplugged_v: float | None = None) -> list[Stream]:
        """All that it holds of the whole device. A GPU's counter wins over the kernel's word."""
        streams = self._counters.streams(self.span, self.notes)
        sampled = {each.metric for each in streams if (each.value > 0).any()}
        of_system = self._system.streams(self.span, self.notes, unplugged_v)
        return streams + [each for each in of_system if each.metric not in sampled]

    def _add_session(self, batch: Batch) -> None:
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
                self._is_full |= buffer.chunks_discarded > 0
                self._has_lost |= any(count for _, count in buffer.ListFields())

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


@np.errstate(all="ignore")
def read_trace(source: Source) -> Parsed:
    trace, named = Trace(source), dict[str, Layer]()
    for layer in ranked(trace.surfaces):
        # Two surfaces of one name that draw side by side keep their numbers.
        name = layer.name if layer.plain_name in named else layer.plain_name
        named[name] = replace(layer, name=name)
    layers, notes = list(named.values()), trace.notes
    streams = [each.frames(each.name) for each in layers]
    for game in layers[:1]:
        streams += [mark("recorded_s", trace.seconds, trace.seconds)]
        streams += [mark("ended_early", trace.seconds)] if trace.lacks_end else []
        streams += doubts(game, trace.surfaces, notes)
        if not game.is_app:
            said = f"it seems to lack the app's frames, so those of {game.name} are taken. Record"
            notes.append(warning("no-app-layer", f"{said} android.surfaceflinger.frame too"))
    table = from_streams(streams + trace.readings())
    if blocks := trace.stages.table(trace.span, layers, trace.processes, notes):
        table = pl.concat([table, *blocks], how="diagonal")
    if table.is_empty():
        raise source.error(_nothing(notes))
    started_s = None if trace.epoch_ns is None else trace.epoch_ns / 1e9
    return Parsed("samples", NAME, table, tuple(notes), trace.device, started_s=started_s)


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
