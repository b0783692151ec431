"""Lists of players' devices: Play Console's catalogue, an analytics export, or one name a line."""

import csv
import re
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from framecast.models.devices.catalogue import builtin_catalogue
from framecast.models.devices.lists import LISTED
from framecast.models.errors import InputError
from framecast.models.notes import Note, note, warning
from framecast.models.units import SHARE_PCT
from framecast.parsers import format_data
from framecast.parsers.io.cells import total_rows
from framecast.parsers.io.delimited import (
    TITLE_LINES,
    Table,
    column_names,
    find_header,
    header_of,
    key,
    read_table,
)
from framecast.parsers.io.inputs import Input, source_of
from framecast.parsers.io.numbers import settled
from framecast.parsers.io.source import Source
from framecast.parsers.io.text import located

_HEADERS = format_data("headers")["device_list"]
_IDENTIFYING = ("name", "chip", "gpu")
_NOTHING = ("-", "n/a", "#n/a", "na", "nan", "null")
_TOTAL = r"(?i)^(grand )?totals?:?$"
_SPACES = re.compile(r"[^\S\t]+")
_COUNT = r"^[\d.,\s%]+$"
_GROUPED = r"^[1-9]\d{0,2}([,.\s']\d{3})+$"
# Under such a header a count need not be whole.
_SHARE, _IN_MULTIPLES = r"(?i)%|share|percent|pct", r"(?i)\b[km]\b|thousand|million"
_MULTIPLES = {"k": 1e3, "m": 1e6}
_ZIP_MAGIC = b"PK\x03\x04"


def read_device_list(given: Input, encoding: str | None = None) -> tuple[pl.DataFrame, list[Note]]:
    """The list as LISTED, in its own order, and what is to be said of it."""
    source = source_of(given, encoding)
    notes: list[Note] = []
    if source.is_folder:
        raise source.error("a folder. Name the device list in it")
    source.check_size(source.size_bytes, source.limits.list_bytes, " for a device list")
    source.limits = replace(source.limits, file_bytes=source.limits.list_bytes)  # once unpacked
    rows = _rows(source, notes)
    is_device = pl.any_horizontal(pl.col(_IDENTIFYING).is_not_null())
    devices = rows.filter(is_device, ~pl.col("name").fill_null("").str.contains(_TOTAL))
    if devices.is_empty():
        raise source.error("it lists no device. Give one name a line, or a column named device")
    if dropped := len(rows) - len(devices):
        left = f"Rows of {source.name} that are totals or name no device are left out: {dropped:,}."
        notes.append(note("not-devices", left))
    return devices, notes


def _rows(source: Source, notes: list[Note]) -> pl.DataFrame:
    sheets = [source]
    if source.start.startswith(_ZIP_MAGIC):
        from framecast.parsers.io.workbook import worksheets

        sheets = list(worksheets(source, notes))
    for sheet in sheets:
        header = find_header(sheet, lambda header: _identifies(header.names))
        sheet.check_rows(source.limits.list_rows, "a device list")
        if header:
            return _of_table(read_table(sheet, header), notes)
    if column_names(source) is not None:
        raise _no_column(source.name)
    headed = (x for x in sheets if find_header(x, lambda h: _identifies(h.names), lone=True))
    first = next(headed, sheets[0] if sheets else None)
    return _of_lines(first, notes) if first else pl.DataFrame(schema=LISTED)


def _places(names: Sequence[str], field: str) -> list[int]:
    # What stands in brackets only qualifies a name, as in `Install base (30 days)`.
    keys = [key(re.sub(r"(?<=.)[(\[].*", "", name)) for name in names]
    found = (n for each in _HEADERS[field] for n, own in enumerate(keys) if re.fullmatch(each, own))
    return list(dict.fromkeys(found))


def _identifies(names: Sequence[str]) -> bool:
    return any(_places(names, field) for field in _IDENTIFYING)


def _is_no_device(name: str) -> bool:
    return not re.search(r"\d", name) and not builtin_catalogue().find(name)


