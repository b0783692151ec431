"""Files that look like another file: each gives the right figures, or a message."""

import datetime
from itertools import accumulate
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

import framecast
from framecast.parsers.io import cells, source
from reading import Read
from support import refusal, run

CASES = Path(__file__).with_name("cases")
# A game at 60 FPS, with a little noise.
FRAMES = np.random.default_rng(0).normal(16.67, 0.3, 300).round(2).tolist()
ENDS_S = [round(ms / 1000, 5) for ms in accumulate(FRAMES)]


def table(header, *columns, separator=","):
    rows = (separator.join(map(str, row)) for row in zip(*columns, strict=True))
    return "\n".join([header.replace(",", separator), *rows, ""])


def series(found, metric="frame_ms"):
    rows = found.table.filter(metric=metric)
    return rows["time_s"].to_numpy(), rows["value"].to_numpy()


def uncovered_s(found):
    time_s, frame_ms = series(found)
    return time_s[-1] - frame_ms.sum() / 1000


def mean_fps(path):
    return framecast.analyze(path).filter(quantity="fps_mean")["value"].to_list()


def test_frames_in_seconds():
    assert "seconds" in refusal("analyze", CASES / "frames-in-seconds.csv")


@pytest.mark.parametrize(
    ("text", "unit"),
    [
        ("frame_ms\n0.25\n0.3\n", "like seconds"),
        ("frame_ms\n16667\n16700\n", "like microseconds"),
        ("frame_ms\n16667000\n16700000\n", "like nanoseconds"),
        ("frame_ms,gpu_ms\n16.7,8300\n16.7,8400\n", "like microseconds"),
        ("frame_ms,gpu_ms\n16.7,1200\n16.7,1300\n", "like microseconds"),
        ("frame_ms,gpu_ms\n16.7,0.008\n16.7,0.009\n", "like seconds"),
        ("FPS,gpu_time_ms,Clocks / Second\n60,1200,3e8\n", "like microseconds"),
    ],
)
def test_a_wrong_unit_is_named(refused, text, unit):
    assert unit in refused(text)


LONG = "process,context,scope,metric,time_s,value\n"
REALTIME = "Process,Metric,Timestamp,TimestampRaw,Value\n"


@pytest.mark.parametrize(
    ("text", "unit"),
    [
        (f"{LONG},,app,frame_ms,0,0.05\n,,app,frame_ms,0.05,0.05\n", "like seconds"),
        (f"{LONG},,app,fps,0,60\n,,app,gpu_time_ms,0,1200\n", "like microseconds"),
        (f"{REALTIME}a,FPS,0,0,60\na,App GPU Time (ms),0,0,8300\n", "like microseconds"),
        ("frame_ms,cpu_ms\n16.7,9000\n", "like microseconds"),
    ],
    ids=range(4),
)
def test_a_wrong_unit_in_any_table_fails_also_in_a_fleet(tmp_path, text, unit):
    (path := tmp_path / "run.csv").write_text(text)
    assert unit in refusal("analyze", path)
    assert run("fleet", tmp_path, "-o", tmp_path / "out").code == 3
    assert unit in (tmp_path / "out/failures.csv").read_text()


def test_a_slow_game_and_a_freeze_are_no_wrong_unit(parsed):
    found = parsed("frame_ms,gpu_ms\n900,880\n950,940\n60000,900\n")
    assert series(found)[1].tolist() == [900, 950, 60000]


def test_two_launches_are_two_takes():
    assert mean_fps(CASES / "two-launches.csv") == approx([60, 40], rel=1e-3)


@pytest.mark.parametrize(
    ("name", "first", "second"),
    [
        ("frame", range(300), range(300)),
        ("Frame Index", range(5000, 5300), range(1, 301)),
        ("time", ENDS_S, ENDS_S),
        ("timestamp_ms", [1000 * s + 9e4 for s in ENDS_S], [1000 * s for s in ENDS_S]),
    ],
)
def test_time_starts_afresh_where_a_counter_does(parsed, name, first, second):
    found = parsed(table(f"{name},frame_ms", [*first, *second], FRAMES * 2))
    assert series(found)[0] == approx(ENDS_S * 2) and found.warns()


@pytest.mark.parametrize("order", [np.arange(300)[::-1], np.argsort(FRAMES)], ids=["newest", "ms"])
def test_sorted_rows_are_no_launches(parsed, order):
    found = parsed(table("frame,frame_ms", order, np.take(FRAMES, order)))
    assert series(found)[1].tolist() == FRAMES and found.warns()


