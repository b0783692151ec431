"""unitrace, text timelines, TAU's unmap and clpeak 2. The files are made after public layouts."""

import json
from pathlib import Path

import pytest

from framecast import timeline
from reading import Read
from support import SAMPLES, refusal, warnings_of

CASES = Path(__file__).with_name("cases")
EPOCH_NS = 1_538_454_136_434_723_328
# Name, and the nanoseconds at which it was queued, submitted, started and ended.
COMMANDS = [
    ("clEnqueueWriteBuffer", 0, 152_000, 1_084_000, 1_233_000),
    ("clEnqueueWriteBuffer", 1_091_000, 1_092_000, 1_242_000, 1_365_000),
    ("GEMM", 2_441_000, 3_123_000, 3_236_000, 6_094_000),
    ("clEnqueueReadBuffer", 8_655_000, 8_661_000, 8_709_000, 8_933_000),
]
INTERCEPT = "= {} ns (queued), {} ns (submit), {} ns (start), {} ns (end)"
ONETRACE = "[ns] = {} (queued) {} (submit) {} (start) {} (end)"


def check_totals(found):
    assert (found["kernels"], found["copies"]) == (1, 3)
    times = [found[name] for name in ("copy_ms", "span_ms", "idle_ms", "host_wait_ms")]
    assert times == pytest.approx([0.496, 7.849, 4.495, 1.076 + 2.561])
    assert found.row("top_kernel_ms")["name"] == "GEMM"


@pytest.mark.parametrize("name", ["unitrace.json", "unitrace-timeline.txt"])
def test_unitrace(ask, name):
    check_totals(ask(CASES / name))


@pytest.mark.parametrize(
    "layout",
    [
        "Device Timeline for {name} (enqueue {n}) " + INTERCEPT,
        "Device Timeline for call {n} to {name} " + INTERCEPT,
        "<PID:7> Device Timeline (queue: 0x55a9): {name}({n}) " + ONETRACE,
        "Device Timeline (queue: 0x55a9): {name}<{n}.1> " + ONETRACE,
    ],
)
def test_a_text_timeline_among_other_output(ask, saved, layout):
    lines = [
        layout.format(*(EPOCH_NS + ns for ns in times), name=name, n=n)
        for n, (name, *times) in enumerate(COMMANDS)
    ]
    check_totals(ask(saved("CLIntercept is loading...\n" + "\n>>>> clFinish\n".join(lines))))


def test_a_cut_line_is_reported(saved):
    text = (CASES / "unitrace-timeline.txt").read_text(encoding="utf-8")
    parsed = Read(saved(text[:-12]))
    assert len(parsed.table) == 3 and parsed.warns("unreadable: 1")


def test_unitrace_flows_and_level_zero_names(saved):
    names = ["zeCommandListAppendMemoryCopy(M2D)[4096]", "copy", "zeCommandListAppendBarrier"]
    events = [
        event | {"pid": 1, "tid": 1}
        for n, name in enumerate(names)
        for event in (
            {"ph": "s", "name": "dep", "cat": f"Flow_H2D_{n}", "ts": n},
            {"ph": "X", "name": name, "cat": "gpu_op", "ts": 10 + n, "dur": 1, "args": {"id": n}},
        )
    ]
    parsed = Read(saved(json.dumps({"traceEvents": events})))
    assert parsed.table["kind", "direction", "bytes", "queued_us"].rows() == [
        ("copy", "to_device", 4096, 0),
        ("kernel", None, None, 1),
        ("other", None, None, 2),
    ]
    assert not warnings_of(parsed)


def test_tau_pairs_an_unmap_with_its_call():
    parsed = Read(CASES / "tau-unmap.json")
    assert parsed.table["kind", "queued_us"].rows() == [("map", 0), ("map", 100), ("kernel", 200)]
    assert not warnings_of(parsed)


def peaks(log):
    found = timeline(SAMPLES / "pocl-steps.log", clpeak=log, kernel_speedup=1).filter(
        scenario="device"
    )
    return found["name"][0], dict(found["quantity", "value"].rows())


def test_clpeak_2():
    assert peaks(CASES / "clpeak2.log")[1] == {
        **{"fp32_gflops": 1626, "mem_gbs": 84.7, "write_gbs": 13.56, "read_gbs": 14.14},
        "launch_latency_us": 23.97,
    }
    _, older = peaks(CASES / "clpeak-latency-section.log")
    assert older == {"fp32_gflops": 748.33, "launch_latency_us": 23.97}
    assert "--clpeak" in refusal("timeline", CASES / "clpeak2.log")


VULKAN = """=== Vulkan backend ===

Vulkan Device: Example Vulkan GPU
  VRAM          : 1593 MB

  Single-precision compute (GFLOPS)
    float : inf
    float4 : 807.00

  Half-precision compute fp16xfp16+fp16
    half4 : 1.5 TFLOPS

  Mixed-precision compute fp16xfp16+fp32 (GFLOPS)
    mp : 9000.00
"""


def test_clpeak_on_vulkan(saved):
    assert peaks(saved(VULKAN)) == ("Example Vulkan GPU", {"fp32_gflops": 807, "fp16_gflops": 1500})
    both = saved(VULKAN + (CASES / "clpeak2.log").read_text(encoding="utf-8"))
    assert peaks(both)[1]["fp32_gflops"] == 1626


def test_logs_copied_from_a_terminal_or_a_page(ask, saved):
    def copied(name):
        lines = (CASES / name).read_text(encoding="utf-8").replace(" ", "\xa0").splitlines()
        return saved("".join(f"\x1b[1m{line}\x1b[0m\n" for line in lines))

    check_totals(ask(copied("unitrace-timeline.txt")))
    assert peaks(copied("clpeak2.log")) == peaks(CASES / "clpeak2.log")
