"""The pages of `predict`, `validate`, `diff` and `fleet`, and users' names in every page."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from framecast.api.validate import run as run_validate
from framecast.reports import validate as validate_report
from framecast.reports.writers import html
from support import SAMPLES, refusal, rows, run
from synthetic import realtime

TREX = SAMPLES / "gfxbench-trex.csv"
# Each name, and how it is shown.
NAMES = {name: name for name in ("</script><b>x", "[bold]x", "=1+1", "$x$", "$\\no$", "原神 é")}
NAMES["\x1b[31mx"] = "\\x1b[31mx"


def sheet(folder, name="sheet.csv", **columns):
    pl.DataFrame(columns).write_csv(folder / name)
    return folder / name


def written(folder, *args, code=0):
    """The page that a command writes."""
    result = run(*args, "-o", folder / "report.html")
    assert (result.code, result.out) == (code, ""), result.err
    return (folder / "report.html").read_text(encoding="utf-8")


def page_of(command):
    def page(*args):
        result = run(command, *args, "--format", "html")
        assert result.code in (0, 3), result.err
        return result.out

    return page


analyzed, predicted, validated, compared = map(page_of, ["analyze", "predict", "validate", "diff"])


def gathered(source, *args):
    run("fleet", source, "-o", source.with_name("out"), "--jobs", 1, *args)
    return (source.with_name("out") / "report.html").read_text(encoding="utf-8")


def game(folder, name, cycles, fps=50):
    noise = np.random.default_rng(round(cycles)).normal(1, 0.01, 200)
    metrics = {"FPS": np.full(200, fps), "Clocks / Second": fps * cycles * noise}
    return realtime(folder, metrics, name=name)


def test_predictions_stand_at_their_figures_with_the_target(tmp_path, view):
    path = sheet(tmp_path, workload=["game"], device=["Adreno 650"], fps=[50])
    devices = ("Adreno 740", "Adreno 650", "Adreno 618")
    args = "predict", path, *(f"--to={name}" for name in reversed(devices)), "--target-fps", 60
    fps = {row["device"]: row for row in rows(*args) if row["quantity"] == "fps"}
    page = view(written(tmp_path, *args))
    assert run(*args).prose.startswith(page.answer)
    assert page.points("Predicted") == pytest.approx([fps[d]["predicted"] for d in devices], abs=1)
    ends = [[fps[name]["low"], fps[name]["high"]] for name in devices]
    np.testing.assert_allclose(page.drawn("Predicted", "range"), ends, atol=1)
    assert page.points("Predicted", "limit") == pytest.approx([60], abs=1)
    assert [row["Holds"] for row in page.numbers("Predicted")] == ["undecided", "no", "no"]


def test_a_capped_prediction_shows_the_gpu_alone(tmp_path, view):
    path = sheet(tmp_path, workload=["game"], fps=[30], fps_cap=[30], time_ms=[10], device="Mi 10")
    page = view(predicted(path))
    assert page.points("Predicted") == pytest.approx([30], abs=1)
    assert page.points("Predicted", "ring") == pytest.approx([100], abs=1)
    assert page.numbers("Predicted")[0]["GPU ms"] == "10"


def test_a_flag_is_never_broken_across_lines(tmp_path, view):
    page = view(written(tmp_path, "predict", game(tmp_path, "a.csv", 5e6), "--device", "Mi 10"))
    flag = page.tab.get_by_text("--gpu-mhz", exact=True).first
    assert flag.evaluate("each => getComputedStyle(each).whiteSpace") == "nowrap"


def test_a_lower_bound_is_no_point(tmp_path, view):
    path = sheet(tmp_path, workload=["a"], device="Mi 10", fps=30, fps_cap=30)
    page = view(predicted(path, "--to-fps-cap", 0))
    (bound,) = page.points("Predicted", "bound")
    assert 20 < bound < 31 and not page.points("Predicted")
    assert "An arrowhead is a lower bound." in page.text


@pytest.mark.parametrize(
    ("targets", "said"),
    [
        (["--to=all"], "No prediction for"),
        (["--to=Adreno 621"], "No prediction on Adreno 621"),
        (["--sweep"], "305 MHz"),
        (["--to=Adreno 7*", "--model=gflops"], "peak GFLOPS"),
        (["--to=Adreno 64*", "--solve=pixel-scale", "--target-fps=45"], "Pixels"),
    ],
)
def test_each_kind_of_prediction(view, targets, said):
    path = SAMPLES / "synthetic-capture.csv"
    assert said in view(predicted(path, "--device", "Snapdragon 865", *targets)).text


def test_many_workloads_are_cut_and_counted(tmp_path, view):
    path = sheet(tmp_path, workload=[f"w{n}" for n in range(300)], device="Mi 10", fps=50)
    page = view(predicted(path, "--to", "Adreno 7*"))
    assert page.tab.locator("figure").count() == 4 and "Every target" in page.text
    assert "30 of 300" in view(predicted(path, "--to", "Adreno 740")).text


def test_validation_draws_both_models(tmp_path, view):
    args = "validate", TREX, "--split", "leave-one-out", "--max-error", 1
    page = view(written(tmp_path, *args, code=1))
    assert run(*args).prose.startswith(page.answer)
    figure = page.figure("Predicted against measured")
    assert [figure.locator(f".{kind} use").count() for kind in ("dots", "crosses")] == [26, 26]
    measured = {row["Device"]: row["Measured"] for row in page.numbers("Predicted against")}
    assert (measured["Adreno 650"], measured["Adreno 305"]) == ("206", "5.7")


def test_real_unit_rates_show_the_miss(shared, view):
    page = view(validated(shared / "validation/quest-units.csv"))
    errors = {row["quantity"]: row["units"] for row in page.numbers("Error of each unit")}
    assert float(errors["memory_write"].rstrip("%")) > 40  # the Quest Pro writes half as much


def test_nothing_scored(tmp_path, view):
    path = sheet(tmp_path, workload=["game"], device="Mi 10", fps=50)
    assert view(validated(path)).answer.startswith("Nothing was scored")


def test_a_huge_validation_stays_small_and_keeps_its_worst(view):
    lines = pl.int_range(20_000, eager=True)
    result = run_validate(TREX)
    few = result.rows.group_by("model").first().drop("line")
    many = few.join(lines.to_frame("line"), how="cross").with_columns(
        workload=pl.format("w{}", pl.col("line") % 141),
        device=pl.format("d{}", pl.col("line") // 141),
        error_pct=pl.when(line=12_345).then(900.0).otherwise(1.0),
    )
    written = html.page(validate_report.build(replace(result, rows=many)))
    page = view(written)
    assert len(written) < 500_000
    assert page.numbers("Predicted against")[0]["Line"] == "12345"
    assert "19,880" in page.text and "117 more workloads." in page.text


def test_a_change_has_its_interval_gate_and_both_series(tmp_path, view):
    before, after = game(tmp_path, "a.csv", 5e6), game(tmp_path, "b.csv", 6e6)
    page = view(written(tmp_path, "diff", before, after, "--max-regression", 5, code=1))
    assert run("diff", before, after).prose.startswith(page.answer)
    assert page.points("Change") == pytest.approx([0, 20, 0], abs=0.5)
    low, high = page.drawn("Change", "range")[1]
    assert 19 < low < high < 21
    assert page.points("Change", "limit") == pytest.approx([5], abs=0.2)
    assert [row["verdict"] for row in page.numbers("Change")][:3] == ["same", "worse", "same"]
    assert [row["side"] for row in page.numbers("Both sides")][:2] == ["before", "after"]
    np.testing.assert_allclose(page.drawn("Both sides", "series"), [[0, 49.75]] * 4, atol=0.5)
    assert "The 5% gate fails." in page.text


def test_groups_come_worst_first(tmp_path, view):
    files = [game(tmp_path, f"{n}.csv", n * 1e6).name for n in (4, 5, 6)]
    before = sheet(tmp_path, "a.csv", workload=[*"xyz"], device="Mi 10", file=files[1])
    after = sheet(tmp_path, "b.csv", workload=[*"xy"], device="Mi 10", file=files[::2])
    listed = view(written(tmp_path, "diff", before, after, code=3)).numbers("Change in each group")
    verdicts = [(row["device, workload"][-1], row["verdict"]) for row in listed]
    assert verdicts == [("y", "worse"), ("z", "missing"), ("x", "better")]


def test_compute_traces(view):
    page = view(compared(SAMPLES / "pocl-steps.log", SAMPLES / "pocl-persistent.log"))
    assert page.answer.startswith("The span changed by") and page.points("Change")


@pytest.fixture
def folder(tmp_path):
    phones = tmp_path / "captures"
    phones.mkdir()
    for phone, cycles in zip("abcd", (5e6, 5.01e6, 5.02e6, 7e6), strict=True):
        game(phones, f"{phone}.csv", cycles)
    (phones / "e.csv").write_text("no capture")
    return phones


def test_a_fleet(folder, view):
    options = "--device=Mi 10", "--pattern={phone}.csv", "--to=Adreno 7*", "--target-fps=45"
    page = view(gathered(folder, *options))
    assert page.answer.startswith("Analyzed 4 runs from 4 files on 1 device; 1 file failed.")
    assert [row["File"] for row in page.numbers("Files that failed")] == ["e.csv"]
    assert page.numbers("The median run")[0]["FPS"] == "50"
    assert [row["Phone"] for row in page.numbers("Phones slower")] == ["d"]
    assert page.drawn("Phones slower", "bar")[0] == pytest.approx([0, 40], abs=1.5)
    assert page.points("Predicted", "limit") == pytest.approx([45], abs=1)


def test_without_the_extra_a_fleet_keeps_its_tables(folder, view, without_plot):
    page = view(gathered(folder, "--device", "Mi 10"))
    assert page.numbers("The median run")[0]["FPS"] == "50" and not page.labels
    assert 'pip install ".[plot]"' in page.text


@pytest.mark.parametrize("command", [("predict",), ("validate",), ("diff", TREX)])
def test_without_the_extra_the_others_refuse(tmp_path, command, without_plot):
    assert 'pip install ".[plot]"' in refusal(*command, TREX, "-o", tmp_path / "report.html")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("column", ["workload", "device"])
@pytest.mark.parametrize(
    ("page", "charts_names"),
    [
        (analyzed, True),
        (predicted, True),
        (validated, False),
        (lambda path: compared(path, path), True),
        (gathered, True),
    ],
)
def test_names_stay_text(tmp_path, view, recwarn, column, page, charts_names):
    names = [*NAMES] * 2
    columns = {"workload": [f"w{n}" for n in range(len(NAMES))] * 2, "device": "Mi 10"}
    roles = ["known"] * len(NAMES) + ["check"] * len(NAMES)
    shown = view(page(sheet(tmp_path, **columns | {column: names}, fps=50, role=roles)))
    cells = shown.tab.locator("td").all_text_contents()
    for name in NAMES.values():
        assert any(name in cell for cell in cells)
        assert not charts_names or any(name in label for label in shown.labels)
    assert "\x1b" not in shown.tab.content()
    assert not [each for each in recwarn if each.category is UserWarning]


@pytest.mark.parametrize(
    ("name", "shown"),
    [('"><b>' + "".join(NAMES), '"><b>' + "".join(NAMES.values())), ("長" * 5000, "長" * 40)],
    ids=["markup", "long"],
)
def test_a_process_name_stays_text_and_in_bounds(tmp_path, view, name, shown):
    quoted = '"{}"'.format(name.replace('"', '""'))
    path = realtime(tmp_path, {"FPS": 50, "Clocks / Second": 1e8}, process=quoted)
    for page in (analyzed, predicted):
        assert shown in view(page(path, "--device", "Mi 10")).text


def test_long_names_in_any_script_fit_their_chart(tmp_path, view):
    names = ["W" * 90, "長" * 90, "Очень длинное название сцены", "ゲーム" * 4]
    labels = view(analyzed(sheet(tmp_path, workload=names, device="Mi 10", fps=50))).labels
    assert {name[:2] for name in names} <= {label[:2] for label in labels}
