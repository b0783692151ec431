"""What `validate` scores, what it refuses, and its summaries and gate."""

import pytest
from models.predict.helpers import CATALOGUE, PHONE, one, validated, write
from polars.testing import assert_frame_equal
from pytest import approx

from framecast.api.devices import load_catalogue
from framecast.api.validate import validate
from framecast.models.errors import InputError
from support import refusal, rows, run

CHECK = {"role": "check"}
# Each check repeats its known run's conditions, so the errors are +25%, -20% and +100%.
SHEET = f"""workload,device,time_ms,fps,role,team
a,{PHONE},10,,known,red
a,{PHONE},8,,check,red
b,{PHONE},,40,known,blue
b,{PHONE},,50,check,blue
c,Adreno 740,10,100,known,blue
c,Adreno 740,5,200,check,blue
"""


@pytest.fixture
def sheet(tmp_path):
    return write(tmp_path, "sheet.csv", SHEET)


def test_rows_for_both_models(sheet):
    found = [row for row in rows("validate", sheet) if row["workload"] != "c"]
    assert [(r["model"], r["quantity"], r["line"], r["source_line"], r["team"]) for r in found] == [
        ("units", "time_ms", 3, 2, "red"),
        ("gflops", "time_ms", 3, 2, "red"),
        ("units", "fps", 5, 4, "blue"),
        ("gflops", "fps", 5, 4, "blue"),
    ]
    assert [row["error_pct"] for row in found] == approx([25, 25, -20, -20])


def test_the_summary_counts_each_runs_time_once(sheet):
    row = validate(sheet, summary="model").filter(model="units").row(0, named=True)
    assert (row["count"], row["coverage_pct"]) == (3, 0)
    figures = [row[f"{name}_error_pct"] for name in ("mean", "median", "worst")]
    assert figures == approx([145 / 3, 25, 100])
    teams = rows("validate", sheet, "--summary", "Team")
    assert {row["team"]: row["mean_error_pct"] for row in teams} == approx({"red": 25, "blue": 60})


@pytest.mark.parametrize(
    ("options", "code"),
    [(["49"], 0), (["48"], 1), (["36", "--gate", "fps"], 0), (["62", "--gate", "time_ms"], 1)],
)
def test_the_gate(sheet, options, code):
    result = run("validate", sheet, "--max-error", *options)
    assert result.code == code
    assert "48.3%" in result.out.splitlines()[0]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--max-error", "5", "--gate", "speed"], "memory_read"),
        (["--gate", "fps"], "--max-error"),
        (["--summary", "colour"], "team"),
    ],
)
def test_bad_options_are_refused(sheet, options, said):
    assert said in refusal("validate", sheet, *options)


def test_a_gate_passes_no_row_that_it_did_not_score(shared, sheet):
    result = run("validate", shared / "cases/gates/unscored.csv", "--max-error", 25)
    assert result.code == 3 and "line 4" in result.err
    assert run("validate", shared / "cases/gates/unscored.csv", "--max-error", 0).code == 1
    assert run("validate", sheet, "--max-error", 99, "--gate", "texture").code == 3


def test_a_gate_with_nothing_scored_does_not_pass(tmp_path):
    sheet = write(
        tmp_path, "s.csv", f"workload,device,fps,fps_cap\na,{PHONE},40,\na,Quest 3,60,60\n"
    )
    result = run("validate", sheet, "--max-error", "5")
    assert result.code == 3 and "bound" in result.err
    assert run("validate", sheet).code == 0


def test_the_report_has_a_grid_and_marks_misses(sheet):
    result = run("validate", sheet, encoding="ascii")
    assert "Workload |Snapdragon 865 | Adreno 740".replace(" ", "") in result.out.replace(" ", "")
    assert "*+100.0%" in result.out
    assert "\\" not in result.out
    assert max(map(len, result.out.splitlines())) <= 80
    for summary in ("workload,device", "team,quantity"):
        assert "48.3%" in run("validate", sheet, "--summary", summary).out


def test_the_largest_miss_is_in_plain_view(shared):
    result = run("validate", shared / "validation" / "quest-units.csv")
    assert "113.1%" in result.out.split("\n\n")[0]
    assert "*+113.1%" in result.prose


