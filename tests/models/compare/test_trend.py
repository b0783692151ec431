"""`trend` on typed sheets, synthetic fleets and six real takes."""

import re
import shutil
from xml.etree import ElementTree

import polars as pl
import pytest

from framecast import InputError, trend
from framecast.models.compare.builds import in_order
from support import ROOT, refusal, run

STEADY = [10.0, 10.1, 9.9, 10.05, 9.95]
BY, GATE = ("--by", "build"), ("--max-regression", 5)


@pytest.fixture
def sheet(write):
    """Builds from 6 on, newest first. A build is a time, or a list of its repeats' times."""

    def make(times_ms):
        lines = [
            f"city,Quest 2,{name},{each}"
            for name, own in enumerate(times_ms, 6)
            for each in (own if isinstance(own, list) else [own])
        ]
        return write("builds.csv", "\n".join(["workload,device,Build,time_ms", *lines[::-1]]))

    return make


def times(source, **options):
    return trend(source, by="build", **options).filter(quantity="time_ms").rename(str.lower)


def test_a_step_is_named_and_keeps_failing_until_it_is_accepted(sheet):
    path = sheet([*STEADY, *[11.5, 11.4, 11.6] * 5])
    table = times(path, max_regression=5)
    assert table.columns[:9] == [
        *("workload", "device", "build", "quantity", "unit"),
        *("value", "baseline", "change_pct", "verdict"),
    ]
    assert table["build"].to_list() == [str(each) for each in range(6, 26)]
    assert table["step"].to_list() == [None] * 5 + ["11"] * 15
    assert set(table["verdict"][5:]) == {"worse"}
    assert table.row(-1, named=True)["change_pct"] == pytest.approx(16, abs=0.01)
    assert table["gate"].to_list() == [None] * 19 + ["fail"]
    result = run("trend", path, *BY, *GATE)
    assert (result.code, "since 11: +15.0%" in result.prose) == (1, True)
    assert run("trend", path, *BY, *GATE, "--since", 11, "--fail-on", "undecided").code == 0


def test_the_interval_is_the_textbook_prediction_interval(sheet):
    # Logs of 0, 0.01 and -0.01 deviate by 0.01, and Student's t is 4.303 for two degrees.
    row = times(sheet([10, 10.100502, 9.900498, 10])).row(-1, named=True)
    assert row["high_pct"] == pytest.approx(5.094, abs=0.001)  # exp(4.303 x 0.01 x sqrt(4/3))


def test_too_short_a_history_is_undecided(sheet):
    for history in ([10], [10, 20], [10, 10, 20]):
        table = times(path := sheet(history), max_regression=5)
        assert (set(table["verdict"]), table["gate"][-1]) == ({"undecided"}, "undecided")
        result = run("trend", path, *BY, *GATE)
        assert (result.code, "too short" in result.err) == (3 if history[-1] > 10 else 0, True)


def test_a_fixed_build_passes_and_its_fault_stays_out_of_the_baseline(sheet):
    path = sheet([*STEADY, 13, 10])
    assert times(path, max_regression=5)["baseline", "gate"].row(-1) == (
        pytest.approx(10, abs=0.01),
        "pass",
    )
    assert "stood out as worse in Build 11: +30.0%" in run("trend", path, *BY).prose


def test_a_lasting_gain_becomes_the_baseline(sheet):
    table = times(sheet([*STEADY, 8, 8.05, 7.95, 8, 10]), max_regression=5)
    assert (table["verdict"][5], table["gate"][-1], table["step"][-1]) == ("better", "fail", "15")


def test_a_slow_creep_is_not_absorbed(sheet):
    assert times(sheet([10 * 1.005**n for n in range(40)]), max_regression=5)["gate"][-1] == "fail"


def test_a_bad_early_build_excuses_no_later_one(sheet):
    assert times(sheet([10, 30, *STEADY, 12]), max_regression=5)["gate"][-1] == "fail"


def test_one_bad_run_does_not_hide_among_repeats(sheet):
    path = sheet([*([each] * 10 for each in STEADY), [10] * 9 + [13]])
    result = run("trend", path, *BY, *GATE)
    assert (result.code, "its worst run" in result.err) == (1, True)


