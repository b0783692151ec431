"""`advise` on real captures, on the cases, and on synthetic runs with known answers."""

import re
import subprocess
import sys
from itertools import combinations

import polars as pl
import pytest
from pytest import approx

from framecast import advise, analyze, predict, read
from framecast.models.advice.levers import LEVERS, RULES
from framecast.models.metrics import metrics
from framecast.models.schemas import MEASURED, UNITS
from support import COMMAND, SAMPLES, refusal, run

CAPTURE = SAMPLES / "synthetic-capture.csv"
HEAVY = {"device": "Snapdragon 865", "window": "13:40"}
NO_FIX = "no fix"


def by_lever(*args, **options):
    return {row["lever"]: row for row in advise(*args, **options).iter_rows(named=True)}


def predicted_ms(path, levers=(), **options):
    """By the options that the manual gives for each lever."""
    scale = {unit: 0.75 for unit in levers if unit in UNITS}
    options |= {"pixel_scale": 0.85**2} if "pixels" in levers else {}
    table = predict(path, scale=scale, fp16=0.5 * ("precision" in levers), **options)
    return table.filter(quantity="time_ms")["predicted"].item()


@pytest.fixture
def frames(tmp_path):
    """A synthetic frame log, from stretches of a count and a row."""

    def write(header, *stretches):
        path = tmp_path / "frames.csv"
        path.write_text(header + "\n" + "".join(f"{row}\n" * count for count, row in stretches))
        return path

    return write


@pytest.fixture
def snapshot(tmp_path):
    """Synthetic: shadows are bound by geometry, and the scene by one draw's textures."""

    def write(copies):
        counters = "Clocks,Fragments Shaded,% Texture Pipes Busy,% Vertex Fetch Stall"
        lines = [f"ID,Name,Parameters,{counters}", ",Shadows,,3000000,10,5,80"]
        lines += ["1,glDrawArrays,(1),3000000,10,5,80", ",Scene,,9000000,990,80,2"]
        lines += ["2,glDrawArrays,(1),8000000,900,90,2"]
        lines += [
            f"{n + 3},glDrawArrays,(1),{1e6 / copies},{90 / copies},10,2" for n in range(copies)
        ]
        (path := tmp_path / "snapshot.csv").write_text("\n".join(lines))
        return path

    return write


@pytest.mark.parametrize(
    ("to", "levers"),
    [({}, ["pixels", "precision", "alu", "efu"]), ({"to": "Galaxy A52"}, ["pixels", "memory"])],
)
def test_each_saving_is_predicts(to, levers):
    found, was_ms = by_lever(CAPTURE, **HEAVY, **to), predicted_ms(CAPTURE, **HEAVY, **to)
    assert found.keys() == {"pixels", "precision", *UNITS}
    for lever in levers:
        now_ms = predicted_ms(CAPTURE, [lever], **HEAVY, **to)
        assert found[lever]["saved_ms"] == approx(was_ms - now_ms)
    assert all(0 <= it["saved_low"] <= it["saved_ms"] <= it["saved_high"] for it in found.values())
    saved = [row["saved_ms"] for row in found.values()]
    assert saved == sorted(saved, reverse=True)


def test_the_plan_is_the_smallest_set_that_predict_finds_enough():
    found = by_lever(CAPTURE, **HEAVY, target_fps=72)
    plan = [lever for lever, row in found.items() if row["in_plan"]]
    allowed_ms = predicted_ms(CAPTURE, **HEAVY) - found["pixels"]["needed_ms"]
    assert predicted_ms(CAPTURE, plan, **HEAVY) <= allowed_ms <= 1000 / 72
    for fewer in combinations(list(found)[:3], len(plan) - 1):
        assert predicted_ms(CAPTURE, fewer, **HEAVY) > allowed_ms
    assert not any(row["enough"] for row in found.values())


@pytest.mark.parametrize(("gpu_ms", "enough"), [(18, True), (25, False)])
def test_what_must_go_is_the_time_over_the_budget(frames, gpu_ms, enough):
    path = frames("frame_ms,gpu_ms", (600, f"{gpu_ms},{gpu_ms}"))
    (row,) = by_lever(path, target_fps=60).values()
    assert (row["needed_ms"], row["enough"]) == (approx(gpu_ms - 1000 / 60), enough)


def test_where_no_set_is_enough_the_render_scale_that_is_named_would_be(frames):
    path = frames("frame_ms,gpu_ms", (600, "25,25"))
    scale = float(re.search(r"scale of (0\.\d+)", run("advise", path, "--target-fps", 60).prose)[1])
    times = [predicted_ms(path, pixel_scale=each**2) for each in (scale, scale + 0.05)]
    assert times[0] <= 1000 / 60 < times[1]


def test_a_heavy_part_counts_though_the_median_frame_fits(frames):
    path = frames("frame_ms,gpu_ms", (1800, "16.67,8"), (300, "25,25"))
    row = by_lever(path, target_fps=60)["pixels"]
    assert (row["needed_ms"], row["enough"]) == (approx(8 * (1 - 1000 / 60 / 25)), False)


