import json
import re
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from framecast.api.check import check
from framecast.api.predict import predict
from support import SAMPLES, refusal, run

PHONE = ("--device", "Snapdragon 865", "--gpu-mhz", 500)


@pytest.fixture
def results(write):
    return write("results.csv", "workload,device,fps\ngl_trex_off,Adreno 640,166\n")


def verdicts(*args):
    result = run("check", *args, "--format", "json")
    return result.code, [row["verdict"] for row in json.loads(result.out)]


@pytest.mark.parametrize(
    ("key", "value", "loose", "tight"),
    [
        ("min_fps", 60, 60, 62),
        ("max_time_ms", 10, 10.2, 9.8),
        ("max_cycles_per_frame", 5e6, 5.1e6, 4.9e6),
        ("max_memory_gbs", 1.5, 1.55, 1.45),
        ("max_read_gbs", 1.2, 1.25, 1.15),
        ("max_write_gbs", 0.3, 0.31, 0.29),
    ],
)
def test_each_limit_against_a_measurement(capture, budget, key, value, loose, tight):
    limits = budget(f"{key} = {loose}", f"{key} = {tight}")
    table = check(capture("a.csv"), device="Snapdragon 865", gpu_mhz=500, budget=limits)
    assert table["verdict", "evidence"].rows() == [("pass", "measured"), ("fail", "measured")]
    assert table["value"][0] == pytest.approx(value, rel=0.01)


def test_a_frame_rate_at_its_cap_counts_as_the_cap(capture, budget):
    path, limits = capture("a.csv", fps=29.9), budget("min_fps = 30", "min_fps = 31")
    assert verdicts(path, "--budget", limits, "--fps-cap", 30) == (1, ["pass", "fail"])
    assert verdicts(path, "--budget", limits) == (1, ["pass", "fail"])


def test_a_predictions_whole_range_decides(results, budget):
    fps = predict(results, to="Adreno 650").filter(quantity="fps_sustained").row(0, named=True)
    floors = (fps["low"] - 1, fps["predicted"], 1.1 * fps["high"])
    limits = [f'device = "adreno 650"\nmin_fps = {each}' for each in floors]
    table = check(results, budget=budget(*limits))
    assert table["verdict"].to_list() == ["pass", "undecided", "fail"]
    assert set(table["evidence"]) == {"predicted"}
    doubtful = ("check", results, "--budget", budget(limits[1]))
    assert (run(*doubtful).code, run(*doubtful, "--fail-on", "undecided").code) == (0, 1)
    assert "cannot tell" in run(*doubtful).err


def test_a_measurement_wins_under_any_name_but_not_under_other_conditions(results, budget):
    limits = [
        'device = "Snapdragon 855"\nworkload = "1080p T-Rex Offscreen"\nmin_fps = 100',
        "pixel_scale = 4\nmin_fps = 150",
        "gpu_mhz = 200\nmin_fps = 100",
    ]
    assert check(results, budget=budget(*limits))["evidence", "verdict"].rows() == [
        ("measured", "pass"),
        ("predicted", "fail"),
        ("predicted", "fail"),
    ]


def test_lists_globs_and_a_sheets_own_device(write, budget):
    sheet = write("lab.csv", "workload,device,fps\nw,Quest 2,50\nw,Prototype,20\n")
    table = check(sheet, budget=budget('device = ["Quest 3*", "prototype"]\nmin_fps = 30'))
    assert ("Prototype", "fail", "measured") in table["device", "verdict", "evidence"].rows()
    assert table.filter(device="Quest 3")["evidence"].to_list() == ["predicted"]


@pytest.mark.parametrize(
    ("limit", "says"),
    [
        ("max_time_ms = 99", "Give --gpu-mhz or --device"),
        ('device = "Quest 3"\nmin_fps = 1', "Give --device"),
        ('workload = "gmae"\nmax_read_gbs = 9', "there are runs of game"),
    ],
)
def test_a_limit_that_cannot_be_evaluated_exits_3(capture, budget, limit, says):
    result = run("check", capture("a.csv"), "--budget", budget(limit, "min_fps = 1"))
    assert result.code == 3
    assert says in result.err