@pytest.mark.parametrize(
    "names",
    [
        ["1.9", "1.10", "2.0"],
        ["Nightly-9", "nightly-10", "nightly-011"],
        ["2026-12-31", "2027-01-01", "2027-01-10"],
        ["1.9", "v1.10", "2"],
        ["1.0-beta2", "1.0-rc1", "1.0"],
        ["2026.09", "2026.10", "2027.01"],
        ["2026-12-31_2015", "2027-01-01_2012", "2027-01-02_2011"],
        ["2026-12-31T23:00+02:00", "2026-12-31T22:00Z", "2027-01-01T01:00Z"],
        ["20261130", "20261201", "20270101"],
        ["quest3-99-arm64", "quest3-100-arm64", "quest3-101-arm64"],
        ["1.2-9", "1.2-10", "1.2-11"],
        ["0098", "0099", "0100"],
        ["9-fceb021", "10-1a34567", "11-abc1234"],
    ],
)
def test_builds_come_in_their_natural_order(names):
    runs = [{"build": name} for name in reversed(names)]
    assert in_order(runs, "build", "label", None) == names
    assert in_order(runs, "build", "label", names[1]) == names[1:]


@pytest.mark.parametrize(
    "names",
    [
        *(f"{form}9FCEB02 {form}1234567 {form}1a2b3c4" for form in ("", "main-", "v1-g")),
        *("31/12/2026 1/1/2027", "1/2/2027 2/1/2027", "31-Dec-26 1-Jan-27", "31-Dec 1-Jan"),
        *("31.12.26 1.1.27", "12.31.2026 1.1.2027", "311226 100127", "12312026 01012027"),
        *("31.12 01.01", "1231 0101", "3011 0112", "12-31 1-1", "Nov30 Dec1"),
        *(
            "1.05 1.1",
            "1,05 1,1",
            "1.0 1.0b",
            "1.0 1.0-1",
            "1.0 1.0.0",
            "7 07",
            "1.3-SNAPSHOT 1.3",
        ),
        *("main-9 release-8", "2026-w52 2027-w1", "IX X", "dev 7", "9 10-hotfix"),
    ],
)
def test_names_that_could_be_read_in_another_order_are_refused(names):
    with pytest.raises(InputError, match="--order rows"):
        in_order([{"build": name} for name in names.split()], "build", "label", None)


def test_what_cannot_be_found_is_refused(sheet, capture):
    assert "Its labels are Build" in refusal("trend", sheet([1, 2]), "--by", "night")
    for since in (99, "sevn"):
        assert "run from 6 to 7" in refusal("trend", sheet([1, 2]), *BY, "--since", since)
    assert "one capture" in refusal("trend", capture("a.csv"), *BY)
    assert "needs a gate" in refusal("trend", sheet([1]), *BY, "--fail-on", "undecided")


def test_sizes_have_a_series_each_and_a_lost_one_is_missing(write):
    sizes = (("640,360", 4), ("1280,720", 8))
    lines = [f"w,Mi 10,{build},{size},{ms}" for build in range(5) for size, ms in sizes]
    path = write("a.csv", "\n".join(["workload,device,build,width,height,time_ms", *lines[:-1]]))
    assert times(path, max_regression=5).filter(build="4")["resolution", "gate"].rows() == [
        ("1280x720", "missing"),
        ("640x360", "pass"),
    ]
    assert run("trend", path, *BY).code == 3


def test_a_change_of_clock_is_no_step(write):
    lines = [f"w,Mi 10,{n},{mhz},{4000 / mhz}" for n, mhz in enumerate([500] * 4 + [400])]
    path = write("a.csv", "\n".join(["workload,device,build,gpu_mhz,time_ms", *lines]))
    assert times(path)["value", "verdict"].row(-1) == (pytest.approx(8), "same")


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("{build}-level8.log", None),
        ("{build}/run-{stamp}.log", "{build}/*"),
    ],
)
def test_a_frozen_build_fails_in_a_fleet(cases, fleet, name, pattern):
    files = {
        name.format(build=n, stamp=chr(90 + n)): cases / ("steady.log" if n < 11 else "frozen.log")
        for n in range(8, 12)
    }
    result = run("trend", fleet("a", files, "--pattern", pattern or name), *BY, *GATE)
    assert result.code == 1
    assert re.search(r"build 11: -80\.0%", result.out.splitlines()[0])