def test_a_cpu_and_a_gpu_that_are_both_too_slow_both_get_levers(frames):
    found = by_lever(frames("frame_ms,cpu_ms,gpu_ms", (600, "24,24,18")), target_fps=60)
    assert list(found) == ["cpu", "pixels"]
    assert [row["needed_ms"] for row in found.values()] == approx([24 - 50 / 3, 18 - 50 / 3], 0.01)
    assert found["pixels"]["in_plan"] and not found["pixels"]["enough"]


@pytest.mark.parametrize(
    ("name", "lever"),
    [
        ("cases/engines/cpu-bound.csv", "cpu"),
        ("cases/runs/alternating.csv", "pacing"),
        ("cases/runs/one-freeze.csv", "pacing"),
        ("cases/runs/power-save-blamed.log", "pacing"),
        ("cases/runs/falls-to-30.csv", "pixels"),
        ("cases/runs/relaunch.log", "pixels"),
        ("cases/verdicts/frozen.log", "pacing"),
        ("cases/verdicts/power-save.log", "heat"),
        ("cases/phones/thermal-status1.zip", "pixels"),
        ("corpus/quest/quest2-vrchat.vrapi.log", "cpu"),
        ("corpus/quest/quest2-recroom.ovrmetrics.csv", "pixels"),
        ("corpus/perfdog/iphonexr-chrome.json", "pacing"),
    ],
)
def test_a_bad_run_leads_with_its_cause_and_no_gpu_lever_passes_for_enough(shared, name, lever):
    report = run("advise", shared / name)
    assert re.search(r"^─+\n(\w+)", report.out, re.M)[1] == lever
    assert not re.search(f"{NO_FIX}|is (probably )?enough", report.prose)
    assert len(report.out.splitlines()) <= 24 and max(map(len, report.out.splitlines())) <= 80


def test_a_cpu_bound_run_is_told_by_how_much(shared):
    prose = run("advise", shared / "cases/engines/cpu-bound.csv").prose
    assert "9.3 ms" in prose and "not help" in prose  # 26.0 ms against 16.7


def test_slow_frames_are_advised_on_in_their_own_terms(frames):
    path = frames("frame_ms,gpu_ms", (600, "16.67,8"), (100, "25,25"))
    said = run("advise", path, "--target-fps", 60).out.split("\n\n")[0]
    assert "8.3 of its 25.0" in said and "33%" in said and "8.0" not in said


def test_a_dip_with_no_gpu_time_is_not_put_down_to_the_gpu(shared):
    for name in ("runs/one-freeze.csv", "runs/falls-to-30.csv"):
        assert by_lever(shared / "cases" / name)["pixels"]["needed_ms"] is None


def test_the_quest_3_is_bound_by_math_and_its_rejected_primitives_are_geometrys(shared):
    found = by_lever(shared / "corpus/quest/quest3-excerpt.counters.log")
    assert list(found)[1] in ("precision", "alu")
    assert [lever for lever, row in found.items() if "42%" in row["evidence"]] == ["geometry"]
    assert "86%" in found["precision"]["evidence"]
    assert found["alu"]["saved_ms"] is None and found["alu"]["saved_share"] > 0


def test_too_few_counters_name_the_next_to_tick(shared):
    prose = run("advise", shared / "corpus/quest/quest3-excerpt.counters.log").prose
    assert "% Texture Pipes Busy" in prose and "Shaders Busy" not in prose


def test_beat_saber_needs_no_fix_and_texture_is_its_first_unit(shared):
    asked = shared / "corpus/quest/quest2-beatsaber.counters.log", "--fps", 72
    lines = run("advise", *asked, "--device", "Quest 2").out.splitlines()
    assert NO_FIX in lines[0] and len(lines) <= 24
    table = advise(asked[0], fps=72, target_fps=72)
    assert table["lever"][:2].to_list() == ["pixels", "texture"] and not table["needed_ms"].count()


@pytest.mark.parametrize(
    ("full", "scaled"),
    [("10:25", "15:30"), ("35:50", "45:60"), ("70:85", "75:90"), ("95:110", "105:120")],
)
def test_the_saving_from_fewer_pixels_is_the_mi_10s(shared, full, scaled):
    was, now = (shared / f"corpus/snapdragon/mi10-msaa-{n}.csv" for n in ("1080p", "scale085"))
    was_ms, now_ms = (
        analyze(path, window=window, device="Mi 10").filter(quantity="time_ms")["value"].item()
        for path, window in ((was, full), (now, scaled))
    )
    saved_ms = by_lever(was, window=full, device="Mi 10")["pixels"]["saved_ms"]
    assert saved_ms == approx(was_ms - now_ms, rel=0.09)


def test_another_device_needs_no_fix_only_if_it_surely_holds(frames):
    asked = ("advise", frames("frame_ms,gpu_ms,cpu_ms", (600, "16.67,9,6")), "--device", "Mi 10")
    assert NO_FIX in run(*asked, "--to", "Snapdragon 8 Gen 3").prose
    assert NO_FIX not in run(*asked, "--to", "Snapdragon 665").prose
    assert "--device" in refusal(*asked[:2], "--to", "Snapdragon 665")


