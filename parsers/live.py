"""Samples from a profiler that is still running, one at a time and in constant memory."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from framecast.models.schemas import SYSTEM
from framecast.parsers.headsets import gpu_traces, ovrgpuprofiler, vrapi
from framecast.parsers.io.cells import Layout, rows_in
from framecast.parsers.io.delimited import Header, Table, headers_in
from framecast.parsers.io.limits import LIMITS, Limits
from framecast.parsers.io.source import STDIN, STDIN_NAME, Parsed, live_blocks
from framecast.parsers.io.text import Block, located
from framecast.parsers.samples import NO_ROWS, Stream, from_streams
from framecast.parsers.snapdragon import snapshot
from framecast.parsers.tables.reader import UNIT_S, columns_of
from framecast.parsers.tables.records import RECORDS, SCENE, TIME, fits, plan_for

_SDPCLI = "sdpcli"
_RECENT_BLOCKS = 200


def follow(
    path: Path | str, limits: Limits = LIMITS, *, encoding: str | None = None
) -> Iterator[list[Parsed]]:
    """The samples of an ovrgpuprofiler, logcat or sdpcli stream, as soon as they are whole.

    `time_s` counts from the stream's first sample, and is null where it has no time axis. The
    stream ends when its writer closes it. A cut-off last sample gives a warning and no rows.
    """
    blocks = live_blocks(path, limits, encoding)
    # A sample may open with lines that identify no format.
    recent: deque[Block] = deque(maxlen=_RECENT_BLOCKS)
    for block in blocks:
        recent.append(block)
        for line, text in enumerate(block.text("replace").split("\n"), block.first_line):
            if gpu_traces.is_trace_line(text):
                raise located(block.file, "a trace has no samples to follow. Leave out --follow")
            for log in (vrapi, ovrgpuprofiler):
                if log.is_reading(text):
                    yield from log.stream(chain(recent, blocks))
                    return
            for header in filter(_is_sdpcli, headers_in(text, line)):
                if len(header.names) > limits.columns:
                    raise located(block.file, f"over the limit of {limits.columns:,} columns", line)
                yield from _sdpcli(header, chain([block.below(line)], blocks))
                return
    name = STDIN_NAME if str(path) == STDIN else str(path)
    raise located(name, "the stream ended with no ovrgpuprofiler, VrApi or sdpcli sample in it")


def _is_sdpcli(header: Header) -> bool:
    """Other exports have a column for each metric too."""
    names = (name for name, record in RECORDS.items() if fits(record, header))
    return next(names, None) == _SDPCLI and not snapshot.is_header(header)


def _sdpcli(header: Header, blocks: Iterable[Block]) -> Iterator[list[Parsed]]:
    plan = plan_for(RECORDS[_SDPCLI], header)
    layout, no_time = Layout(names=header.names, separator=header.separator), np.array([np.nan])
    for block in filter(lambda block: block.data, blocks):
        part = Table(block.file, header, *rows_in(block, layout))
        rows = columns_of(plan, part).drop(TIME, UNIT_S, SCENE, strict=False).iter_slices(1)
        each = ([Stream(None, SYSTEM, x.name, no_time, x.to_numpy()) for x in row] for row in rows)
        found = [Parsed("samples", _SDPCLI, from_streams(streams)) for streams in each]
        yield [*found, Parsed("samples", _SDPCLI, NO_ROWS, part.warnings)]