@pytest.mark.parametrize(
    ("rates", "code", "gate"),
    [([60] * 5, 0, "pass"), ([60] * 4 + [50], 1, "fail"), ([60] * 4 + [50, 60], 0, "pass")],
)
def test_typed_frame_rates_at_their_cap_are_gated(write, rates, code, gate):
    lines = [f"w,Mi 10,{build},{fps},60" for build, fps in enumerate(rates)]
    path = write("a.csv", "\n".join(["workload,device,build,fps,fps_cap", *lines]))
    assert trend(path, by="build", max_regression=5)["gate"].drop_nulls().to_list() == [gate]
    assert run("trend", path, *BY, *GATE).code == code


def test_a_newest_build_that_could_not_be_read_does_not_pass(cases, fleet):
    files = {f"{n}/game.log": cases / "steady.log" for n in range(5)} | {"5/game.log": "cut off"}
    result = run("trend", fleet("a", files, "--pattern", "{build}/game.log", code=3), *BY, *GATE)
    assert (result.code, "no run of build 5" in result.err) == (3, True)


def test_a_lower_render_scale_is_named(cases, write):
    scales = ("100", "100", "080", "080")
    lines = [f"w,Quest 3,{n},{cases}/render-scale-{each}.log" for n, each in enumerate(scales)]
    path = write("a.csv", "\n".join(["workload,device,build,file", *lines]))
    assert "build 2: the render scale fell from 1 to 0.8" in run("trend", path, *BY).err


def test_what_a_released_fleet_output_lacks_is_missing(tmp_path):
    renamed = shutil.copytree(ROOT / "tests/promises/0.1.0/fleet", tmp_path / "out")
    runs = pl.read_parquet(renamed / "runs.parquet")
    numbered = pl.col("phone").replace(list("abcd"), list("1234"))
    runs.with_columns(numbered).write_parquet(renamed / "runs.parquet")
    table = trend(renamed, by="phone", max_regression=5)
    assert set(table["gate"].drop_nulls()) == {"missing"}
    assert table.filter(device="Quest 2", quantity="fps")["value"].to_list() == [50, 50, 40, None]


def test_each_format_names_the_step_and_a_page_charts_it(sheet, tmp_path):
    command = ("trend", sheet([*STEADY, 12]), *BY, *GATE)
    assert "worse in Build 11" in run(*command, "--format", "markdown").out
    failure = ElementTree.fromstring(run(*command, "--format", "junit").data).find(".//failure")
    assert "since Build 11" in failure.get("message")
    run(*command, "-o", tmp_path / "a.html")
    assert (tmp_path / "a.html").read_text("utf-8").count("<figure") == 1
    assert max(map(len, run(*command).out.splitlines())) <= 80


@pytest.mark.parametrize(("window", "factor"), [((), 1.1), (("--start", 120, "--end", 540), 1)])
def test_six_takes_of_moss(shared, fleet, window, factor):
    files = {}
    for build, take in enumerate(("", "-repeat", "-take3", "-take4", "-take5", "-take6"), 1):
        log = (shared / f"corpus/quest/quest3-moss{take}.vrapi.log").read_text(errors="replace")
        if build > 4:
            log = re.sub(r"App=([\d.]+)", lambda m: f"App={float(m[1]) * factor:.2f}", log)
        files[f"{build}/moss.log"] = log
    out = fleet("a", files, "--pattern", "{build}/moss.log", *window)
    table = trend(out, by="build", max_regression=5)
    steps = table.filter(pl.col("verdict").is_in(["worse", "better"]))
    assert set(steps["step"]) == (set() if factor == 1 else {"5"})
    assert steps.filter(quantity="time_ms")["build"].to_list() == ["5", "6"] * (factor > 1)
    assert table["gate"].drop_nulls().to_list() == ["fail" if factor > 1 else "pass"]