def test_the_other_splits_ignore_roles():
    three = [{"time_ms": time} | CHECK for time in (10.0, 10.2, 10.4)]
    pairs = validated(*three, split="pairs").filter(model="units")
    assert pairs["source_line"].to_list() == [3, 4, 2, 4, 2, 3]
    assert pairs["predicted"].to_list() == approx([10.2, 10.4, 10, 10.4, 10, 10.2])
    hidden = validated(*three, split="leave-one-out").filter(model="units")
    assert hidden["predicted"].to_list() == approx([10.3, 10.2, 10.1], rel=1e-3)


def test_pairs_take_no_evidence_from_other_workloads():
    game = [{"time_ms": 10.0}, {"time_ms": 9.0, "device": "Adreno 740"}]
    others = [run | {"workload": name} for name in ("b", "gl_manhattan_off") for run in game]
    alone, among = (validated(*game, *more, split="pairs") for more in ([], others))
    assert_frame_equal(among.filter(workload="game"), alone, rel_tol=1e-12)


@pytest.mark.parametrize("split", ["role", "pairs", "leave-one-out"])
def test_scopes_are_never_compared(split):
    app, system = {"scope": "app", "time_ms": 1.2}, {"scope": "system", "time_ms": 5.0} | CHECK
    with pytest.raises(InputError, match="scope"):
        validated(app, system, split=split)
    typed = validated({"time_ms": 4.0}, system, split=split).filter(line=3, model="units")
    assert typed["predicted"].to_list() == approx([4])


def test_a_checked_device_needs_a_catalogue_entry_or_a_known_run(caplog):
    with pytest.raises(InputError, match="Did you mean Snapdragon 865"):
        validated({"fps": 30.0}, {"fps": 30.0, "device": "Snapdragn 865"} | CHECK)
    elsewhere = {"workload": "other", "device": "Mali-X", "fps": 10.0}
    assert validated({"fps": 30.0}, elsewhere, elsewhere | {"workload": "game"} | CHECK).is_empty()
    assert "not scored" in caplog.text


@pytest.mark.parametrize(
    ("split", "test", "spelling"),
    [
        ("role", "gl_manhattan_off", "Manhattan 3.0"),
        ("pairs", "gl_manhattan_off", "1080p MANHATTAN  offscreen"),
        ("leave-one-out", "gl_manhattan_off", "gl_manhattan_off"),
        ("role", "gl_trex_off", "T-Rex Offscreen"),
    ],
)
def test_a_tests_own_score_never_predicts_it(tmp_path, split, test, spelling):
    devices = {"A": 40.0, "B": 90.0, "C": 70.0}
    sheet = [{"workload": spelling, "device": name, "fps": fps} for name, fps in devices.items()]
    sheet[-1] |= CHECK
    sheet += [{"workload": "game", "device": name, "fps": fps / 2} for name, fps in devices.items()]

    def with_scores(*scores):
        records = (
            f'[[device]]\nname = "{name}"\ngflops = 500\nscores = {{ {test} = {score} }}\n'
            for name, score in zip(devices, scores, strict=True)
        )
        catalogue = load_catalogue([write(tmp_path, "d.toml", "version = 1\n" + "".join(records))])
        return validated(*sheet, split=split, catalogue=catalogue).filter(workload=spelling)

    true = with_scores(40, 90, 70)
    assert true.height and true.equals(with_scores(300, 20, 5))


@pytest.mark.parametrize(
    ("workload", "family"),
    [("3DMark WildLife Extreme", "Wild Life"), ("Manhattan 3.0", "Manhattan")],
)
def test_a_benchmark_is_predicted_from_speeds_fitted_without_its_family(workload, family):
    source, target = (CATALOGUE.resolve(name) for name in (PHONE, "Snapdragon 695"))
    runs = {"workload": workload, "time_ms": 20.0}, {"workload": workload, "time_ms": 1.0} | CHECK
    row = one(validated(runs[0], runs[1] | {"device": target.name}), model="units")
    ratio = source.speed(family).value / target.speed(family).value
    assert row["predicted"] == approx(20 * ratio**1.054)
    assert f"fitted without {family}" in row["basis"]


def test_leave_one_out_is_a_fit_without_each_run():
    times = {"Adreno 618": 31.0, "Adreno 650": 10.0, "Adreno 740": 3.5, "Galaxy A54": 19.0}
    runs = [{"device": device, "time_ms": time} for device, time in times.items()]
    together = validated(*runs, split="leave-one-out").filter(model="units")
    for place in (0, 3):
        alone = validated(*runs[:place], runs[place] | CHECK, *runs[place + 1 :])
        ends = ("predicted", "low", "high")
        assert together[ends].row(place) == approx(alone[ends].row(0), rel=1e-6)
