"""Perfetto traces, split into packets: each is 0x0A, a varint length and that many bytes.

A protobuf parser would refuse the whole file for one damaged packet, or for a cut-off end.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

from framecast.parsers.io.limits import MIB
from framecast.parsers.io.source import Format, Parsed, Source

NAME = "Perfetto trace"
BATCH_BYTES = 2 * MIB
# The tracer writes packets of at most about 0.5 MB, also where it compresses them.
PACKET_BYTES = 16 * MIB
# With more damage than this, little of the rest could be trusted, and searching it is slow.
MOST_DAMAGED, _MOST_SKIPPED_BYTES = 1000, 4 * MIB
_TAG = 0x0A
# This many packets in a row are no accident.
_CHAIN = 3
_NOT_TEXT = re.compile(rb"[\x00-\x08\x0e-\x1a\x1c-\x1f]")


@dataclass
class Damage:
    """What could not be read."""

    places: int = 0
    skipped_bytes: int = 0
    cut_off: bool = False

    @property
    def is_hopeless(self) -> bool:
        return self.places > MOST_DAMAGED or self.skipped_bytes > _MOST_SKIPPED_BYTES


def is_trace(source: Source) -> bool:
    """A trace has no magic number, and its first byte is also an empty line of text."""
    start = source.start
    if not start.startswith(b"\n") or not _NOT_TEXT.search(start):
        return False
    named = source.name.removesuffix(".gz").endswith(("pftrace", "perfetto-trace", ".perfetto"))
    return named or _chain_end(start, 0) is not None


def split(stream: IO[bytes], damage: Damage) -> Iterator[list[bytes]]:
    """The packets, a batch at a time. Past damage, it goes on where packets follow in a row."""
    data = b""
    while not damage.is_hopeless:
        more = stream.read(BATCH_BYTES)
        data += more
        packets: list[bytes] = []
        at = _take(data, 0, packets)
        while at < len(data) and not damage.is_hopeless:
            end = _packet_end(data, at)
            if end is not None and more:
                break
            resumed = _next_chain(data, at + 1, is_last=not more)
            if end is not None and resumed == len(data):
                damage.cut_off = True
            else:
                damage.places += 1
                damage.skipped_bytes += resumed - at
            at = _take(data, resumed, packets)
        if packets:
            yield packets
        if not more:
            return
        data = data[at:]


def _take(data: bytes, at: int, packets: list[bytes]) -> int:
    """Appends the whole packets from `at` on, and returns where they end."""
    size = len(data)
    while at + 1 < size and data[at] == _TAG:
        length = data[at + 1]
        start, end = (at + 2, at + 2 + length) if length < 0x80 else _body(data, at)
        if end > size or end - start > PACKET_BYTES:
            break
        packets.append(data[start:end])
        at = end
    return at


def _body(data: bytes, at: int) -> tuple[int, int]:
    """Where the packet's bytes start and end. Either may lie past the end of `data`."""
    start, length, shift = at + 1, 0, 0
    for byte in data[start : at + 6]:
        start, length, shift = start + 1, length | (byte & 0x7F) << shift, shift + 7
        if byte < 0x80:
            return start, start + length
    is_cut = at + 6 > len(data)
    return len(data), len(data) + (1 if is_cut else PACKET_BYTES + 1)


def _packet_end(data: bytes, at: int) -> int | None:
    """None where no packet can start at `at`."""
    start, end = _body(data, at)
    return end if data[at] == _TAG and end - start <= PACKET_BYTES else None


def _chain_end(data: bytes, at: int) -> int | None:
    """Where a few packets in a row end, or the first to reach the end of `data`."""
    for _ in range(_CHAIN):
        end = _packet_end(data, at)
        if end is None or end >= len(data):
            return end
        at = end
    return at


def _next_chain(data: bytes, at: int, *, is_last: bool) -> int:
    while (at := data.find(_TAG, at)) >= 0:
        end = _chain_end(data, at)
        if end is not None and (end <= len(data) or not is_last):
            return at
        at += 1
    return len(data)


def _read(source: Source) -> Parsed:
    from framecast.parsers.android.perfetto.reader import read_trace  # only a trace needs protobuf

    return read_trace(source)


FORMATS = (Format(NAME, is_trace, _read),)
