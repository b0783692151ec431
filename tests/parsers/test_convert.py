"""The `convert` command, and reading its tables again."""

import json

import pyarrow
import pytest
from polars.testing import assert_frame_equal

from framecast import convert, read
from reading import Read
from support import refusal, rows, run

FORMATS = ["csv", "json", "jsonl", "parquet", "arrow"]
FILES = ["realtime.csv", "trace.csv", "snapshot.csv", "sdpcli.csv", "sheet.csv", "gfxbench.json"]


@pytest.mark.parametrize("format_", FORMATS)
@pytest.mark.parametrize("name", FILES)
def test_a_converted_table_reads_as_the_original(exports, tmp_path, name, format_):
    path = tmp_path / f"out.{format_}"
    assert run("convert", exports / name, "-o", path).code == 0
    again, original = Read(path), Read(exports / name)
    assert_frame_equal(again.table, original.table, check_exact=True)


@pytest.mark.parametrize("format_", FORMATS)
@pytest.mark.parametrize(
    "text",
    [
        "Title\n\nworkload,device,=note\n@home,X,'=1+1\n-b,X,\n",
        "Process,Metric,Timestamp,Value\n=cmd,+Odd[7],0,-1.125\n",
        "workload,device,^a.*$,*\na,X,1,2\n",
        "Manhattan Offscreen 42 fps\n",
        "kind,name,start_us,end_us\nkernel,blur,0,15.5\n",
    ],
)
def test_through_a_pipe(saved, text, format_):
    path = saved(text)
    piped = run("convert", path, "--format", format_).data
    assert rows("convert", "-", stdin=piped) == rows("convert", path)


def test_csv_guards_formulas(exports):
    assert ",'=nightly\n" in run("convert", exports / "sheet.csv", "--format", "csv").out


def test_a_sheet_may_be_json(parsed):
    runs = [{"workload": "a", "device": "X", "fps": 30}, {"workload": "a", "device": "Y", "n": 2}]
    table = parsed(json.dumps(runs, indent=2)).table
    assert table["line", "fps", "n"].rows() == [(1, 30, None), (2, None, "2")]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (",,both,fps,1,30", "line 3: scope must be app or system"),
        (",,app,fps,,30", "line 3: time_s has no value"),
        (",,app,fps,-1,30", "line 3: time_s is negative"),
    ],
)
def test_an_edited_table_is_checked(refused, row, cause):
    assert cause in refused(f"process,context,scope,metric,time_s,value\n,,app,fps,0,30\n{row}\n")


def test_a_table_of_another_kind(tmp_path):
    assert run("devices", "-o", tmp_path / "devices.parquet").code == 0
    assert "not a known format" in refusal("convert", tmp_path / "devices.parquet")


def test_the_report_says_what_was_read(exports):
    result = run("convert", exports / "realtime.csv", encoding="ascii")
    assert "8 readings" in result.prose and "Realtime" in result.prose
    assert "fps 2 59.9 1/s" in result.prose.replace("|", "").replace("  ", " ")


def test_python_functions_give_the_table_and_log_warnings(exports, caplog):
    arrow = read(exports / "toplist.csv")
    assert isinstance(arrow, pyarrow.Table)
    assert arrow["fps"].to_pylist() == [190.5, 119.75, 20.25]
    assert convert(exports / "toplist.csv")["fps"].to_list() == [190.5, 119.75, 20.25]
    assert ["1 of 5" in message for message in caplog.messages] == [True, True]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "no such file"),
        (b"", "the file is empty"),
        (b"\xef\xbb\xbf \r\n", "the file is empty"),
        (bytes(range(256)), "binary data"),
        (b"name,age\nAda,36\n", "not a known format"),
        (b'{"name": "Ada"}', "not a known format"),
        (b'{"results": [{"test_id": "gl', "not valid JSON"),
        (b"\x1f\x8b\x08\x00\x00", "gzip data is damaged"),
        (b"PK\x03\x04 and nothing", "a zip archive"),
        (b"PAR1 and nothing", "damaged or cut off"),
    ],
)
def test_unusable_files_give_one_message(tmp_path, saved, content, cause):
    path = tmp_path / "absent.csv" if content is None else saved(content)
    (message,) = refusal("convert", path).splitlines()
    assert message.startswith(f"error: {path}")
    assert cause in message