def test_what_no_run_measured_is_not_predicted(results, capture, budget):
    limit = budget('device = "Quest 3"\nmax_memory_gbs = 99')
    assert verdicts(results, "--budget", limit) == (3, ["missing"])
    assert verdicts(capture("a.csv", fps=None), *PHONE, "--budget", limit) == (3, ["missing"])


@pytest.mark.parametrize("pattern", ["{device}/{workload}.csv", "{device}/{take}.csv"])
def test_no_prediction_passes_for_a_capture_that_failed(capture, budget, tmp_path, pattern):
    capture("in/Quest 3/city.csv")
    capture("in/Quest 2/city.csv").write_text("cut off")
    out = tmp_path / "out"
    assert run("fleet", tmp_path / "in", "-o", out, "--pattern", pattern, "--jobs", 1).code == 3
    limits = budget("min_fps = 5", 'device = ["Quest 3", "Quest 2"]\nmin_fps = 5')
    assert verdicts(out, "--budget", limits) == (3, ["pass", "missing"] * 2)
    assert verdicts(out, "--budget", budget('device = "Quest 3"\nmin_fps = 5')) == (0, ["pass"])


def test_every_run_of_a_fleet_output_is_checked(capture, budget, tmp_path):
    for name, fps in (("Quest 2/1", 65.0), ("Quest 2/2", 42.0), ("Quest 3/1", 70.0)):
        capture(f"in/{name}.csv", fps=fps)
    out = tmp_path / "out"
    run("fleet", tmp_path / "in", "-o", out, "--pattern", "{device}/{take}.csv", "--jobs", 1)
    limits = budget("min_fps = 50", 'device = "Galaxy S23"\nmax_time_ms = 100')
    assert check(out, budget=limits)["device", "verdict", "evidence"].rows() == [
        ("Quest 2", "pass", "measured"),
        ("Quest 2", "fail", "measured"),
        ("Quest 3", "pass", "measured"),
        ("Galaxy S23", "pass", "predicted"),
    ]
    said = run("check", out, "--budget", limits).prose
    assert re.search(r"42 in \S*Quest 2.2\.csv", said)
    root = ElementTree.fromstring(run("check", out, "--budget", limits, "--format", "junit").data)
    assert len({case.get("name") for case in root.iter("testcase")}) == 4


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("[[limit]]\nmin_fps = 1", "version = 1"),
        ("version = true\n[[limit]]\nmin_fps = 1", "whole number 1"),
        ("version = 2", "Upgrade framecast"),
        ("version = 1", "sets no limit"),
        ("version = 1\nmin_fps = 1", "below a [[limit]]"),
        ("version = 1\n[[limits]]\nmin_fps = 1", "Did you mean limit?"),
        (
            "version = 1\n[[limit]]\nmin_fsp = 1",
            'limit 1: unknown key "min_fsp". Did you mean min_fps',
        ),
        ("version = 1\n[[limit]]\nmax_bandwidth_gbs = 1", "Did you mean max_memory_gbs"),
        ("version = 1\n[[limit]]\nmin_fps = 1\nMin-FPS = 2", "min_fps is given twice"),
        ('version = 1\n[[limit]]\nname = "x"', "limits nothing"),
        ('version = 1\n[[limit]]\nmin_fps = "60"', "without quotes"),
        ("version = 1\n[[limit]]\nmin_fps = nan", "above 0"),
        ("version = 1\n[[limit]]\nmax_time_ms = inf", "above 0"),
        ("version = 1\n[[limit]]\nmin_fps = 1\ndevice = []", "a name in quotes"),
        ('version = 1\n[[limit]]\nmin_fps = 1\ndevice = "Qest 3"', "Did you mean Quest 3"),
        ("version = ", "not valid TOML"),
    ],
)
def test_a_slip_in_the_budget_is_an_error(results, write, text, says):
    message = refusal("check", results, "--budget", write("budget.toml", text))
    assert "budget.toml: " in message
    assert says in message


