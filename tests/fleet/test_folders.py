"""What `fleet` makes of a folder."""

import gzip
import json
import os
import shutil
import sys
from collections import defaultdict
from contextlib import suppress

import numpy as np
import polars as pl
import pytest

from framecast import analyze, run_fleet
from framecast.fleet import batch
from framecast.fleet.patterns import Pattern
from framecast.models.errors import InputError
from framecast.parsers.fleet_output import read_output
from support import ROOT, refusal, rows, run
from synthetic import realtime, realtime_rows


def failures(lab):
    return dict(pl.read_csv(lab.out / "failures.csv", infer_schema=False).iter_rows())


def test_summary_has_the_rows_of_analyze_with_labels(lab):
    path = lab.add("Quest 2/race/101.csv", fps=40, clocks=4e8)
    lab.add("Galaxy S23/menu/102.csv", fps=80)
    report = lab.fleet("--pattern", lab.pattern).prose
    assert "2 runs from 2 files on 2 devices." in report
    summary = pl.read_parquet(lab.out / "summary.parquet").filter(build="101")
    assert summary.filter(quantity="cycles_per_frame")["value"].item() == 1e7
    assert summary["file", "workload"].unique().rows() == [("Quest 2/race/101.csv", "race")]
    alone = [row | {"file": None} for row in rows("analyze", path, "--device", "Quest 2")]
    assert summary.with_columns(file=None).select(*alone[0]).to_dicts() == alone
    assert sorted(lab.visible()) == [
        *("counters.parquet", "failures.csv", "fleet.json", "frames.parquet", "messages.parquet"),
        *("report.html", "runs.parquet", "seconds.parquet", "series.parquet", "summary.parquet"),
    ]
    assert (lab.out / "failures.csv").read_text("utf-8") == "file,reason\n"
    page = (lab.out / "report.html").read_text("utf-8")
    assert "Analyzed 2 runs from 2 files" in page and "Quest 2" in page


@pytest.mark.workers
def test_real_captures_of_every_format_match_analyze(lab, shared):
    """The smallest files of each kind in each folder. What `analyze` refuses must fail."""
    corpus = shared / "corpus"
    kinds = defaultdict(list)
    for path in sorted(corpus.glob("*/*.*"), key=lambda path: path.stat().st_size):
        if path.parent.name not in ("compute", "licences") and path.suffix != ".md":
            kinds[path.parent, path.suffix].append(path)
    expected = {}
    for path in (path for paths in kinds.values() for path in paths[:3]):
        (lab.folder / path.name).write_bytes(path.read_bytes())
        with suppress(InputError):
            expected[path.name] = analyze(path)["quantity", "value"].rows()
    found = run_fleet(lab.folder, lab.out).partition_by("file", as_dict=True)
    assert {file: own["quantity", "value"].rows() for (file,), own in found.items()} == {
        file: own for file, own in expected.items() if own
    }
    assert len(found) >= 5


def test_bad_files_are_recorded_and_the_rest_go_on(lab):
    good = lab.add("Quest 2/race/1.csv")
    lab.add("Quest 9000/race/1.csv")
    lab.add("stray.csv")
    (good.parent / "2.csv").write_bytes(b"")
    (good.parent / "3.csv").write_bytes(bytes(range(256)))
    (good.parent / "4.csv.gz").write_bytes(gzip.compress(good.read_bytes()))
    (good.parent / "5.csv.gz").write_bytes(gzip.compress(good.read_bytes())[:99])
    (lab.folder / "=cmd.csv").write_text("x")
    for clutter in (".DS_Store", "Thumbs.db", "~$sheet.xlsx", "shot.PNG"):
        (good.parent / clutter).write_text("x")
    result = lab.fleet("--pattern", lab.pattern, "--exclude", "*.png", code=3)
    assert "6 files failed" in result.prose and "failures.csv" in result.err
    expected = {
        "'=cmd.csv": "does not match --pattern",
        "Quest 2/race/2.csv": "the file is empty",
        "Quest 2/race/3.csv": "binary data",
        "Quest 2/race/5.csv.gz": "the gzip data is damaged",
        "Quest 9000/race/1.csv": 'unknown device "Quest 9000"',
        "stray.csv": "does not match --pattern",
    }
    assert {f: why[: len(expected[f])] for f, why in failures(lab).items()} == expected
    output = read_output(lab.out)
    assert output.runs["build"].to_list() == ["1", "4"]
    assert output.failures["file"][0] == "=cmd.csv"