def test_hitches_go_along_to_a_faster_device(shared):
    path = shared / "cases/runs/hitch-every-2s.csv"
    assert advise(path, device="Mi 10", to="Snapdragon 8 Gen 3")["lever"][0] == "pacing"


def test_the_worst_row_of_a_sheet_is_advised_on(tmp_path):
    sheet = tmp_path / "sheet.csv"
    sheet.write_text("workload,device,fps,time_ms\na,Mi 10,60,9\nb,Mi 10,50,20\nc,Mi 10,60,12\n")
    assert advise(sheet, target_fps=60)["needed_ms"][0] == approx(20 - 1000 / 60)


def test_a_snapshot_names_the_passes_and_draws_of_each_lever(snapshot):
    path, options = snapshot(100), {"device": "Mi 10", "target_fps": 68}
    found = by_lever(path, **options)
    # 3 million cycles at 80%, of 2.58 million in all; and 8 million at 90%, of 7.45.
    assert found["geometry"]["where"] == "pass Shadows (93%), draw 1 (93%)"
    assert found["texture"]["where"] == "pass Scene (98%), draw 2 (97%)"
    was_ms = predicted_ms(path, **options)
    assert found["texture"]["saved_ms"] == approx(
        was_ms - predicted_ms(path, ["texture"], **options)
    )
    assert [lever for lever, row in found.items() if row["in_plan"]] == ["pixels", "texture"]


def test_a_calibrated_speed_reaches_a_snapshot(snapshot, tmp_path):
    """The target ran a game at half the source's rate, below its listed speed."""
    path, lab = snapshot(1), tmp_path / "lab.toml"
    runs = (("Mi 10", 10), ("Pixel 4", 20))
    listed = ", ".join(f'{{workload = "g", device = "{d}", time_ms = {ms}}}' for d, ms in runs)
    lab.write_text(f"version = 1\n[calibration]\nversion = 1\nrun = [{listed}]\n")
    usual, slow = (predicted_ms(path, device="Mi 10", to="Pixel 4", devices=d) for d in ([], [lab]))
    assert slow > 1.05 * usual


def test_render_stages_name_the_surface_that_is_binned(shared):
    found = by_lever(shared / "cases/inputs/render-stages.log")
    assert re.match(r"surface 1680x880.*\(79%\)$", found["pixels"]["where"])  # 0.629 of 0.795 ms
    assert "100%" in found["geometry"]["where"] and found["geometry"]["saved_ms"] is None


def test_a_file_with_nothing_to_go_on_is_refused(shared):
    assert "FPS" in refusal("advise", shared / "corpus/battery/quest2-moss.battery.log")


def test_analyze_ends_a_run_that_misses_with_its_best_lever(frames):
    path = frames("frame_ms,gpu_ms", (600, "25,25"))
    saved_ms = advise(path, target_fps=60)["saved_ms"][0]
    last = run("analyze", path, "--target-fps", 60).out.splitlines()[-1]
    assert "pixels" in last and f"{saved_ms:.1f} ms" in last


def test_analyze_loads_no_estimator_for_a_smooth_run(frames):
    path = frames("frame_ms,gpu_ms", (600, "16.67,9"))
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], "analyze", path]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "verdict" in imported and not re.search("advice|estimator", imported)


def test_every_rule_and_lever_is_of_known_counters():
    known = {*metrics(), *MEASURED}
    for rule in RULES:
        assert rule.lever in LEVERS and {rule.counter, *rule.among} <= known, rule
        assert rule.reading({rule.counter: 0.5}) or rule.above or rule.below < 0.5, rule
        assert rule.source or not (rule.above and rule.counter in metrics()), rule
    for lever in LEVERS.values():
        assert {*lever.tick} <= metrics().keys() and {*lever.needs, *lever.work} <= {
            *known,
            "share",
        }


def test_every_gpu_counter_in_the_corpus_has_an_id(shared):
    corpus = shared / "corpus"
    files = ("quest/questpro-beatsaber.counters.log", "snapdragon/iqoo10-sdpcli-excerpt.csv")
    names = {name for file in files for name in pl.from_arrow(read(corpus / file))["metric"]}
    assert {name for name in names - metrics().keys() if not name.startswith("CPU")} == {
        "Used Memory"
    }
    spellings = {name for metric in metrics().values() for name in metric.names}
    assert {*pl.read_csv(corpus / "perfetto/adreno660-counter-ids.csv")["name"]} <= spellings


def test_a_bare_frame_rate_blames_neither_processor_of_another_device(frames):
    found = by_lever(frames("frame_ms", (600, "19")), device="Mi 10", to="Snapdragon 665")
    assert list(found) == ["pixels", "cpu"] and found["cpu"]["needed_ms"] > 19 - 1000 / 60
    assert [found["pixels"][name] for name in ("saved_low", "needed_ms")] == [0, None]
