"""`diff` on real captures."""

import json
import re
from itertools import permutations

import pytest

from framecast import diff
from support import refusal, rows, run
from synthetic import by_quantity

WINDOW = ("--start", 120, "--end", 540)


@pytest.fixture
def moss(shared):
    return [shared / "corpus/quest" / f"quest3-moss{each}.vrapi.log" for each in ("", "-repeat")]


@pytest.fixture
def msaa(shared):
    path = shared / "corpus/snapdragon/mi10-msaa-1080p.csv"
    return lambda old, new: ("diff", path, path, "--before-window", old, "--after-window", new)


def time_row(found):
    return next(row for row in found if row["quantity"] == "time_ms")


def test_a_repeat_passes_and_pairing_narrows_the_interval(moss):
    gate = ("diff", *moss, *WINDOW, "--max-regression", 5)
    alone, paired = time_row(rows(*gate)), time_row(rows(*gate, "--paired"))
    assert alone["before"] == pytest.approx(3.96)
    assert {alone["verdict"], paired["verdict"]} <= {"same", "undecided"}
    assert paired["gate"] == "pass"
    assert paired["after"] == pytest.approx(paired["before"] * (1 + paired["change_pct"] / 100))
    assert alone["high_pct"] - alone["low_pct"] > 3 * (paired["high_pct"] - paired["low_pct"])


def raised(log):
    return re.sub(
        rb"App=([\d.]+)ms", lambda m: b"App=%.2fms" % (float(m[1]) * 1.08), log.read_bytes()
    )


def fleet_of(folder, files, *options):
    folder.mkdir()
    for name, data in files.items():
        (folder / name).write_bytes(data)
    made = run("fleet", folder, "-o", folder.with_suffix(".out"), *options, "--jobs", 1)
    assert made.code == 0, made.err
    return folder.with_suffix(".out")


def test_a_repeat_that_is_8_percent_slower_fails_when_paired(moss, tmp_path):
    slower = tmp_path / "slower.log"
    slower.write_bytes(raised(moss[1]))
    result = run(
        "diff", moss[0], slower, *WINDOW, "--paired", "--max-regression", 5, "--format", "json"
    )
    assert result.code == 1
    assert time_row(json.loads(result.out))["change_pct"] == pytest.approx(8, abs=1)


def test_msaa_2x_costs_about_30_percent(msaa):
    found = rows(*msaa("10:25", "35:50"))
    # Independent medians: 129.6e6 / 29.87 against 99.3e6 / 29.89 cycles a frame.
    assert by_quantity(found, "change_pct")["cycles_per_frame"] == pytest.approx(30.6, abs=0.5)
    assert by_quantity(found, "verdict")["cycles_per_frame"] == "worse"


def test_msaa_4x_names_the_work_that_rose_and_claims_no_cause(msaa):
    found = rows(*msaa("10:25", "70:85"))
    rises = {row["quantity"]: (row["after"] - row["before"]) * 29.9 / 1e6 for row in found}
    # Independent medians, in MB/s.
    names = ("read_bytes", "write_bytes", "texture_read_bytes", "vertex_read_bytes")
    assert [rises[name] for name in names] == pytest.approx([251, 24, 120, 20], rel=0.03)
    assert {row["explained_by"] for row in found} == {None}
    opening = run(*msaa("10:25", "70:85")).prose.split("quantity")[0]
    assert re.search(r"\+85.*writes \+159%.*texture reads \+30%.*vertex reads \+10%", opening)


def test_good_builds_still_pass(shared, write):
    pairs = list(permutations(sorted((shared / "corpus/quest").glob("quest3-moss*.vrapi.log")), 2))
    sides = []
    for side in (0, 1):
        lines = [f"pair {at},Quest 3,{pair[side]}" for at, pair in enumerate(pairs)]
        sides.append(write(f"{side}.csv", "\n".join(["workload,device,file", *lines])))
    table = diff(*sides, start=120, end=540, max_regression=5).filter(quantity="time_ms")
    assert table.height == 30 and (table["exit_code"] == 0).sum() >= 28


def test_msaa_8x_is_no_worse_than_4x(msaa):
    assert "worse" not in by_quantity(rows(*msaa("70:85", "95:110")), "verdict").values()


def test_scopes_are_not_compared(shared):
    logs = [shared / f"corpus/quest/quest2-beatsaber.{each}.log" for each in ("vrapi", "counters")]
    assert "cannot compare across scopes" in refusal("diff", *logs)


def test_pairing_needs_a_time_axis(shared):
    path = shared / "corpus/snapdragon/iqoo10-sdpcli-excerpt.csv"
    assert "--paired needs a time axis" in refusal("diff", path, path, "--paired")


def test_a_higher_fill_rate_is_a_score_and_no_cost(shared):
    path = shared / "corpus/gfxbench/mi2a_gl_fill_off.json"
    found = rows("diff", path, path)
    assert by_quantity(found, "unit")["texture"] == "texels/s"
    assert by_quantity(found, "before")["texture"] == pytest.approx(2403e6, rel=1e-3)


def test_fleet_outputs_of_headset_logs_give_the_verdicts_of_the_logs(moss, tmp_path):
    logs = {"a": moss[0].read_bytes(), "b": moss[1].read_bytes(), "c": raised(moss[1])}
    first, repeat, slower = (
        fleet_of(tmp_path / name, {"moss.log": log}, *WINDOW) for name, log in logs.items()
    )
    row = time_row(rows("diff", first, repeat, "--paired", "--max-regression", 5))
    assert (row["workload"], row["gate"]) == ("moss.log", "pass")
    assert run("diff", first, slower, "--paired", "--max-regression", 5).code == 1


def test_a_fleet_with_logs_of_both_scopes_is_judged_scope_by_scope(shared, tmp_path, write):
    names = [f"quest2-beatsaber.{each}.log" for each in ("counters", "vrapi")]
    logs = {name: (shared / "corpus/quest" / name).read_bytes() for name in names}
    pattern = ("--pattern", "{workload}.{tool}.log", "--device", "Quest 2")
    out = fleet_of(tmp_path / "a", logs, *pattern)
    alone = time_row(rows("diff", *[tmp_path / "a" / names[1]] * 2))
    found = rows("diff", out, out)
    assert time_row(found)["before"] == pytest.approx(alone["before"])
    assert "texture" in by_quantity(found, "before")
    budget = write("budget.toml", "version = 1\n[[limit]]\nmin_fps = 30")
    assert [row["verdict"] for row in rows("check", out, "--budget", budget)] == ["pass"]


def test_the_same_shader_cycles_at_another_clock_are_the_same(shared):
    """The recordings are synthetic, in the layout of a Pixel's."""
    pair = (shared / f"cases/phones/pixel-603-{mhz}.zip" for mhz in (471, 351))
    assert {row["verdict"] for row in rows("diff", *pair)} == {"same"}
