"""An opened input, the formats that may read it, and what they give."""

import gzip
import io
import json
import sys
import weakref
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import IO, Any, Literal, cast

import polars as pl

from framecast.models.errors import InputError
from framecast.models.inputs import note_input
from framecast.models.measure.streams import Keyed
from framecast.models.notes import Note
from framecast.parsers.io.limits import KIB, LIMITS, MIB, Limits, size_text
from framecast.parsers.io.text import Block, as_utf8, blocks_of, encoding_named, lines_of, located

STDIN = "-"
STDIN_NAME = "standard input"
# Formats are recognised from this much of a file.
HEAD_BYTES = 128 * KIB
GZIP_MAGIC = b"\x1f\x8b"
# Piped input beyond this waits on disk.
_SPOOL_BYTES = 32 * MIB
# A long file is never held whole. Each block has a fixed cost, so the longest get larger ones.
BLOCK_BYTES = 4 * MIB

Kind = Literal["samples", "draws", "sheet", "commands"]


@dataclass(frozen=True)
class Parsed:
    """`table` has the schema that `kind` names. Parsers log nothing: the caller shows the rest."""

    kind: Kind
    format: str
    table: pl.DataFrame
    notes: tuple[Note, ...] = ()
    # What the file says of itself. An option wins over it.
    device: str | None = None
    process: str | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    # A log's wall clock at `time_s` 0, in seconds. Only the gap between two logs has a meaning.
    started_s: float | None = None
    # When it was captured, in seconds since 1970, and the target and cap that were given then.
    captured_s: float | None = None
    target_fps: float | None = None
    fps_cap: float | None = None
    # The readings of the metric `scene` are places in this list.
    scenes: Sequence[str] = ()
    # Where only an analysis is wanted, samples may come as their streams, with `table` empty.
    streams: Keyed | None = None


class Source:
    """A file, a folder or `-`, which can be read more than once. Gzip is undone.

    A folder has no content of its own: its `start` and `head` are empty. With `data`, `path` is
    only the name to show. `encoding` is that of text with no byte-order mark, UTF-8 by default.
    Unless `whole` is set, a reader may leave out metrics that the catalogue lacks. `columns`
    pairs a metric's id with the header that the user gave it.
    """

    def __init__(
        self,
        path: Path | str,
        limits: Limits = LIMITS,
        *,
        data: bytes | None = None,
        encoding: str | None = None,
        whole: bool = True,
        columns: Sequence[tuple[str, str]] = (),
    ):
        piped = data is None and str(path) == STDIN
        self.name = STDIN_NAME if piped else str(path)
        self.path = None if piped or data is not None else Path(path)
        self.limits, self.encoding, self.whole = limits, encoding, whole
        self.columns = tuple(columns)
        self._encoding = encoding_named(encoding)
        self.is_folder = False
        # Of a worksheet, the workbook that it is in.
        self.book: Source | None = None
        # Of a workbook, the worksheets that have been read. None is hidden or empty.
        self.sheets: dict[str, Source | None] = {}
        # Of a data table, its rows once they have been read.
        self.frame: pl.DataFrame | None = None
        self.start = b""
        self.size_bytes = 0
        self._spool: IO[bytes] | None = None
        self.gzipped = False
        with reading(self.name):
            if data is not None:
                self._keep(_chunks(io.BytesIO(data)))
            elif self.path is None:
                self._keep(_chunks(sys.stdin.buffer))
            elif self.path.is_dir():
                self.is_folder = True
                return
            elif not self.path.is_file():  # a pipe gives its content once
                with self.path.open("rb") as stream:
                    self._keep(_chunks(stream))
        self._measure()

    def _keep(self, chunks: Iterable[bytes]) -> None:
        from tempfile import SpooledTemporaryFile

        self._spool = spool = SpooledTemporaryFile(_SPOOL_BYTES)  # noqa: SIM115
        weakref.finalize(self, spool.close)
        for chunk in chunks:
            spool.write(chunk)
            if spool.tell() > self.limits.file_bytes:
                break

    def _measure(self) -> None:
        with self.stream() as stream:
            self.start = stream.read(HEAD_BYTES)
            self.size_bytes = stream.seek(0, 2)
        self.check_size(self.size_bytes, self.limits.file_bytes)
        if self.start.startswith(GZIP_MAGIC):
            self.gzipped = True
            with self.stream() as stream:
                self.start = stream.read(HEAD_BYTES)
                # Seeking unpacks without keeping anything, so the refusal needs no memory.
                self.size_bytes = stream.seek(self.limits.file_bytes + 1)
            self.check_size(self.size_bytes, self.limits.file_bytes, " once unpacked")

    def check_size(self, size_bytes: int, limit_bytes: int, when: str = "") -> None:
        if size_bytes > limit_bytes:
            raise self.error(
                f"larger than the limit of {size_text(limit_bytes)}{when}. "
                "Check that it is the right file, or split it"
            )

    def check_rows(self, limit: int, what: str) -> None:
        rows = 0 if self.frame is None else len(self.frame)
        if self.frame is None and self.size_bytes > limit:
            rows = sum(block.line_ends for block in self.blocks())
        if rows > limit:
            raise self.error(f"more rows than the limit of {limit:,} for {what}. Split the file")

    def check_width(self, columns: int, line: int | None = None) -> None:
        if columns > (most := self.limits.columns):
            raise self.error(f"more columns than the limit of {most:,}. Delete unused ones", line)

    def error(self, problem: str, line: int | None = None) -> InputError:
        return located(self.name, problem, line)

    @contextmanager
    def stream(self) -> Iterator[IO[bytes]]:
        """The bytes, from the start. Only one stream may be in use at a time."""
        with reading(self.name), ExitStack() as stack:
            if self._spool is not None:
                stream = self._spool
                stream.seek(0)
            else:
                stream = stack.enter_context(Path(self.name).open("rb"))
            if self.gzipped:
                unpacked = stack.enter_context(gzip.GzipFile(fileobj=stream, mode="rb"))
                stream = cast(IO[bytes], unpacked)
            yield stream

    @cached_property
    def head_text(self) -> str:
        """The start of the text, for telling formats apart. Bad bytes are replaced."""
        return b"".join(self._utf8([self.start], "replace")).decode(errors="replace")

    def tail_text(self, size_bytes: int) -> str:
        """The end of the text. Its first line may be garbled."""
        with self.stream() as stream:
            mark = stream.read(4)  # a byte-order mark says how to read the rest
            stream.seek(max(self.size_bytes - size_bytes, len(mark)))
            return b"".join(self._utf8([mark, stream.read()], "replace")).decode(errors="replace")

    def top(self) -> Iterator[str]:
        """The lines of `head_text`, without their ends. The last may be cut short."""
        return lines_of(self.head_text)

    def blocks(self, errors: str = "strict") -> Iterator[Block]:
        """Every line, many at a time.

        A log that other programs write to as well is read with `errors="replace"`.
        """
        with self.stream() as stream:
            chunks = _chunks(stream, min(BLOCK_BYTES, self.size_bytes))
            if self.size_bytes > BLOCK_BYTES and not self.gzipped:
                chunks = iter(partial(_to_line_end, stream, self.size_bytes), b"")
            yield from blocks_of(self.name, self._utf8(chunks, errors), self.limits)

    def lines(self, errors: str = "strict") -> Iterator[str]:
        """Every line of a short file, ending in LF unless the file stops inside it."""
        for block in self.blocks(errors):
            yield from io.StringIO(block.text(errors))

    @cached_property
    def text(self) -> str:
        """The whole text."""
        self.check_size(self.size_bytes, self.limits.document_bytes, " for this format")
        with self.stream() as stream:
            data = b"".join(self._utf8(_chunks(stream)))
        return Block(self.name, 1, 0, data).text()

    def _utf8(self, chunks: Iterable[bytes], errors: str = "strict") -> Iterator[bytes]:
        return as_utf8(self.name, chunks, self._encoding, errors)

    @cached_property
    def json(self) -> Any:
        """The whole text as one JSON document."""
        return self.load_json(self.text)

    def load_json(self, text: str, first_line: int = 1) -> Any:
        try:
            return json.loads(text)
        except RecursionError:
            raise self.error("its JSON is nested too deeply. Is this the right file?") from None
        except json.JSONDecodeError as error:
            problem = f"not valid JSON ({error.msg}). If it was cut off or edited, export it again"
            raise self.error(problem, first_line + error.lineno - 1) from None
        except ValueError:
            raise self.error("a JSON number has too many digits. Export it again") from None