def times_of_day(seconds, form):
    start = datetime.datetime(2026, 12, 1, 23, 59, 58)
    return [(start + datetime.timedelta(seconds=each)).strftime(form) for each in seconds]


HITCHY = [*FRAMES[:100], 400, *FRAMES[100:200], *[90] * 20, *FRAMES[200:]]
HITCHY_S = np.cumsum(HITCHY) / 1000
CLOCKS = {
    "ends": lambda s: s.round(4),
    "jitter": lambda s: (s + np.random.default_rng(0).uniform(0, 0.012, s.size)).round(4),
    "tenths": lambda s: s.round(1),
    "unix ms": lambda s: (1.7e12 + s * 1000).astype(int),
    "ns since boot": lambda s: (5e13 + s * 1e9).astype(int),
    "midnight": lambda s: times_of_day(s, "%FT%T.%f"),
    "whole seconds": lambda s: times_of_day(s, "%d.%m.%Y %T"),
}


@pytest.mark.parametrize("clock", CLOCKS)
@pytest.mark.parametrize("late", [0, 1], ids=["end", "start"])
def test_a_clock_that_agrees_leaves_no_gap(parsed, clock, late):
    stamps = CLOCKS[clock](HITCHY_S - late * np.divide(HITCHY, 1000))
    found = parsed(table("time,frame_ms", stamps, HITCHY))
    assert series(found)[0] == approx(HITCHY_S) and found.warns()


@pytest.mark.parametrize("clock", CLOCKS)
def test_frames_after_a_pause_lie_at_their_true_times(parsed, clock):
    stamps = CLOCKS[clock](np.add(ENDS_S, 20 * (np.arange(300) >= 150)))
    found = parsed(table("time,frame_ms", stamps, FRAMES))
    slack_s = 1.5 if clock == "whole seconds" else 0.2
    assert uncovered_s(found) == approx(20, abs=slack_s) and found.warns("no logged frame")
    assert series(found)[0][:150] == approx(ENDS_S[:150])


@pytest.mark.parametrize(
    ("text", "gap_s"),
    [
        (table("frame,frame_ms", [0, 1, 102, 103], [20] * 4), 2),
        (table("frame,frame_ms", [0, 60, 120], [20] * 3), 2 * 59 * 0.02),
        (table("n,frame_ms", range(4), [20, "", "", 20]), 0.04),
        # The CPU's time for a frame, without its wait.
        (table("time_ms,frame_ms", range(0, 3300, 33), [8] * 100), 99 * 0.025),
        (table("time_ms,frame_ms", range(0, 1700, 17), [14] * 100), 99 * 0.003),
    ],
    ids=range(5),
)
def test_time_that_no_frame_covers_stays_in_the_run(parsed, text, gap_s):
    found = parsed(text)
    assert uncovered_s(found) == approx(gap_s) and found.warnings


def test_frames_of_no_length_and_whole_milliseconds_leave_no_gap(parsed):
    frames = [0, *[16] * 50, 0, *[16] * 50]
    found = parsed(table("frame,time_s,frame_ms", range(102), np.cumsum(frames) / 960, frames))
    assert uncovered_s(found) == approx(0, abs=1e-9) and found.warns()


def test_a_column_of_durations_is_no_clock(parsed):
    found = parsed(table("frame_ms,time_ms", FRAMES, np.divide(FRAMES, 2)))
    assert series(found)[0] == approx(ENDS_S) and found.warns("time_ms")


def test_a_row_a_second():
    found = Read(CASES / "a-row-a-second.csv")
    time_s, fps = series(found, "fps")
    assert (time_s.tolist(), fps.mean()) == (list(range(600)), 45) and found.warns("samples")
    assert mean_fps(found.path) == approx([45], rel=0.01)


@pytest.mark.parametrize(
    ("stamps", "step_s"),
    [
        (range(240), 1),
        (range(0, 24_000, 100), 0.1),
        (range(1_700_000_000, 1_700_003_600, 15), 15),
        (times_of_day(np.arange(240) / 4, "%T"), 0.25),
        (times_of_day(np.arange(240) + 42.0, "%m/%d/%Y %H:%M"), 1),
        ([f"{n // 60:02}:{n % 60:02}.0" for n in range(240)], 1),
    ],
    ids=range(6),
)
def test_rows_far_apart_are_samples(parsed, stamps, step_s):
    time_s, fps = series(parsed(table("time,frame_ms", stamps, [20, 40] * 120)), "fps")
    assert time_s == approx(np.arange(240) * step_s)
    # Within a second the frames' times are averaged, and not their rates.
    assert fps[10:] == approx([50, 25] * 115 if step_s >= 1 else 1000 / 30)


