"""`timeline` as a user meets it."""

import json
import re

import pytest

from framecast import InputError, timeline
from framecast.api.timeline import is_timeline
from framecast.models.compute.costs import DEFAULTS
from support import ROOT, SAMPLES, refusal, rows, run

STEPS = [("kernel", 7000 * n, 7000 * n + 500, 7000 * n + 1500) for n in range(10)]
SAMPLE = SAMPLES / "pocl-steps.log"


def test_the_report_opens_with_the_answer(trace):
    result = run("timeline", trace(*STEPS), "--what-if", "persistent", "--cost", "barrier_us=0")
    # Kernels, span, idle time, the host's part of it, and the span after the rewrite.
    assert re.findall(r"([\d.]+) ms", result.prose)[:5] == ["10", "64", "54", "49.5", "10"]


def test_the_report_fits_a_plain_console():
    asked = ("--what-if", "svm,device-enqueue,persistent", "--kernel-speedup", 2)
    result = run("timeline", SAMPLE, *asked, "--against", SAMPLE, encoding="ascii")
    assert result.code == 0
    assert max(map(len, result.out.splitlines())) <= 80
    assert "\\" not in result.out


def test_costliest_kernels_and_their_names_stay_text(saved):
    lines = ["a,0,1000", "[red]\x1b[2J,1000,4000", "a,4000,5000", "c,5000,5001"]
    path = saved("name,start_us,end_us,kind\n" + "".join(f"{line},kernel\n" for line in lines))
    found = [row for row in rows("timeline", path, "--top", 2) if "top" in row["quantity"]]
    assert [row["value"] for row in found] == [3, 1, 2, 2]
    assert "[red]\\x1b[2J" in run("timeline", path).out


def test_standard_input():
    assert rows("timeline", "-", stdin=SAMPLE.read_bytes()) == rows("timeline", SAMPLE)
    assert "only once" in refusal("timeline", "-", "--against", "-")


def test_export_holds_the_simulated_timeline(trace, tmp_path):
    page = tmp_path / "simulated.json"
    asked = ("--what-if", "persistent", "--cost", "barrier_us=1:2:3")
    rows("timeline", trace(*STEPS), *asked, "--export", page)
    events = json.loads(page.read_text(encoding="utf-8"))["traceEvents"]
    assert events[0]["args"] == {"name": "simulated: persistent"}
    slices = [(event["ts"], event["dur"]) for event in events if event["ph"] == "X"]
    assert slices == [(500 + 1002 * n, 1000) for n in range(10)]


def test_commands_that_overlap_in_one_queue_get_their_own_tracks(saved, tmp_path):
    page = tmp_path / "simulated.json"
    rows("timeline", saved("start_us,end_us\n0,100\n50,150\n100,120\n"), "--export", page)
    events = json.loads(page.read_text(encoding="utf-8"))["traceEvents"]
    assert {e["ts"]: e["tid"] for e in events if e["ph"] == "X"} == {0: 1, 50: 2, 100: 1}


def test_export_loses_nothing(trace, tmp_path):
    path, page = trace(*STEPS), tmp_path / "simulated.json"
    assert "replace an input" in refusal("timeline", path, "--export", path)
    assert "no copies" in refusal("timeline", path, "--what-if", "svm", "--export", page)
    assert "--output" in refusal("timeline", path, "--export", page, "-o", page)
    assert not page.exists()
    with pytest.raises(InputError, match="replace an input"):
        timeline(SAMPLE, against=path, export=path)


@pytest.mark.parametrize("cost", ["barrier_us", "barrier_us=fast", "barrier_us=1:2"])
def test_a_mistyped_cost(cost):
    assert "NAME=VALUE" in refusal("timeline", SAMPLE, "--cost", cost)


def test_against_needs_a_span(saved):
    totals = saved("kind,duration_ms\nkernel,3\n")
    assert "no span" in refusal("timeline", SAMPLE, "--against", totals)


def test_is_timeline(corpus, saved, tmp_path):
    traces = [SAMPLE, corpus / "gem5-gabor-filter", corpus / "wave2d-sync.tau.json"]
    assert all(map(is_timeline, traces))
    captures = [*corpus.parent.glob("snapdragon/*"), *corpus.parent.glob("gfxbench/*")]
    sheets = [*corpus.parent.parent.glob("validation/*.csv")]
    others = [corpus / "galaxy-s7.clpeak.log", saved(""), tmp_path, tmp_path / "absent", "-"]
    assert not any(map(is_timeline, [*captures, *sheets, *others]))


def test_every_cost_is_documented():
    page = (ROOT / "benchmarks/opencl/README.md").read_text(encoding="utf-8")
    assert [name for name in DEFAULTS if f"`{name}`" not in page] == []
