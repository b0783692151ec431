"""Bytes to text: the one place that decodes a user's file and finds its line ends."""

import codecs
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np
import polars as pl
import webencodings

from framecast.models.errors import InputError
from framecast.parsers.io.limits import KIB, Limits

_NOT_UNICODE = (
    'not UTF-8 or UTF-16 text. Save it as UTF-8 (in Excel, as "CSV UTF-8"), '
    "or name its code page, as in --encoding cp1252 or --encoding gbk"
)
# `adb shell` on Windows ends its lines in CR CR LF.
_ODD_END = re.compile(rb"\r{1,2}\n|\r")
_PIECE_BYTES = 256 * KIB
_LINE = re.compile(r".+\n?|\n")


class NotUnicodeError(InputError):
    """The bytes are not UTF-8."""


def located(name: str, problem: str, line: int | None = None) -> InputError:
    return InputError(f"{name}{'' if line is None else f', line {line}'}: {problem}")


def encoding_named(name: str | None) -> webencodings.Encoding:
    """What `--encoding` names. A file's byte-order mark wins over it."""
    try:
        "".encode(name or "utf-8")  # Python has codecs that are no text encodings
        codec = codecs.lookup(name or "utf-8")
    except (LookupError, ValueError):
        raise InputError(
            f"--encoding {name}: no such encoding. Windows uses cp1252 in the West, gbk or big5 "
            "for Chinese, cp932 for Japanese and cp949 for Korean"
        ) from None
    return webencodings.Encoding(codec.name, codec)


class Block(NamedTuple):
    """Lines of `file` in UTF-8. Each ends in LF or CR LF, unless the file stops inside it."""

    file: str
    first_line: int
    line_ends: int
    data: bytes

    @property
    def is_whole(self) -> bool:
        return self.data.endswith(b"\n")

    def text(self, errors: str = "strict") -> str:
        """With LF for every line end."""
        try:
            text = self.data.decode(errors=errors)
        except UnicodeDecodeError as error:
            line = self.first_line + self.data.count(b"\n", 0, error.start)
            raise NotUnicodeError(f"{self.file}, line {line}: {_NOT_UNICODE}") from None
        return text.replace("\r", "") if "\r" in text else text

    def lines(self) -> pl.DataFrame:
        """`line`, `text` and `is_whole`. Other programs write to a log too, so bad bytes pass."""
        # Polars would unpack data that happens to start like an archive, so a blank line leads.
        try:  # through Python's own text, it takes ten times as long
            texts = pl.read_lines(b"\n" + self.data.replace(b"\r", b"")).to_series()[1:]
        except pl.exceptions.ComputeError:
            return self._replace(data=self.text("replace").encode()).lines()
        index = np.arange(len(texts))
        return pl.DataFrame(
            {"line": index + self.first_line, "text": texts, "is_whole": index < self.line_ends}
        )

    def below(self, line: int) -> "Block":
        """What follows that line of the file."""
        count, start = min(max(line + 1 - self.first_line, 0), self.line_ends), 0
        for _ in range(count):
            start = self.data.index(b"\n", start) + 1
        self._replace(data=self.data[:start]).text()  # names and titles are text too
        data = self.data[start:] if self.first_line + count > line else b""
        return Block(self.file, self.first_line + count, self.line_ends - count, data)


def lines_of(text: str) -> Iterator[str]:
    """The lines without their ends, for callers that stop early."""
    for found in _LINE.finditer(text):
        yield from found[0].rstrip("\r\n").split("\r")


def as_utf8(
    name: str, chunks: Iterable[bytes], encoding: webencodings.Encoding, errors: str = "strict"
) -> Iterator[bytes]:
    """`chunks` in UTF-8, without a byte-order mark. `Block.text` finds what is not valid there."""
    chunks, start = iter(chunks), b""
    while len(start) < len(codecs.BOM_UTF8) and (chunk := next(chunks, None)) is not None:
        start += chunk
    found = webencodings.decode(start[: len(codecs.BOM_UTF8)], webencodings.UTF8)[1]
    if found.name == "utf-8" and (encoding.name == "utf-8" or start.startswith(codecs.BOM_UTF8)):
        # Decoding and encoding it again would take as long as parsing it.
        yield from chain([start.removeprefix(codecs.BOM_UTF8)], chunks)
        return
    try:
        for text in webencodings.iter_decode(chain([start], chunks), encoding, errors)[0]:
            yield text.encode()
    except UnicodeError:
        if found.name != "utf-8":
            raise located(name, "its UTF-16 text is damaged or cut off. Copy it again") from None
        raise located(name, f"not {encoding.name} text. Check --encoding") from None


def blocks_of(name: str, chunks: Iterable[bytes], limits: Limits) -> Iterator[Block]:
    """The lines in UTF-8 `chunks`, each as soon as it is whole."""
    line, rest = 1, b""
    for chunk in chunks:
        # A final CR may be half of a line end.
        end = chunk.rfind(b"\n") + 1 or chunk.rfind(b"\r", 0, -2) + 1
        if end:
            whole = chunk if end == len(chunk) else memoryview(chunk)[:end]
            block = _block(name, line, b"".join((rest, whole) if rest else (whole,)), limits)
            line, rest = line + block.line_ends, b""
            yield block
        rest += chunk[end:]
        _check_lengths(name, line, rest, limits)
    if rest:
        yield _block(name, line, rest, limits)


def _block(name: str, line: int, data: bytes, limits: Limits) -> Block:
    line_ends = count_of(b"\n", data)
    if b"\r" in data and (count_of(b"\r", data) != line_ends or data.endswith(b"\r")):
        data = _ODD_END.sub(b"\n", data)
        line_ends = count_of(b"\n", data)
    _check_lengths(name, line, data, limits)
    return Block(name, line, line_ends, data)


def _check_lengths(name: str, line: int, data: bytes, limits: Limits) -> None:
    start = 0
    while len(data) - start > limits.line_bytes:
        end = data.rfind(b"\n", start, start + limits.line_bytes + 1)
        if end < 0:
            problem = f"longer than the limit of {limits.line_bytes:,} bytes"
            line += data.count(b"\n", 0, start)
            raise located(name, f"{problem}. Is this the right file?", line)
        start = end + 1


def count_of(byte: bytes, data: bytes) -> int:
    """Several times faster than `bytes.count`, in pieces that stay in the processor's cache."""
    if byte not in data:
        return 0
    codes, starts = np.frombuffer(data, np.uint8), range(0, len(data), _PIECE_BYTES)
    return sum(int(np.count_nonzero(codes[at : at + _PIECE_BYTES] == ord(byte))) for at in starts)
