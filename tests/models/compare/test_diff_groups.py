"""`diff` on fleet outputs and run sheets."""

import json

import pytest

from framecast.api.diff import diff
from support import refusal, run


@pytest.fixture
def output(capture, tmp_path):
    """A run sheet, from the cycles of each run of each `device/workload`. None has no FPS."""

    def make(name, groups):
        lines = ["device,workload,take,file"]
        for group, runs in groups.items():
            for take, cycles in enumerate(runs):
                file = f"{name}/{group}/{take}.csv"
                capture(file, cycles or 5e6, fps=30.0 if cycles else None)
                lines.append(f"{group.replace('/', ',')},{take},{file}")
        (sheet := tmp_path / f"{name}.csv").write_text("\n".join(lines))
        return sheet

    return make


def times(*args):
    result = run("diff", *args, "--format", "json")
    found = [row for row in json.loads(result.out) if row["quantity"] == "time_ms"]
    return result, {(row["device"], row["workload"]): row for row in found}


def test_a_missing_phone_exits_3_and_a_failed_gate_wins(output):
    before = output("a", {"Quest 2/city": [5e6], "Quest 2/menu": [2e6], "Quest 3/city": [3e6]})
    after = output("b", {"quest 2/city": [6e6], "quest 2/menu": [2e6]})
    result, found = times(before, after)
    assert result.code == 3
    assert "missing: Quest 3, city" in result.err
    assert {key: row["verdict"] for key, row in found.items()} == {
        ("Quest 2", "city"): "worse",
        ("Quest 2", "menu"): "same",
        ("Quest 3", "city"): "missing",
    }
    assert found["Quest 2", "city"]["change_pct"] == pytest.approx(20, abs=1)
    assert run("diff", before, after, "--max-regression", 30).code == 3
    failed = run("diff", before, after, "--max-regression", 5)
    assert failed.code == 1
    assert "3 groups: 1 worse, 1 missing, 1 same" in failed.prose


def test_scatter_between_runs_widens_the_interval(output):
    before = output("a", {"Quest 2/steady": [5e6] * 3, "Quest 2/fickle": [4e6, 5e6, 6e6]})
    after = output("b", {"Quest 2/steady": [5.5e6] * 3, "Quest 2/fickle": [4.4e6, 5.5e6, 6.6e6]})
    _, found = times(before, after)
    assert found["Quest 2", "steady"]["verdict"] == "worse"
    assert found["Quest 2", "fickle"]["verdict"] == "undecided"
    assert found["Quest 2", "fickle"]["before_runs"] == 3


def test_a_wider_group_compares_like_with_like(output):
    before = output("a", {"Quest 2/city": [8e6], "Quest 2/menu": [2e6]})
    after = output("b", {"Quest 2/city": [8.8e6], "Quest 2/menu": [2.2e6], "Quest 2/logo": [1e6]})
    result, found = times(before, after, "--by", "Device")
    row = found["Quest 2", None]
    assert (row["verdict"], round(row["change_pct"])) == ("worse", 10)
    assert (found["Quest 2", "logo"]["verdict"], result.code) == ("missing", 3)


def phones(write, name, times_ms, column="Serial"):
    lines = [f"city,Quest 2,{phone},{time_ms}" for phone, time_ms in times_ms.items()]
    return write(name, "\n".join([f"workload,device,{column},time_ms", *lines]))


def test_each_phone_is_compared_with_itself(write):
    before = phones(write, "a.csv", {"A": 8, "B": 10, "C": 13})
    after = phones(write, "b.csv", {"C": 14.6, "A": 8.95, "B": 11.2})
    result, found = times(before, after, "--max-regression", 5)
    assert found["Quest 2", "city"]["change_pct"] == pytest.approx(12, abs=0.2)
    assert result.code == 1


def test_a_lost_phone_is_missing_and_no_gain(write):
    before = phones(write, "a.csv", {"A": 8, "B": 10, "C": 20}, "phone")
    after = phones(write, "b.csv", {"A": 8, "B": 10}, "phone")
    assert diff(before, after)["phone", "verdict", "before_runs"].rows() == [
        (None, "same", 2),
        ("C", "missing", 1),
    ]
    result = run("diff", before, after)
    assert result.code == 3
    assert "device, workload, phone" in result.prose


def test_sides_that_share_no_phone_or_size_are_compared_with_a_warning(write):
    header = "workload,device,phone,width,height,time_ms\n"
    before = write("a.csv", header + "city,Quest 2,A,1280,720,5")
    after = write("b.csv", header + "city,Quest 2,B,1920,1080,10")
    result, found = times(before, after)
    assert found["Quest 2", "city"]["change_pct"] == pytest.approx(100)
    assert "the phone went from A to B" in result.err
    assert "the resolution went from 1280x720 to 1920x1080" in result.err


def test_each_size_is_compared_with_itself(write):
    header = "workload,device,width,height,time_ms\n"
    small, large = "w,Quest 2,640,360,2\n", "w,Quest 2,1280,720,8\n"
    before = write("a.csv", header + small * 3 + large)
    after = write("b.csv", header + small + large * 3)
    assert diff(before, after)["change_pct"].to_list() == [0]


def test_a_group_without_gpu_time_does_not_pass(output):
    out = output("a", {"Quest 2/city": [5e6], "Quest 2/vulkan": [None]})
    result = run("diff", out, out, "--max-regression", 5)
    assert result.code == 3
    assert "vulkan" in result.err


def test_groups_by_a_label_and_refusals(fleet, capture):
    files = {f"city/{take}.csv": capture("run.csv") for take in (0, 1)}
    out = fleet("a", files, "--pattern", "{workload}/{take}.csv")
    assert set(diff(out, out, by=["take"])["take"]) == {"0", "1"}
    assert 'no column "build"' in refusal("diff", out, out, "--by", "build")
    assert "already measured" in refusal("diff", out, out, "--start", 3)
    assert "holds 2 runs" in refusal("diff", out, capture("one.csv"))


def test_typed_results_get_an_interval_only_from_repeats(write):
    def sheet(name, *lines):
        return write(name, "\n".join(["workload,device,fps", *lines]))

    before = sheet("a.csv", "once,Adreno 650,50", *(f"often,Adreno 650,{v}" for v in (49, 50, 51)))
    after = sheet("b.csv", "once,Adreno 650,40", *(f"often,Adreno 650,{v}" for v in (39, 40, 41)))
    result, found = times(before, after, "--max-regression", 5)
    once, often = found["Adreno 650", "once"], found["Adreno 650", "often"]
    assert (once["before"], once["after"], once["low_pct"]) == (20, 25, None)
    assert (once["gate"], often["gate"], result.code) == ("undecided", "fail", 1)


def test_a_frame_rate_at_its_cap_says_nothing_of_gpu_time(write):
    path = write("a.csv", "workload,device,fps,fps_cap\ngame,Adreno 650,60,60\n")
    assert diff(path, path, max_regression=5)["quantity", "gate"].rows() == [("fps", "undecided")]


def test_two_devices_are_compared_in_time_and_not_in_cycles(write):
    header = "workload,device,time_ms,gpu_mhz\n"
    sides = write("a.csv", header + "w,Quest 2,10,400"), write("b.csv", header + "w,Quest 3,5,600")
    assert diff(*sides, by="workload")["quantity", "change_pct"].rows() == [
        ("time_ms", pytest.approx(-50))
    ]