def test_junit_tells_failures_errors_and_doubt_apart(results, budget, tmp_path):
    limits = budget(
        "min_fps = 100", "min_fps = 200", "max_read_gbs = 1", "pixel_scale = 2\nmin_fps = 88"
    )
    report = tmp_path / "report.xml"
    for strict, last in ((False, "skipped"), (True, "failure")):
        options = ["--fail-on", "undecided"] * strict
        assert run("check", results, "--budget", limits, "-o", report, *options).code == 1
        suite = ElementTree.parse(report).find("testsuite")
        assert [case[0].tag for case in suite] == ["system-out", "failure", "error", last]
        assert (suite.get("tests"), suite.get("failures")) == ("4", str(1 + strict))


def test_names_stay_text(capture, budget, tmp_path):
    name = "=1+1 </script><b>x [bold]a|b\\|c ]]>&amp; ![x](y) *a* _b_ `c` ~~d~~ 游戏 a\x1b[2Jb"
    shown = name.replace("\x1b", "\\x1b")
    command = ("check", capture("a.csv", process=name), "--budget", budget("max_time_ms = 9"))
    run(*command, "-o", tmp_path / "report.md")
    page = (tmp_path / "report.md").read_text(encoding="ascii")
    assert run(*command, "--format", "markdown", encoding="cp1252").out == page
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(page)
    inlines = [token.children for token in tokens if token.type == "inline"][1:]
    assert {child.type for each in inlines for child in each} == {"text"}
    texts = ["".join(child.content for child in each) for each in inlines]
    assert shown in texts
    assert any(text.startswith(f"{shown}: ") for text in texts)

    case = ElementTree.fromstring(run(*command, "--format", "junit").data).find(".//testcase")
    assert case.get("name") == f"{shown}: GPU <= 9 ms"
    assert shown in run(*command).prose
    assert json.loads(run(*command, "--format", "json").out)[0]["workload"] == name


def test_the_sample_budget_holds():
    source = (SAMPLES / "synthetic-capture.csv", "--device", "Snapdragon 865", "--fps-cap", 60)
    assert verdicts(*source, "--budget", SAMPLES / "budget.toml") == (0, ["pass"] * 5)
    result = run("check", *source, "--budget", SAMPLES / "budget.toml")
    assert re.search(r"pass +Snapdragon 865 +memory <= 8 GB/s +7.\d+ +measured", result.out)
    assert re.search(r"pass +Snapdragon 845 +FPS >= 30 +\S+ \(\S+ to 60\) +predicted", result.out)
    assert "Snapdragon 845: at 0.6 x the pixels" in result.prose


def test_keys_in_any_case_and_workloads_as_lists_and_globs(write):
    names = ("forest day", "Forest night", "menu", "m*", "boss")
    sheet = write("a.csv", "workload,device,fps\n" + "".join(f"{n},Mi 10,50\n" for n in names))
    text = 'Version = 1\n[[Limit]]\nMin-FPS = 30\nworkload = ["forest*", "m*", "cave"]'
    assert check(sheet, budget=write("b.toml", text))["workload", "verdict"].rows() == [
        ("cave", "missing"),
        ("forest day", "pass"),
        ("Forest night", "pass"),
        ("m*", "pass"),
    ]


def test_a_typed_row_is_named_by_its_sheet(results, budget):
    assert check(results, budget=budget("min_fps = 30"))["file"].to_list() == [str(results)]


def test_a_typed_rate_passes_below_its_limit_only_at_a_cap(write, budget):
    sheet = write("a.csv", "workload,device,fps,fps_cap\na,Mi 10,29.9,30\nb,Mi 10,29.9,")
    assert verdicts(sheet, "--budget", budget("min_fps = 30")) == (1, ["pass", "fail"])


def test_an_inferred_cap_does_not_choose_the_runs_that_are_judged(capture, write, budget):
    files = [capture(f"{fps}.csv", fps=fps, more={"GPU % Utilization": 50}) for fps in (60, 22)]
    sheet = write("a.csv", "workload,device,file\n" + "".join(f"w,Mi 10,{f}\n" for f in files))
    assert set(check(sheet, budget=budget("fps_cap = 60\nmin_fps = 58"))["verdict"]) != {"pass"}


def test_what_many_predictions_share_is_said_once(results, budget):
    said = run("check", results, "--budget", budget('device = "Adreno 7*"\nmin_fps = 1')).prose
    assert said.count("from Adreno 640") == 1
