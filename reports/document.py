"""A command's answer in any format: for `-o`, and for Python as `framecast.report`."""

import html
import io
from collections.abc import Callable
from contextvars import Context, copy_context
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import IO, Any

import polars as pl

from framecast.api.commands import COMMANDS, FORMATS
from framecast.api.files import replacing
from framecast.api.formats import ROWS, format_of, write_rows
from framecast.api.results import called
from framecast.models.errors import InputError
from framecast.models.inputs import watching_inputs
from framecast.reports.report import Report


@dataclass(frozen=True, repr=False)
class Document:
    """It prints as the terminal's text, and a notebook shows its page. `table` has the rows."""

    table: pl.DataFrame
    build: Callable[[], Report]
    # It knows which files were read, so that none of them is replaced.
    context: Context = field(default_factory=copy_context)

    def save(self, path: Path | str, format: str | None = None) -> None:
        """Writes the file, in the format that its name says unless one is given."""
        format = format or format_of(Path(path))
        if format not in FORMATS:
            raise InputError(f'no format is named "{format}". There are {", ".join(FORMATS)}')
        self.context.run(self._save, Path(path), format)

    def _save(self, path: Path, format: str) -> None:
        with replacing(path) as stream:
            if format in ROWS:
                write_rows(self.table, format, stream)
            else:
                stream.write(self.text(format).encode())

    def write(self, stream: IO[str], format: str) -> None:
        import_module(f"framecast.reports.writers.{format}").write(self.build(), stream)

    def text(self, format: str = "table") -> str:
        self.write(stream := io.StringIO(), format)
        return stream.getvalue()

    def __repr__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        # In a frame, so that the page and the notebook keep their own styles and scripts.
        size = "width: 100%; height: 85vh; min-height: 600px; border: 0"
        return f'<iframe style="{size}" srcdoc="{html.escape(self.text("html"))}"></iframe>'


def report(command: str, *inputs: Any, **options: Any) -> Document:
    """Runs a command on what its function takes, and gives its report, to save or to show."""
    if command not in COMMANDS:
        raise InputError(f'no command is named "{command}". There are {", ".join(COMMANDS)}')
    known = COMMANDS[command]
    if command == "record":  # its report is that of the recording
        return report("analyze", import_module(known.home).run_record(*inputs, **options))
    with watching_inputs():
        result = called(known.run, *inputs, **options)
        return Document(result.table, lambda: known.reports.build(result))
