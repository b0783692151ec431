"""The chip's time, taken from a trace."""

import pytest

from support import refusal, rows, run

LINK = ["--chip-w", 2, "--up-kb", 100, "--up-mbps", 8, "--wait-ms", 70]


def chip(trace):
    found = rows("offload", trace, *LINK)
    return {row["quantity"]: row["value"] for row in found if row["scenario"] == "chip"}


def test_the_span_counts_the_gaps_between_kernels(tmp_path):
    trace = tmp_path / "commands.csv"
    trace.write_text("kind,start_ms,end_ms\nkernel,10,20\nkernel,50,60\n", encoding="utf-8")
    assert chip(trace) == pytest.approx({"latency_ms": 50, "energy_j": 0.1})
    assert "From the span of" in run("offload", trace, *LINK).prose


def test_with_no_timestamps_it_is_kernel_time_and_a_warning(tmp_path):
    trace = tmp_path / "cl_profiling.csv"
    trace.write_text("op name,kernel name,exec duration (ms)\na,k,3\nb,k,4\n", encoding="utf-8")
    assert chip(trace)["latency_ms"] == pytest.approx(7)
    assert "no timestamps" in " ".join(run("offload", trace, *LINK).err.split())


def test_a_missing_trace(tmp_path):
    assert "absent.json" in refusal("offload", tmp_path / "absent.json", *LINK)
