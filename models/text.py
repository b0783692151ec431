"""Keeps users' text inert in a terminal or a spreadsheet."""

import re
from collections.abc import Sequence

import polars as pl

# C0 and C1 controls, and the marks that reorder the text around them.
_CONTROLS = {
    chr(code): f"\\x{code:02x}" if code < 0x100 else f"\\u{code:04x}"
    for code in (*range(0x20), *range(0x7F, 0xA0), *range(0x202A, 0x202F), *range(0x2066, 0x206A))
}
_CONTROL = re.compile(f"[{''.join(_CONTROLS)}]")
# A spreadsheet runs a cell that starts like this. Quotes already in front get one more, so
# that `from_spreadsheet` can undo the guard exactly.
_FORMULA = r"'*\s*[=+\-@]"


def as_text(name: str) -> str:
    """A file's name can hold bytes that are no text, which no table takes."""
    return name.encode(errors="backslashreplace").decode()


def printable(text: str) -> str:
    """`text` with each control character spelled out, as in `\\x1b`."""
    return _CONTROL.sub(lambda found: _CONTROLS[found.group()], as_text(text))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str], separator: str = ", ", most: int = 8) -> str:
    more = [f"and {len(names) - most:,} more"] if names[most:] else []
    return separator.join([*names[:most], *more])


def for_spreadsheet(table: pl.DataFrame) -> pl.DataFrame:
    """`table` as it may be written to CSV: no cell or header is a formula or an escape code."""

    def guard(text: pl.Expr) -> pl.Expr:
        spelled = text.cast(pl.String).str.replace_many(_CONTROLS)
        return spelled.str.replace(f"^({_FORMULA})", "'$1")

    headers = pl.select(guard(pl.lit(pl.Series(table.columns, dtype=pl.String)))).to_series()
    guarded = table.with_columns(guard(pl.col(pl.String, pl.Categorical, pl.Enum)))
    return guarded.rename(dict(zip(table.columns, headers, strict=True)))


def from_spreadsheet(text: pl.Expr) -> pl.Expr:
    """Takes off the quote that `for_spreadsheet` put before a formula."""
    return text.str.replace(f"^'({_FORMULA})", "$1")
