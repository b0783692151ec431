"""A damaged file gives a table or a clear error, never a traceback."""

import gzip
import io
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from framecast import InputError
from framecast.api.formats import write_rows as write
from framecast.models.schemas import DRAWS, SAMPLES, SHEET
from reading import Read

EXPORTS = Path(__file__).parent / "exports"
TEXTS = sorted(path.name for path in EXPORTS.iterdir() if path.suffix != ".md")
STORED = [
    f"{name}>{format_}"
    for name in ("realtime.csv", "snapshot.csv", "sheet.csv")
    for format_ in ("csv", "json", "jsonl", "parquet", "arrow", "xlsx", "gzip")
]
TOKENS = [
    *(bytes([byte]) for byte in b'\n\r\t\0\xff",;.-:[]{} 09'),
    *(b"1e999", b"1e308", b"nan", b"null", b"true", b"9" * 30, b"\\ud800", b"^.*$", "²٣".encode()),
]
EDITS = st.lists(
    st.tuples(
        st.integers(0, 2**16),
        st.sampled_from([0, 1, 1, 3, 10, 60, 10**6]),
        st.sampled_from([b"", *TOKENS]) | st.binary(max_size=4),
    ),
    min_size=1,
    max_size=4,
)


def content_of(case):
    name, _, format_ = case.partition(">")
    data = (EXPORTS / name).read_bytes()
    if format_ in ("", "gzip"):
        return gzip.compress(data, mtime=0) if format_ else data
    stream, table = io.BytesIO(), Read(EXPORTS / name).table
    if format_ == "xlsx":
        table.write_excel(stream)
    else:
        write(table, format_, stream)
    return stream.getvalue()


def check(path):
    try:
        parsed = Read(path)
    except InputError as error:
        assert str(error).startswith(str(path))
        return
    assert len(parsed.table)
    assert any(each.items() <= parsed.table.schema.items() for each in (SAMPLES, DRAWS, SHEET))
    assert all(column.is_finite().all() for column in parsed.table if column.dtype == pl.Float64)


@pytest.mark.parametrize("case", [*TEXTS, *STORED])
def test_random_damage(saved, case):
    clean = content_of(case)

    @given(EDITS)
    def damage(edits):
        data = clean
        for place, length, insert in edits:
            at = place * 7919 % (len(data) + 1)  # a prime spreads small draws over the whole file
            data = data[:at] + insert + data[at + length :]
        check(saved(data))

    damage()