def test_samples_with_frame_numbers_count_their_frames(parsed):
    found = parsed(table("time_s,frame,frame_ms", range(4), [0, 50, 55, 105], [20] * 4))
    assert series(found, "fps")[1].tolist() == [50, 50, 5, 50]


def test_a_total_row():
    found = Read(CASES / "total-row.csv")
    assert len(found.table) == 900 and found.warns("line 902")
    assert mean_fps(found.path) == approx([49], rel=0.01)


SUM, MEAN = round(sum(FRAMES), 2), round(sum(FRAMES) / 300, 2)
NUMBERED = table("frame,frame_ms", range(300), FRAMES)


@pytest.mark.parametrize(
    "text",
    [
        f"{NUMBERED}合計,{SUM}\n",
        f"{NUMBERED},{SUM}",
        f"{NUMBERED}\nMoyenne,{MEAN}\nSomme,{SUM:.0f}\n",
        f'{NUMBERED}Итого,"{SUM:,}"\n',
        f"{NUMBERED}Summe,{SUM:_}\n".translate(str.maketrans(",._", ";,.")).replace("e.ms", "e_ms"),
        table("frame_ms", [*FRAMES, SUM]),
        table("frame_ms,scene", [*FRAMES, SUM], ["town"] * 300 + ["Toplam"]),
        table("time,frame_ms", [*times_of_day(ENDS_S, "%T.%f"), "Suma"], [*FRAMES, SUM]),
    ],
    ids=range(8),
)
def test_totals_in_any_language(parsed, text):
    found = parsed(text)
    assert series(found)[1].tolist() == FRAMES and found.warns("sums up")


def test_a_total_below_many_blocks(parsed, monkeypatch):
    monkeypatch.setattr(source, "BLOCK_BYTES", 500)
    monkeypatch.setattr(cells, "_SHORT_BYTES", 0)
    assert series(parsed(f"{NUMBERED}Summe,{SUM}\n"))[1].tolist() == FRAMES


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("workload,device,fps\na,X,30\na,Y,50\nMittelwert,,40\n", 2),
        ("ID,Name,Parameters,Clocks\n1,glClear,,10\n2,glDraw,,25\nSumme,,,35\n", 2),
        ("kind,name,duration_us\nkernel,a,10\nkernel,b,25\nSomma,,35\n", 2),
        ("time_s,Clocks / Second\n0,1e8\n1,3e8\nMedia,2e8\n", 2),
        # These only happen to add up.
        ("workload,device,fps\na,X,30\na,Y,30\na,Z,60\n", 3),
        ("kind,start_us,end_us\nkernel,10,15\nkernel,20,25\nwrite,30,40\n", 3),
        ("FPS,Clocks / Second\n10,1e8\n20,2e8\n30,N/A\n", 6),
        (table("frame_ms", [*[10] * 100, 1000]), 101),
    ],
    ids=range(8),
)
def test_totals_in_other_tables(parsed, text, rows):
    assert len(parsed(text).table) == rows


@pytest.mark.parametrize(
    ("text", "column", "values"),
    [
        ('workload,device,time_ms,util_alu\na,X,"16,667",0.5\n', "time_ms", [16.667]),
        ('workload,device,time_ms\na,X,"16,667"\na,Y,8.5\n', "time_ms", [16.667, 8.5]),
        ('workload,device,time_ms\na,X,"8,300 us"\n', "time_ms", [8.3]),
        ("workload;device;fps;gpu_mhz\na;X;59,940;1.100\n", "fps", [59.94]),
        ("frame_ms\n16,667\n33,333\n1,250\n", "value", [16.667, 33.333, 1.25]),
        ('time_s,frame_ms\n0.017,"16,667"\n0.05,"33,333"\n', "value", [16.667, 33.333]),
        ('frame_ms,remark\n16.67,a\n16.67,a\n"12,500",a\n', "value", [16.67, 16.67, 12500]),
        ("FPS;Clocks / Second\n59,940;3\n", "value", [3, 59.94]),
    ],
    ids=range(8),
)
def test_the_plausible_range_settles_a_mark(parsed, text, column, values):
    assert parsed(text).table[column].to_list() == values


@pytest.mark.parametrize(
    "text",
    [
        'frame_ms,scene\n17,a\n16,a\n"12,500",a\n',
        "ID;Name;Parameters;Clocks;% Shaders Busy\n1;glClear;;10.000;35.5\n2;glDraw;;400;20.5\n",
    ],
)
def test_a_mark_that_nothing_settles_is_refused(refused, text):
    assert "ambiguous" in refused(text)
