"""The files of a recording, from its zip or its folder, with no trust in either."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import msgspec

from framecast.models.errors import InputError
from framecast.models.inputs import note_input
from framecast.models.notes import Note, warning
from framecast.parsers.io.source import Source
from framecast.parsers.recording import MANIFEST
from framecast.parsers.recording.manifest import VERSION, Manifest, Output, log_name

# What `zipfile` raises on damage. A flag that says "encrypted" gives the RuntimeError.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, RuntimeError)
# A day's polls of one layer are 288,000 lines.
_MOST_LINES = 500_000
_AGAIN = "Copy the recording again"


class _Versioned(msgspec.Struct):
    version: int


@dataclass
class Archive:
    source: Source
    # Where the files are: the folder, or the one in the zip.
    _folder: Path | zipfile.Path
    notes: list[Note] = field(default_factory=list)

    @cached_property
    def manifest(self) -> Manifest:
        try:
            text = self._content(MANIFEST)
            if (version := msgspec.json.decode(text, type=_Versioned).version) <= VERSION:
                return msgspec.json.decode(text, type=Manifest)
        except InputError:
            raise
        except (*_DAMAGE, msgspec.MsgspecError) as error:
            raise self.source.error(f"{MANIFEST} is damaged ({error}). {_AGAIN}") from None
        raise self.source.error(
            f"a recording of version {version}, and this framecast reads up to {VERSION}. "
            "Upgrade framecast"
        )

    def content(self, name: str) -> bytes:
        """A damaged file is left out whole, since any of its figures may be wrong."""
        try:
            if (content := self._content(name)) or name not in self.manifest.files:
                return content
        except InputError:
            raise
        except _DAMAGE:
            pass
        text = f"{name} is damaged or missing, and was left out. {_AGAIN}"
        self.notes.append(warning("damaged", text))
        return b""

    def log(self, source: str) -> list[Output]:
        name, outputs = log_name(source), list[Output]()
        decode = msgspec.json.Decoder(Output).decode
        for number, line in enumerate(io.BytesIO(self.content(name)), 1):
            if number > _MOST_LINES:
                raise self.source.error(f"{name} has more than the limit of {_MOST_LINES:,} lines")
            try:
                outputs.append(decode(line))
            except (msgspec.MsgspecError, UnicodeError, RecursionError):
                text = f"{name} is cut off or damaged at line {number}, and was read up to there"
                self.notes.append(warning("cut-off", text))
                break
        return outputs

    def _content(self, name: str) -> bytes:
        """A file's bytes, which are none if it is absent. It raises one of `_DAMAGE`."""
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
                raise zipfile.BadZipFile("it is packed with a method other than deflate")
        self.source.check_size(size_bytes, self.source.limits.document_bytes, f" for {name}")
        with file.open("rb") as stream:
            return stream.read(size_bytes + 1)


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
