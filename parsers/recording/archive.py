"""The files of a recording, from its zip or its folder, with no trust in either."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from framecast.models.inputs import note_input
from framecast.models.notes import Note, warning
from framecast.parsers.io.source import Source
from framecast.parsers.recording import MANIFEST
from framecast.parsers.recording.manifest import VERSION, Manifest, Output, log_name

# What `zipfile` raises on damage. A flag that says "encrypted" gives the RuntimeError.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, RuntimeError)
_BAD_JSON = (msgspec.MsgspecError, UnicodeError, RecursionError)
# The recorder's lines fill a file before they are this many.
_MOST_LINES = 4_000_000
_AGAIN = "Copy the recording again"


class _Versioned(msgspec.Struct):
    version: int


class Archive:
    def __init__(self, source: Source, folder: Path | zipfile.Path):
        self.source, self._folder, self.notes = source, folder, list[Note]()
        text = self._content(MANIFEST) or b""
        try:
            if (version := msgspec.json.decode(text, type=_Versioned).version) > VERSION:
                raise source.error(f"a recording of the later version {version}. Upgrade framecast")
            self.manifest = msgspec.json.decode(text, type=Manifest)
        except _BAD_JSON as error:
            raise source.error(f"{MANIFEST} is damaged ({error}). {_AGAIN}") from None

    def content(self, name: str) -> bytes:
        """A damaged file is left out whole, since any of its figures may be wrong."""
        if (content := self._content(name)) is None or (
            name in self.manifest.files and not content
        ):
            text = f"{name} is damaged or missing, and was left out. {_AGAIN}"
            self.notes.append(warning("damaged", text))
        return content or b""

    def log(self, source: str) -> list[Output]:
        name, outputs = log_name(source), list[Output]()
        decode = msgspec.json.Decoder(Output).decode
        for number, line in enumerate(io.BytesIO(self.content(name)), 1):
            if number > _MOST_LINES:
                raise self.source.error(f"{name} has more than the limit of {_MOST_LINES:,} lines")
            try:
                outputs.append(decode(line))
            except _BAD_JSON:
                text = f"{name} is cut off or damaged at line {number}, and was read up to there"
                self.notes.append(warning("cut-off", text))
                break
        return outputs

    def _content(self, name: str) -> bytes | None:
        """Empty if the file is absent, and None if it is damaged."""
        if not (file := self._folder / name).is_file():
            return b""
        if isinstance(file, Path):
            note_input(file)
            size_bytes = file.stat().st_size
        else:
            member = file.root.getinfo(file.at)
            size_bytes = member.file_size
            # Only with these two does `zipfile` stop at the size that a member claims.
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                return None
        self.source.check_size(size_bytes, self.source.limits.document_bytes, f" for {name}")
        with suppress(*_DAMAGE), file.open("rb") as stream:
            return stream.read(size_bytes + 1)
        return None


@contextmanager
def opened(source: Source) -> Iterator[Archive]:
    if source.path and source.is_folder:
        yield Archive(source, source.path)
        return
    with source.stream() as stream:
        try:
            archive = zipfile.ZipFile(stream)
        except _DAMAGE:
            raise source.error(f"the zip is cut off or damaged. {_AGAIN}") from None
        # A folder that was zipped again has its own name in front of every file's.
        tops = [n.removesuffix(MANIFEST) for n in archive.namelist() if Path(n).name == MANIFEST]
        if len(tops) > 1:
            raise source.error(f"holds {len(tops)} recordings. Unzip it and name one, or use fleet")
        if not tops:
            raise source.error(f"the zip is damaged: it lists no {MANIFEST}. {_AGAIN}")
        yield Archive(source, zipfile.Path(archive, tops[0]))
