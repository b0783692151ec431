"""Synthetic files, laid out as each tracer's source code writes them."""

import contextlib
import gzip
import io
import json
import random

import pytest

from framecast import InputError, timeline
from reading import Read
from support import SAMPLES, refusal, run, warnings_of

TIMES = ("queued_us", "submitted_us", "start_us", "end_us")


def chrome(*events):
    return "[\n" + "".join(f"{json.dumps(event)},\n" for event in events)


def llama(*kernels):
    threads = (("Host", "B"), ("Host", "E"), ("Device", "B"), ("Device", "E"))
    return [
        {"name": name, "cat": "OpenCL", "ph": phase, "ts": ts, "pid": "", "tid": tid}
        for name, *times in kernels
        for (tid, phase), ts in zip(threads, times, strict=True)
    ]


def complete(tid, name, ts, dur, id_):
    return {
        "ph": "X",
        "pid": 7,
        "tid": tid,
        "name": name,
        "ts": ts,
        "dur": dur,
        "args": {"id": id_},
    }


LLAMA = llama(("rms_norm", 1000, 1050, 1100, 1200), ("mul_mat", 1010, 1050, 1220, 1520))
INTERCEPT = [
    {"ph": "M", "name": "clintercept_start_time", "pid": 7, "tid": 9, "args": {"start_time": 1}},
    complete(9, "clEnqueueWriteBuffer( blocking )", 10.0, 50.0, 0),
    complete(9, "clEnqueueNDRangeKernel( copy )", 70.0, 5.0, 1),
    complete(1.1, "clEnqueueWriteBuffer( 4096 bytes )", 20.0, 30.0, 0),
    complete("copy", "copy", 90.5, 100.0, 1),
]
LLAMA_CSV = """op name, kernel name, exec duration (ms), global size, local size, output size
norm-0,kernel_rms_norm,0.250000,64x1x1,64x1x1,2048x1x1x1
Qcur-0 (reshaped),kernel_mul_mat,1.500000,64x1x1,64x1x1,2048x1x1x1
"""
POCL = """\
3000 | EV ID 2 | DEV 1 | CQ 4 | ndrange_kernel | queued | KERNEL ID 6 | name=blur
4000 | EV ID 2 | DEV 1 | CQ 4 | ndrange_kernel | submitted | KERNEL ID 6 | name=blur
9000 | EV ID 2 | DEV 1 | CQ 4 | ndrange_kernel | running | KERNEL ID 6 | name=blur
9500 | EV ID 2 | DEV 1 | CQ 4 | ndrange_kernel | complete | KERNEL ID 6 | name=blur
DEP | EV ID 1 -> EV ID 2
1000 | EV ID 1 | DEV 1 | CQ 4 | write_buffer | queued | MEM ID 7 | size=4096 | host_ptr=0x10
2000 | EV ID 1 | DEV 1 | CQ 4 | write_buffer | submitted | MEM ID 7 | size=4096 | host_ptr=0x10
5000 | EV ID 1 | DEV 1 | CQ 4 | write_buffer | running | MEM ID 7 | size=4096 | host_ptr=0x10
8000 | EV ID 1 | DEV 1 | CQ 4 | write_buffer | complete | MEM ID 7 | size=4096 | host_ptr=0x10
"""
GEM5 = """kernel times (ticks):
start, end, start, end, ..., exit
1000000, 5000000, 9000000

shader CTA times (ticks):
shader, CTA ID, start, end, start, end, ..., exit
0, 0, 1000000, 2000000, 2000000, 4000000, 9000000
1, 0, 1000000, 2000000, 9000000

total kernel time (ticks) = 4000000
"""
COPIES = "memcpy times in ticks:\n2000000, \nmemcpy sizes in bytes:\n64, \n"
CSV = "name,kind,queued_us,start_us,end_us,bytes\nup,write,0,1.5,4,64\nblur,kernel,1,5,9.25,\n"
TAU = [
    {"name": name, "cat": "TAU", "ph": phase, "ts": f"{ts}.000000", "pid": "0", "tid": tid}
    for name, tid, *times in [
        ("cl_int clEnqueueNDRangeKernel(cl_command_queue) C ", "0", 1, 2),
        ("copy ", "2", 5, 9),
    ]
    for phase, ts in zip("BE", times, strict=True)
]