def _of_table(table: Table, notes: list[Note]) -> pl.DataFrame:
    table = table.without_totals(total_rows(table.cells, is_label=_is_no_device))
    notes += table.warnings
    places = {field: _places(table.header.names, field) for field in _HEADERS}
    names = places["name"]
    # `Devices` counts them where another column names them.
    counts = [place for place in places["installs"] if [place] != names[:1]]
    names = [place for place in names if place not in counts]
    if not counts and not places["chip"]:
        for unread in (table.text(n) for n in range(table.cells.width) if n not in names):
            if unread.count() and unread.str.contains(_COUNT).all():
                said = f"each device counts once. If {unread.name} counts players, head it installs"
                notes.append(warning("near-miss-column", said))

    def column(found: Sequence[int], nth: int = 0) -> pl.Series:
        if nth >= len(found):
            return pl.repeat(None, len(table), dtype=pl.String, eager=True)
        cells = table.text(found[nth]).str.replace_all(r"\s+", " ")
        return cells.set(cells.str.to_lowercase().is_in(_NOTHING), None)

    plain = ("brand", "chip", "gpu", "screen", "form_factor")
    columns = {field: column(places[field]) for field in plain}
    columns |= {field: columns[field].replace("unknown", None) for field in ("chip", "gpu")}
    return pl.DataFrame(
        columns
        | {
            "name": column(names).fill_null(column(names, 1)),
            "other_name": column(names, 1),
            "maker": column(places["brand"], 1),
            "installs": _counts(table, column(counts)),
        }
    ).select(*LISTED)


def _counts(table: Table, cells: pl.Series) -> pl.Series:
    """Takes `1,234`, `1.2K`, `<10`, `500+` and `3.5%`. Only their proportions matter."""
    suffix = cells.str.extract(r"(?i)\d\s*([km%])\+?$").str.to_lowercase()
    digits = cells.str.replace_all(r"(?i)^<\s*|\s*[km%]?\+?$", "")
    marked = digits.filter(digits.str.contains(r"\D"))
    if re.search(_SHARE, cells.name):
        digits = settled(digits, SHARE_PCT)
    elif (
        suffix.is_null().all()
        and not re.search(_IN_MULTIPLES, cells.name)
        and marked.str.contains(_GROUPED).all()
    ):
        # Installs are whole, so their marks group thousands. But where commas separate the cells,
        # a point is as a rule decimal.
        if table.header.separator == "," and marked.str.contains(r"^\d+\.\d+$").all():
            problem = (
                f"{cells.name} is ambiguous. Write whole counts with no mark, or head it share"
            )
            table.refuse(digits.str.contains(".", literal=True), problem)
        digits = digits.str.replace_all(r"\D", "")
    (counts,) = table.numbers([digits])
    table.refuse(counts < 0, f"{cells.name} is below 0. Give a count")
    return counts * suffix.replace_strict(_MULTIPLES, default=1.0, return_dtype=pl.Float64)


def _of_lines(source: Source, notes: list[Note]) -> pl.DataFrame:
    if "\0" in source.head_text:
        raise source.error("binary data in no known format. Expected a list of devices, as text")
    lines = [_SPACES.sub(" ", line).strip(" \t,;") for line in source.text.splitlines()]
    lines = [line for line in lines if line and not re.match(r"#(\s|#|$)", line)]
    titles = [place for place, line in enumerate(lines[:TITLE_LINES]) if _identifies([line])]
    lines = lines[titles[0] + 1 if titles else 0 :]
    # A renderer string keeps its commas in brackets, and a saved cell in quotes.
    bare = [re.sub(r'\(.*\)|^".*?"', "", line) for line in lines]
    for separator in "\t;,":
        if lines and all(separator in line for line in bare):
            return _of_table(_pairs(source, lines, separator), notes)
    # No name holds these, so this is a table below a title, and its header is not one of ours.
    if 2 * sum(bool(re.search("[\t;]", line)) for line in bare) > len(lines):
        raise _no_column(source.name)
    names = [next(csv.reader([line]))[0] if re.fullmatch('".*"', line) else line for line in lines]
    return pl.DataFrame(dict.fromkeys(LISTED) | {"name": names}, schema=LISTED)


def _pairs(source: Source, lines: Sequence[str], separator: str) -> Table:
    """A table with no header that we know can only be read as names and their installs."""
    rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    if not all(len(row) == 2 and re.fullmatch(_COUNT, row[1]) for row in rows):
        raise _no_column(source.name)
    source.frame = pl.DataFrame(rows, ["device", "installs"], orient="row")
    return read_table(source, header_of(source.frame.columns, separator=separator))


def _no_column(file: str) -> InputError:
    return located(file, "no column names the devices. Head one with device, model, chip or GPU")