def test_a_fault_in_framecast_costs_one_file(lab, monkeypatch):
    for fps in (10, 20, 30):
        lab.add(f"{fps}.csv", fps=fps)
    judge = batch.judge

    def faulty(tables):
        assert 20 not in tables.runs["fps"].to_list(), "a fault"
        return judge(tables)

    monkeypatch.setattr(batch, "judge", faulty)
    lab.fleet(code=3)
    assert read_output(lab.out).runs["fps"].to_list() == [10, 30]
    assert "a fault" in failures(lab)["20.csv"]
    monkeypatch.undo()
    assert "Read 1 file and reused 2" in lab.fleet().prose


def test_a_folder_of_nothing_but_failures_still_gives_readable_tables(lab, caplog):
    (lab.folder / "a.csv").write_text("nonsense")
    assert run_fleet(lab.folder, lab.out, to="Quest 3").is_empty()
    assert "1 file failed" in caplog.text
    assert pl.read_parquet(lab.out / "series.parquet").is_empty()
    assert "Analyzed 0 runs; 1 file failed" in lab.fleet(code=3).prose


@pytest.mark.skipif(sys.platform != "linux", reason="needs links, pipes and any bytes in a name")
def test_odd_entries_neither_hang_nor_count_twice(lab):
    lab.add("runs/a;b [1].csv")
    lab.add(os.fsdecode(b"caf\xe9.csv"))
    os.mkfifo(lab.folder / "pipe")
    (lab.folder / "latest").symlink_to("runs")
    (lab.folder / "runs" / "up").symlink_to("..")
    (lab.folder / "gone.csv").symlink_to("nowhere")
    lab.fleet(code=3)
    assert list(failures(lab)) == ["gone.csv", "pipe"]
    assert read_output(lab.out).runs["file"].to_list() == ["caf\\udce9.csv", "runs/a;b [1].csv"]


@pytest.mark.parametrize("place", ["results", "."])
def test_results_inside_the_folder_are_no_input(lab, place):
    lab.add("a.csv")
    lab.out = lab.folder / place
    lab.fleet()
    assert "Read 0 files and reused 1." in lab.fleet().prose


def test_gfxbench_results_are_runs_but_a_sheet_of_captures_is_not(lab):
    lab.add("a.csv")
    shutil.copy(ROOT / "tests/parsers/exports/gfxbench.json", lab.folder)
    (lab.folder / "typed.csv").write_text("workload,device,fps,run\nx,Mali-G78,12,7\n")
    (lab.folder / "sheet.csv").write_text("workload,device,file\nx,Quest 2,a.csv\n")
    lab.fleet(code=3)
    assert "in place of the folder" in failures(lab)["sheet.csv"]
    runs = read_output(lab.out).runs
    assert set(runs["file"]) == {"a.csv", "gfxbench.json", "typed.csv"}
    assert runs.filter(file="typed.csv")["device", "fps", "run_label"].row(0) == (
        "Mali-G78",
        12,
        "7",
    )
    expected = rows("analyze", lab.folder / "gfxbench.json")
    assert set(runs.filter(file="gfxbench.json")["workload"]) == {r["workload"] for r in expected}


def test_series_are_bounded_block_medians(lab):
    fps = np.arange(1.0, 3000)
    fps[7] = -1  # the profiler's mark for no reading
    realtime(lab.folder, {"FPS": fps, "Clocks / Second": 4e8}, samples=2999, name="long.csv")
    lab.add("short.csv", fps=30)
    lab.fleet()
    series = pl.read_parquet(lab.out / "series.parquet").rename({"fps": "value"})
    long = series.filter(run=0)
    # 500 blocks of 6 samples, a quarter of a second apart; the last has 5.
    assert long.height == 500
    assert long["value"][[0, 1, -1]].to_list() == [3.5, 10, 2997]
    assert long["time_s"][0] == pytest.approx(0.625, abs=1e-3)
    assert series.filter(run=1)["value"].to_list() == [30] * 40


def test_each_capture_gets_the_prediction_that_predict_gives(lab):
    paths = [lab.add("Quest 2/race/1.csv", 30, 5.5e8), lab.add("Quest 2/race/2.csv", 60, 5.5e8)]
    other = realtime_rows({"FPS": 9, "Clocks / Second": 1e6}, process="overlay")
    paths[0].write_text(paths[0].read_text() + other)
    realtime(paths[0].parent, {"Clocks / Second": 4e8}, name="3.csv")
    result = lab.fleet("--pattern", lab.pattern, "--to", "Quest 3", "--target-fps", 72, code=3)
    assert "Predictions" in result.out
    assert failures(lab) == {
        "Quest 2/race/3.csv": "not predicted: it has no frame rate. Give --fps"
    }
    predictions = read_output(lab.out).predictions
    assert set(predictions["workload"]) == {"race"}
    for path in paths:
        alone = rows("predict", path, "--device", "Quest 2", "--to", "Quest 3", "--target-fps", 72)
        for name in ("predicted", "low", "high"):
            own = predictions.filter(build=path.stem)[name].to_list()
            assert own == pytest.approx([row[name] for row in alone])


