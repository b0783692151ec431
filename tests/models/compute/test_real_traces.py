"""Real files, against values worked out without framecast."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from reading import Read
from support import ROOT, SAMPLES, refusal, rows, run

TIMED = ["gem5-ray-tracing", "gem5-gabor-filter", "wave2d-sync.tau.json", "wave2d-async.tau.json"]


@pytest.mark.parametrize(
    ("folder", "known"),
    [
        ("gem5-ray-tracing", (10, 0.7796, 13, 0.0968, 196_932)),
        ("gem5-gabor-filter", (68, 4.1394, 17, 1.3788, 5_152_908)),
    ],
)
@pytest.mark.parametrize("file", ["", "gpu_stats.txt", "ce_stats.txt"])
def test_gem5_known_values(ask, corpus, folder, known, file):
    found = ask(corpus / folder / file)
    quantities = ("kernels", "kernel_ms", "copies", "copy_ms", "copy_bytes")
    assert [found[name] for name in quantities] == pytest.approx(known, rel=1e-3)
    assert found["host_wait_ms"] is None
    assert found["unexplained_ms"] == pytest.approx(found["span_ms"] - known[1], rel=1e-3)


def test_core_times_agree_with_gem5s_own_counters(ask, corpus):
    folder = corpus / "gem5-ray-tracing"
    stats = (folder / "stats.txt").read_text(encoding="utf-8")
    cycles = re.findall(r"shader_cores\d+\.activeCycles\s+(\d+)", stats)
    ticks_per_cycle = 1429
    cores = ask(folder).table.filter(quantity="core_active_ms")["value"].to_list()
    assert len(cores) == 16
    assert cores == pytest.approx([int(n) * ticks_per_cycle / 1e9 for n in cycles], rel=1e-3)


def test_one_group_on_each_core_cannot_be_rebalanced(ask, corpus):
    found = ask(corpus / "gem5-ray-tracing", what_if="persistent")
    assert found["imbalance"] > 1.5
    assert found.span["value"] == pytest.approx(found["span_ms"], rel=1e-3)


@pytest.mark.parametrize("what_if", ["svm", "overlap", "device-enqueue"])
def test_gem5_gives_no_span_where_it_lacks_the_evidence(ask, corpus, what_if):
    span = ask(corpus / "gem5-ray-tracing", what_if=what_if).span
    assert (span["value"], span["low"], span["high"]) == (None, None, None)
    assert "does not say when" in span["basis"]


def test_gem5_without_its_copies(ask, corpus, tmp_path, caplog):
    shutil.copy(corpus / "gem5-ray-tracing" / "gpu_stats.txt", tmp_path)
    found = ask(tmp_path)
    assert (found["kernels"], found["copies"]) == (10, None)
    assert "ce_stats.txt" in caplog.text


@pytest.mark.parametrize("name", TIMED)
def test_replay_returns_the_measured_span(ask, corpus, name):
    found = ask(corpus / name)
    assert found.last == "replay"
    assert found.span["value"] == pytest.approx(found["span_ms"], rel=1e-6)


@pytest.mark.parametrize(("name", "copies"), [("sync", 640), ("async", 639)])
def test_tau_totals(ask, corpus, name, copies):
    path = corpus / f"wave2d-{name}.tau.json"
    events = json.loads(path.read_text(encoding="utf-8").rstrip(",\n") + "]")

    def total_ms(label):
        signed = {"B": -1, "E": 1}
        return sum(signed[e["ph"]] * float(e["ts"]) for e in events if e["name"] == label) / 1000

    found = ask(path)
    assert (found["kernels"], found["copies"], found["unexplained_ms"]) == (640, copies, 0)
    assert found["kernel_ms"] == pytest.approx(total_ms("wave2d_4o "))
    assert found["copy_ms"] == pytest.approx(total_ms("ReadBuffer "))


def test_overlap_predicts_the_public_pairs_gain(ask, corpus):
    before, after = (corpus / f"wave2d-{name}.tau.json" for name in ("sync", "async"))
    found = ask(before, what_if="overlap", against=after)
    span = found.row("span_ms", "overlap")
    assert span["value"] < found["span_ms"]
    assert span["low"] < found.row("span_ms", "against")["value"] < span["high"]


def test_tau_queued_time_is_the_enqueue_call(corpus):
    table = Read(corpus / "wave2d-sync.tau.json").table
    first = table["name", "queued_us", "start_us", "end_us", "direction"].rows()[:2]
    assert first == [("wave2d_4o", 0, 100, 129, None), ("ReadBuffer", 41, 135, 144, "to_host")]


def test_clpeak_gives_peaks_and_bounds_a_device_launch(ask, corpus):
    log = corpus / "galaxy-s7.clpeak.log"
    found = ask(SAMPLES / "pocl-steps.log", clpeak=log, what_if="device-enqueue")
    peaks = dict(found.table.filter(scenario="device")["quantity", "value"].rows())
    assert peaks == {
        **{"fp32_gflops": 260.87, "fp16_gflops": 375.7, "mem_gbs": 20.2},
        **{"write_gbs": 17.01, "read_gbs": 10.18, "map_gbs": 1185.15, "unmap_gbs": 641.58},
        "launch_latency_us": 289.83,
    }
    assert found.table.filter(name="device_launch_us")["high"].item() == 289.83
    assert "--clpeak" in refusal("timeline", log)


@pytest.mark.parametrize(
    ("name", "extension"),
    [
        *(("gem5-ray-tracing", each) for each in ("csv", "json", "jsonl", "parquet", "arrow")),
        ("wave2d-async.tau.json", "csv"),
    ],
)
def test_a_converted_trace_gives_the_same_answers(corpus, tmp_path, name, extension):
    def figures(path):
        found = rows("timeline", path, "--what-if", "persistent")
        return [row["value"] for row in found if row["quantity"] != "note"]

    converted = tmp_path / f"commands.{extension}"
    assert run("convert", corpus / name, "-o", converted).code == 0
    assert figures(converted) == pytest.approx(figures(corpus / name))


def test_a_trace_recorded_on_pocl_now(ask, tmp_path):
    pytest.importorskip("pyopencl", reason="needs pyopencl")
    folder = ROOT / "benchmarks" / "opencl"
    if not any(Path("/etc/OpenCL/vendors").glob("pocl*")):
        pytest.skip("needs PoCL (on Debian, pocl-opencl-icd)")
    pair, options = "svm.brighten.16k", ("--device", "portable", "--repeats", "1")
    subprocess.run([sys.executable, folder / "record.py", tmp_path, pair, *options], check=True)

    before, after = (tmp_path / pair / side / "1.csv" for side in ("before", "after"))
    found = ask(before, what_if="svm", against=after, costs=tmp_path / "costs.toml")
    # The program writes and reads 16 KiB in each of 150 frames.
    assert (found["kernels"], found["copies"], found["copy_bytes"]) == (150, 300, 300 * 16384)
    assert found.row("span_ms", "replay")["value"] == pytest.approx(found["span_ms"])
    assert [found.row(name, "against")["value"] for name in ("kernels", "copies")] == [150, 0]
    assert found.row("error_pct", "svm")["value"] is not None
    assert "Portable" in found.table.filter(name="map_us")["basis"].item()


def test_the_shipped_script_writes_costs_that_timeline_reads(ask, tmp_path):
    pytest.importorskip("pyopencl", reason="needs pyopencl")
    if not any(Path("/etc/OpenCL/vendors").glob("pocl*")):
        pytest.skip("needs PoCL (on Debian, pocl-opencl-icd)")
    script, costs = [sys.executable, "-m", "framecast.record.opencl_costs"], tmp_path / "costs.toml"
    subprocess.run([*script, costs, "--device", "portable", "--rounds", "3"], check=True)
    found = ask(SAMPLES / "pocl-steps.log", what_if="persistent", costs=costs)
    barrier = found.table.filter(name="barrier_us").row(0, named=True)
    assert "Portable" in barrier["basis"] and barrier["value"] > 0