@dataclass(frozen=True)
class Format:
    """`recognises` looks at the start of a source only, and raises nothing."""

    name: str
    recognises: Callable[[Source], bool]
    read: Callable[[Source], Parsed]


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turns a failure to read the file `name` into advice."""
    note_input(name)
    try:
        yield
    except FileNotFoundError:
        raise located(name, "no such file. Check the name and the folder") from None
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise located(name, "the gzip data is damaged or cut off. Copy the file again") from None
    except OSError as error:
        raise located(name, f"cannot be read: {error.strerror or error}") from None


def live_blocks(path: Path | str, limits: Limits, encoding: str | None) -> Iterator[Block]:
    """The lines of a stream that is still being written, as they come. None is kept."""
    piped = str(path) == STDIN
    name = STDIN_NAME if piped else str(path)
    with reading(name), ExitStack() as stack:
        opened = sys.stdin.buffer if piped else stack.enter_context(Path(path).open("rb"))
        stream: io.BufferedReader | gzip.GzipFile = cast(io.BufferedReader, opened)
        if stream.peek(len(GZIP_MAGIC)).startswith(GZIP_MAGIC):
            stream = stack.enter_context(gzip.GzipFile(fileobj=stream))
        chunks = iter(partial(stream.read1, HEAD_BYTES), b"")
        yield from blocks_of(
            name, as_utf8(name, chunks, encoding_named(encoding), "replace"), limits
        )


def _to_line_end(stream: IO[bytes], file_bytes: int) -> bytes:
    """A block's worth. Finding the line's end first saves copying the block to append it."""
    start, size_bytes = stream.tell(), min(max(file_bytes // 32, BLOCK_BYTES), 4 * BLOCK_BYTES)
    stream.seek(start + size_bytes)
    size_bytes += len(stream.readline(HEAD_BYTES))
    stream.seek(start)
    return stream.read(size_bytes)


def _chunks(stream: IO[bytes], size_bytes: int = MIB) -> Iterator[bytes]:
    return iter(partial(stream.read, size_bytes), b"")