def test_a_path_can_give_conditions_and_roles(lab):
    lab.add("known/500.csv", fps=50, clocks=5e8)
    lab.add("check/250.csv", fps=25, clocks=2.5e8)
    lab.fleet("--pattern", "{role}/{gpu_mhz}.csv", "--device", "Quest 2", "--gpu-mhz", 1)
    errors = read_output(lab.out).errors.filter(model="gflops", quantity="time_ms")
    assert errors["file", "measured", "predicted"].row(0) == pytest.approx(
        ("check/250.csv", 40, 40)
    )


def test_other_formats_print_only_the_summary(lab):
    lab.add("a.csv")
    result = lab.fleet("--format", "json")
    assert json.loads(result.out) == read_output(lab.out).summary.to_dicts()
    assert result.err == "fleet: Read 1 file and reused 0.\n"


def test_report_keeps_names_inert_on_a_plain_console(lab):
    lab.add("[red]é.csv")
    result = run(
        "fleet", lab.folder, "-o", lab.out, "--pattern", "{workload}.csv", encoding="ascii"
    )
    assert "[red]\\xe9" in result.out and result.err == ""


@pytest.mark.parametrize(
    ("pattern", "file", "values"),
    [
        ("{device}/{build}.csv", "Quest 2/1.2.3.CSV", {"device": "Quest 2", "build": "1.2.3"}),
        (r".\{Device}\{a}_{b}.*", "x/1_2_3.log", {"device": "x", "a": "1", "b": "2_3"}),
        ("**/{fps_cap}hz.csv", "a/b/72Hz.csv.gz", {"fps_cap": 72.0}),
        ("**/{file}.csv", "a.csv", {"file_label": "a"}),
        ("{a}/{a}-{b} (1).csv", "x-y/x-y-z (1).csv", {"a": "x-y", "b": "z"}),
    ],
)
def test_patterns(pattern, file, values):
    assert Pattern(pattern).values(file) == values


@pytest.mark.parametrize(
    ("pattern", "file", "problem"),
    [
        ("{a}.csv", "x/y.csv", "does not match"),
        ("{gpu_mhz}.csv", "fast.csv", 'gpu_mhz as "fast"'),
        ("{role}.csv", "train.csv", "known or check"),
    ],
)
def test_paths_that_do_not_fit(pattern, file, problem):
    with pytest.raises(InputError, match=problem):
        Pattern(pattern).values(file)


@pytest.mark.parametrize(
    ("args", "problem"),
    [
        (["--pattern", "{device/x"], "a name in braces"),
        (["--pattern", "{}.csv"], "a name in braces"),
        (["--pattern", "{device}/{workload}.csv"], "from there, such as a.csv"),
        (["--pattern", "{gpu_mhz}.csv"], "fits no file"),
        (["--device", "Quest 9000"], "unknown device"),
        (["--to", "Quest 9000"], "unknown device"),
        (["--start", 5, "--end", 1], "before it starts"),
        (["--phone", "serial"], 'no label is named "serial"'),
        (["--exclude", "*"], "no files to read"),
        (["--jobs", 2, "--scheduler", "tcp://127.0.0.1:1"], "Drop one"),
    ],
)
def test_bad_options_are_refused_before_any_work(lab, args, problem):
    lab.add("a.csv")
    assert problem in refusal("fleet", lab.folder, "-o", lab.out, *args)
    assert not lab.out.exists()


def test_bad_places_are_refused(lab):
    capture = lab.add("a.csv")
    assert "no such folder" in refusal("fleet", lab.root / "none", "-o", lab.out)
    assert "framecast analyze" in refusal("fleet", capture, "-o", lab.out)
    assert "is a file" in refusal("fleet", lab.folder, "-o", capture)


def test_diff_counts_as_unjudged_only_the_files_that_were_not_read(lab):
    lab.add("a.csv")
    lab.add("b.csv").write_text("oops")
    assert run("fleet", lab.add("c.csv").parent, "-o", lab.out, "--to", "Quest 3").code == 3
    result = run("diff", lab.out, lab.out, "--max-regression", 5)
    assert result.code == 3 and "b.csv" in result.err and "c.csv" not in result.err
