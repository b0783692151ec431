"""What a function takes as input: a path, `-`, or a table in memory."""

import os
from pathlib import Path
from typing import Any, Protocol, TypeGuard, cast

import polars as pl

from framecast.models.errors import InputError
from framecast.parsers.io.source import Source

# What messages call a table in memory. The files that it names are found from the current folder.
TABLE_NAME = "the table"


class Tabular(Protocol):
    """A Polars, Arrow or pandas table."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


Input = Path | str | Tabular


def is_path(given: Input) -> TypeGuard[Path | str]:
    return isinstance(given, str | os.PathLike)


def name_of(given: Input) -> str:
    return str(given) if is_path(given) else TABLE_NAME


def source_of(given: Input, encoding: str | None = None, **how: Any) -> Source:
    if is_path(given):
        return Source(given, encoding=encoding, **how)
    source = Source(TABLE_NAME, data=b"", **how)
    try:
        source.frame = pl.DataFrame(cast(Any, given))
    except (TypeError, ValueError, pl.exceptions.PolarsError) as error:
        raise InputError(
            f"expected a path, or a Polars, Arrow or pandas table with one type a column: {error}"
        ) from None
    return source