@pytest.fixture
def parse(saved):
    return lambda text: Read(saved(text))


@pytest.mark.parametrize(
    "text", [chrome(*LLAMA), json.dumps(LLAMA), json.dumps({"traceEvents": LLAMA}, indent=2)]
)
def test_llama_trace(parse, text):
    assert parse(text).table.select("name", *TIMES).rows() == [
        ("rms_norm", 0, 50, 100, 200),
        ("mul_mat", 10, 50, 220, 520),
    ]


def test_llama_csv_has_totals_but_no_gaps(ask, saved):
    found = ask(saved(LLAMA_CSV), kernel_speedup=2)
    assert (found["kernels"], found["kernel_ms"]) == (2, 1.75)
    assert (found["span_ms"], found["idle_ms"], found["copies"]) == (None, None, None)
    assert found.span["value"] is None
    assert found.row("kernel_ms", found.last)["value"] == 0.875


def test_intercept_layer(parse):
    table = parse(chrome(*INTERCEPT)).table
    assert table["kind", "direction", "queue", "bytes", "queued_us", "end_us"].rows() == [
        ("copy", "to_device", "1", 4096, 0, 40),
        ("kernel", None, None, None, 60, 180.5),
    ]


def test_intercept_layer_in_stages(parse):
    stages = (("Queued", 10, 5), ("Submitted", 15, 5), ("Execution", 20, 30))
    text = chrome(*(complete(3.1, f"blur ({stage})", *times, 4) for stage, *times in stages))
    table = parse(text.replace("3.1", "3.10")).table
    assert table.select("name", "queue", *TIMES).rows() == [("blur", "10", 0, 5, 10, 40)]


def test_a_tau_kernel_named_copy_is_a_kernel(parse):
    assert parse(chrome(*TAU)).table["kind", "queued_us", "start_us"].rows() == [("kernel", 0, 4)]


def test_tau_pairs_nothing_when_a_call_is_missing(parse):
    parsed = parse(chrome(*TAU, *(event | {"ts": "20"} for event in TAU[2:])))
    assert parsed.table["queued_us"].to_list() == [None, None]
    assert "differ in number" in warnings_of(parsed)[-1]


def test_pocl(parse):
    assert parse(POCL).table.select("name", "kind", "bytes", *TIMES).rows() == [
        ("blur", "kernel", None, 2, 3, 8, 8.5),
        ("write_buffer", "copy", 4096, 0, 1, 4, 7),
    ]


def test_a_gem5_run_with_no_kernels(ask, saved):
    saved(COPIES, "ce_stats.txt")
    empty = "kernel times (ticks):\nstart, end, ..., exit\n9000\n\ntotal kernel time (ticks) = 0\n"
    folder = saved(empty, "gpu_stats.txt").parent
    found = ask(folder)
    assert (found["kernels"], found["span_ms"], found["copy_ms"]) == (0, None, 0.002)
    assert "no kernels" in run("timeline", folder).out


@pytest.mark.parametrize(
    "text",
    [
        "My trace\n\n" + CSV.upper().replace("UP", "up").replace("BLUR", "blur") + ",,,,,\n",
        CSV.replace(",", ";").replace(".", ",").replace("\n", "\r\n"),
        CSV.replace("_us", " (\u00b5s)").replace(",", "\t").encode("utf-16"),
        gzip.compress(CSV.replace("write", "CL_COMMAND_WRITE_BUFFER").encode()),
    ],
)
def test_a_csv_as_people_save_it(parse, text):
    assert parse(text).table.equals(parse(CSV).table)


def test_bare_times_are_nanoseconds_at_full_precision(parse):
    base = 1_700_000_000_000_000_000
    parsed = parse(f"queued,start,end,kind\n{base},{base + 1},{base + 4},kernel\n")
    assert parsed.table["queued_us", "start_us", "end_us"].row(0) == (0, 0.001, 0.004)
    assert "read as ns" in warnings_of(parsed)[0]


