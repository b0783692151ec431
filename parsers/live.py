"""Samples from a profiler that is still running, one at a time and in constant memory."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

from framecast.parsers.headsets import gpu_traces, ovr_metrics, ovrgpuprofiler, vrapi
from framecast.parsers.io.delimited import Header, block_table, check_width, headers_in
from framecast.parsers.io.limits import LIMITS, Limits
from framecast.parsers.io.source import STDIN, STDIN_NAME, Parsed, live_blocks
from framecast.parsers.io.text import Block, located
from framecast.parsers.samples import NO_ROWS
from framecast.parsers.snapdragon import sdpcli, snapshot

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
                check_width(block.file, header, limits)
                yield from _sdpcli(header, chain([block.below(line)], blocks))
                return
    name = STDIN_NAME if str(path) == STDIN else str(path)
    raise located(name, "the stream ended with no ovrgpuprofiler, VrApi or sdpcli sample in it")


def _is_sdpcli(header: Header) -> bool:
    """Other exports have a column for each metric too."""
    is_other = snapshot.is_header(header) or ovr_metrics.is_header(header)
    return sdpcli.is_header(header) and not is_other


def _sdpcli(header: Header, blocks: Iterable[Block]) -> Iterator[list[Parsed]]:
    for block in filter(lambda block: block.data, blocks):
        table = block_table(header, block)
        rows = (
            replace(table, cells=table.cells[row], lines=table.lines[row : row + 1], warnings=())
            for row in range(len(table))
        )
        found = [sdpcli.samples_of(one, timed=False) for one in rows]
        yield [*found, Parsed("samples", sdpcli.NAME, NO_ROWS, table.warnings)]
