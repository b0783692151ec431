"""Inputs past a limit are refused before they are held in memory."""

import gzip
import tracemalloc
from dataclasses import replace

import polars as pl
import pytest
import xlsxwriter

from framecast import InputError
from framecast.parsers.io.limits import LIMITS, MIB
from framecast.parsers.io.source import Source
from framecast.parsers.registry import parse_source
from support import SAMPLES, refusal

SMALL = replace(LIMITS, file_bytes=32 * MIB)
REALTIME = "Process,Metric,Timestamp,TimestampRaw,Value\na,FPS,0,0,30\n"


def refusal_and_peak_bytes(path, limits):
    tracemalloc.start()
    try:
        with pytest.raises(InputError) as error:
            parse_source(Source(path, limits))
        return str(error.value), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_file_size(saved):
    path = saved(REALTIME)
    with path.open("ab") as stream:
        stream.truncate(SMALL.file_bytes + 1)
    message, peak_bytes = refusal_and_peak_bytes(path, SMALL)
    assert "larger than the limit of 32 MiB" in message
    assert peak_bytes < 2 * MIB


def test_size_after_gunzip(saved):
    path = saved(gzip.compress(REALTIME.encode()) + gzip.compress(b"\n" * MIB) * 64)
    message, peak_bytes = refusal_and_peak_bytes(path, SMALL)
    assert "limit of 32 MiB once unpacked" in message
    assert peak_bytes < 2 * MIB


def test_size_of_a_compressed_table(tmp_path):
    pl.select(value=pl.zeros(5_000_000)).write_parquet(tmp_path / "zeros")
    with pytest.raises(InputError, match="limit of 32 MiB once unpacked"):
        parse_source(Source(tmp_path / "zeros", SMALL))


def test_size_of_json(exports):
    with pytest.raises(InputError, match="limit of 1 KiB for this format"):
        parse_source(Source(exports / "gfxbench.json", replace(LIMITS, document_bytes=1024)))


@pytest.mark.parametrize(
    "start", [REALTIME + "a,FPS,1,", "workload,device\na,X\na,", "GPU Frequency : 1.0\n\n"]
)
def test_line_length(refused, start):
    assert "line 3: longer than the limit of 100,000" in refused(start + "1" * 100_001 + ",1\n")


def test_a_file_of_one_endless_line(saved):
    path = saved(gzip.compress(b"x" * MIB) * 30)
    message, peak_bytes = refusal_and_peak_bytes(path, LIMITS)
    assert "line 1: longer than the limit" in message
    assert peak_bytes < 16 * MIB


@pytest.mark.parametrize("start", ["workload,device", "Process,Metric,Timestamp,Value", "Clocks"])
def test_column_count(refused, start):
    header = start + "".join(f",c{n}" for n in range(2000))
    assert "more columns than the limit of 2,000" in refused(f"{header}\n1,2,3,4\n")


@pytest.mark.parametrize(
    "start", ['{"results": [], "test_id": ', '{"workload": "a", "device": "X"}\n{"n": ']
)
def test_json_depth(refused, start):
    assert "nested" in refused(start + "[" * 100_000 + "]" * 100_000 + "}")


def test_a_long_frame_log_is_refused_unread(saved):
    message, peak_bytes = refusal_and_peak_bytes(saved("frame_ms\n" + "16\n" * 15_000_001), LIMITS)
    assert "15,000,000" in message and peak_bytes < 32 * MIB


@pytest.mark.parametrize("part", ["a.", '"a" . ', "'='."])
@pytest.mark.parametrize("line", ["{}a = 1", "[{}a]", "x = {{ y = 1, {}a = 1 }}"])
def test_a_long_dotted_key(saved, part, line):
    budget = saved(f"version = 1\n{line.format(part * 40_000)}\n")
    assert "line 2" in refusal("check", SAMPLES / "gfxbench-trex.csv", "--budget", budget)


@pytest.mark.parametrize("merged", [False, True])
def test_a_workbook_that_repeats_one_long_text(tmp_path, merged):
    rows, text = 9000, "x" * 32_000
    with xlsxwriter.Workbook(path := tmp_path / "runs.xlsx") as book:
        page = book.add_worksheet()
        page.write_row("A1", ["workload", "device"])
        page.write_column("B2", ["X"] * rows)
        if merged:
            page.merge_range(1, 0, rows, 0, text)
        else:
            page.write_column("A2", [text] * rows)
    assert "256 MiB" in refusal("analyze", path)


@pytest.mark.parametrize("blank", ["\n", " \n", "\r\n", " \n\t\n"])
def test_many_blank_lines_after_a_lone_column(parsed, blank):
    assert parsed("frame_ms\n16.5\n17\n" + blank * 40_000).table["value"].to_list() == [16.5, 17]
