"""Inputs past a limit are refused before they are held in memory."""

import gzip
import tracemalloc
from dataclasses import replace

import polars as pl
import pytest

from framecast.models.errors import InputError
from framecast.parsers.io.limits import LIMITS, MIB
from framecast.parsers.io.source import Source
from framecast.parsers.registry import parse_source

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
