"""A file as people really save it gives the clean file's table."""

import csv
import gzip
import io
import re

import pytest
import xlsxwriter

from reading import Read
from support import warnings_of

TABLES = (
    "realtime",
    "trace",
    "snapshot",
    "sdpcli",
    "ovr-metrics",
    "toplist",
    "automation",
    "sheet",
)
TABLE_FILES = [f"{name}.csv" for name in TABLES]
LOGS = ["counters.log", "vrapi.log", "typed.txt"]
DECIMAL = re.compile(r"-?\d+\.\d+")


def written(rows, separator=",", **options):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n", **options).writerows(rows)
    return text.getvalue()


def respelled(rows, change):
    return [[change(cell) if DECIMAL.fullmatch(cell) else cell for cell in row] for row in rows]


def as_workbook(rows):
    data = io.BytesIO()
    with xlsxwriter.Workbook(data, {"strings_to_formulas": False}) as book:
        page = book.add_worksheet()
        for number, row in enumerate(respelled(rows, float)):
            page.write_row(number, 0, row)
    return data.getvalue()


def with_header(rows, change):
    """Names that are carried into the result as typed stay as they are."""
    own = ("Made Up Metric", "stale_frame_count", "build")
    return written([[name if name in own else change(name) for name in rows[0]], *rows[1:]])


OF_TEXT = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "cr-cr-lf": lambda text: text.replace("\n", "\r\r\n"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "no final newline": str.rstrip,
    "empty rows": lambda text: "\n" + text.replace("\n", "\n\n"),
    "trailing spaces": lambda text: text.replace("\n", "  \n"),
}
OF_ROWS = {
    "decimal commas": lambda rows: written(respelled(rows, lambda c: c.replace(".", ",")), ";"),
    "quoted decimal commas": lambda rows: written(respelled(rows, lambda c: c.replace(".", ","))),
    "semicolons": lambda rows: written(rows, ";"),
    "tabs": lambda rows: written(rows, "\t"),
    "sep line": lambda rows: "sep=;\n" + written(rows, ";"),
    "all quoted": lambda rows: written(rows, quoting=csv.QUOTE_ALL),
    "spaces before quotes": lambda rows: "".join(
        ", ".join(f'"{cell}"' for cell in row) + "\n" for row in rows
    ),
    "upper case": lambda rows: with_header(rows, str.upper),
    "lower case": lambda rows: with_header(rows, str.lower),
    "padded headers": lambda rows: with_header(rows, lambda name: f"  {name} "),
    "title rows": lambda rows: written([["Café run, Tuesday"], ["by", "Zoë"], [], *rows]),
    "rows of separators": lambda rows: written([*rows[:2], [""] * len(rows[0]), *rows[2:]]),
    "repeated header": lambda rows: written([*rows[:2], rows[0], *rows[2:]]),
    "reordered columns": lambda rows: written([row[::-1] for row in rows]),
    "empty first column": lambda rows: written([["", *row] for row in rows]),
    "exponents": lambda rows: written(respelled(rows, lambda cell: f"{float(cell):.12E}")),
    "workbook": as_workbook,
}


def same(variant, clean):
    expected = clean.table.drop("line", strict=False)
    assert variant.table.drop("line", strict=False).to_dicts() == expected.to_dicts()


def rows_of(text):
    return list(csv.reader(io.StringIO(text)))


@pytest.mark.parametrize("variant", OF_TEXT)
@pytest.mark.parametrize("name", [*TABLE_FILES, *LOGS, "gfxbench.json"])
def test_text_variants(exports, text_of, parsed, name, variant):
    result, clean = parsed(OF_TEXT[variant](text_of(name))), Read(exports / name)
    same(result, clean)
    assert warnings_of(result) == warnings_of(clean)


@pytest.mark.parametrize("variant", OF_ROWS)
@pytest.mark.parametrize("name", TABLE_FILES)
def test_table_variants(exports, text_of, parsed, name, variant):
    same(parsed(OF_ROWS[variant](rows_of(text_of(name)))), Read(exports / name))


@pytest.mark.parametrize("name", TABLE_FILES)
def test_an_extra_column_is_a_label_or_is_left_out(exports, text_of, parsed, name):
    header, *rows = rows_of(text_of(name))
    table = parsed(written([["remark", *header], *(["très bien", *row] for row in rows)])).table
    assert table.drop("remark", strict=False).equals(Read(exports / name).table)


@pytest.mark.parametrize("name", TABLE_FILES)
def test_a_cut_off_last_row_is_dropped_with_a_warning(exports, text_of, parsed, name):
    text = text_of(name)
    result = parsed(text + text.splitlines()[1][:12])
    same(result, Read(exports / name))
    assert f"line {len(text.splitlines()) + 1} is cut off" in warnings_of(result)[0]


@pytest.mark.parametrize("change", [lambda text: "Tuesday's run\n\n" + text, str.upper, str.lower])
@pytest.mark.parametrize("name", LOGS)
def test_log_variants(exports, text_of, parsed, name, change):
    tables = parsed(change(text_of(name))).table, Read(exports / name).table
    changed, clean = (table.drop("line", strict=False).write_csv().lower() for table in tables)
    assert changed == clean


def test_counter_log_with_decimal_commas(exports, text_of, parsed):
    same(parsed(text_of("counters.log").replace(".", ",")), Read(exports / "counters.log"))


@pytest.mark.parametrize("name", ["sheet.csv", "realtime.csv"])
def test_a_legacy_code_page_is_refused_rather_than_guessed(refused, text_of, name):
    assert "Save it as UTF-8" in refused(text_of(name).encode("cp1252"))