@pytest.mark.parametrize(
    ("text", "kernels", "warning"),
    [
        (chrome(*LLAMA), 2, "never closed"),
        (chrome(*LLAMA)[:-20], 1, "cut off"),
        (chrome(*LLAMA[:3], *LLAMA[4:]), 1, "unbalanced"),
        (chrome(*LLAMA[:2], *LLAMA[3:]), 1, "unbalanced"),
        (chrome(*LLAMA, *llama(("add", 1, 2, 9, 5))), 2, "ending before they start: 1"),
        (chrome(*llama(("add", 7, 8, 5, 9))), 1, "queued after their start"),
        (POCL[:-100], 1, "lack of a start or an end: 1"),
        (POCL + "0 | EV ID 3 | DEV 1 | CQ 5 | marker | queued | \n", 1, "PROFILING_ENABLE"),
        (GEM5.replace("5000000, ", "5000000, 6000000, "), 1, "never end"),
    ],
)
def test_damage_that_leaves_a_result_is_reported(ask, saved, caplog, text, kernels, warning):
    assert ask(saved(text))["kernels"] == kernels
    assert warning in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0 | EV ID 3 | DEV 1 | CQ 5 | marker | queued | \n", "CL_QUEUE_PROFILING_ENABLE"),
        (POCL + POCL, "several runs"),
        (chrome(*INTERCEPT[:3]), "--chrome-device-timeline"),
        (chrome({"ph": "X", "name": "paint", "ts": 1, "dur": 2}), "not from TAU"),
        (chrome(*LLAMA).replace('"ts": 1100', '"ts" 1100'), "line 4: not valid JSON"),
        (chrome(*llama(("add", 1, 2, 9, 5))), "ending before they start"),
        (CSV.replace("write", "wrote"), "line 2: unknown kind"),
        (CSV.replace("9.25", "soon"), "line 3: end_us 'soon' is not a number"),
        (CSV.replace("9.25", "1e300"), "too large"),
        (CSV.replace(",64", ",-64"), "line 2: bytes must be a whole number"),
        (CSV.replace("_us", ""), "line 2: start has no unit"),
        (CSV.replace("end_us", "end"), "only some times have a unit"),
        (GEM5.replace("0, 0,", "0, x,"), "line 7: expected whole numbers"),
        (COPIES, "gpu_stats.txt"),
        ("workload,device,kind,start_s,end_s\na,b,c,1,2\n", "not a known format"),
    ],
)
def test_refusals_name_the_cause(saved, text, message):
    assert message in refusal("timeline", saved(text))


def _as(write, text):
    def stored(parse):
        getattr(parse(text).table, write)(data := io.BytesIO())
        return data.getvalue()

    return stored


INTACT = {
    "llama": chrome(*LLAMA),
    "intercept": chrome(*INTERCEPT),
    "tau": chrome(*TAU),
    "llama csv": LLAMA_CSV,
    "pocl": POCL,
    "gem5": GEM5,
    "csv": CSV,
    **{name: _as(f"write_{name}", POCL) for name in ("json", "ndjson", "parquet", "ipc")},
}
JUNK = [b"", b"-", b"9" * 25, b"1e999", b"NaN", b"null", b"[]", b"\n", b",", b'"', b"\xff", b"0"]


def damaged(data, chance):
    for _ in range(chance.randint(1, 3)):
        at, lines = chance.randrange(len(data) + 1), data.splitlines(keepends=True)
        data = chance.choice(
            [
                data[:at],
                b"".join(line for line in lines if chance.random() < 0.85),
                b"".join(line * chance.choice([1, 1, 1, 2]) for line in lines),
                *[data[:at] + chance.choice(JUNK) + data[at + chance.randint(0, 6) :]] * 4,
            ]
        )
    return data


@pytest.mark.parametrize("name", INTACT)
def test_damage_gives_a_report_or_a_clear_error(saved, parse, name):
    intact = INTACT[name]
    data = intact(parse) if callable(intact) else intact.encode()
    assert run("timeline", saved(data), "--what-if", "svm").code == 0
    chance = random.Random(name)
    for _ in range(6):
        path = saved(damaged(data, chance))
        result = run("timeline", path, "--what-if", chance.choice(["svm+persistent", "overlap"]))
        assert result.out if result.code == 0 else f"error: {path}" in result.err


def test_a_damaged_clpeak_log(saved, corpus):
    data, chance, read = (corpus / "galaxy-s7.clpeak.log").read_bytes(), random.Random(0), 0
    for _ in range(8):
        with contextlib.suppress(InputError):
            table = timeline(
                SAMPLES / "pocl-steps.log", clpeak=saved(damaged(data, chance)), what_if="svm"
            )
            assert table.filter(scenario="device")["value"].min() > 0
            read += 1
    assert read
