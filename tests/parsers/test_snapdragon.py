"""Snapdragon Profiler's exports."""

import gzip
from pathlib import Path

import pytest

from framecast.models.schemas import DRAWS, SAMPLES, TRACE_SAMPLES
from framecast.parsers.io import cells, source
from framecast.parsers.registry import parse_together
from reading import Read
from support import warnings_of

APP = "com.example.café"
HEADER = "Process,Metric,Timestamp,TimestampRaw,Value\n"


def test_realtime_keeps_processes_and_contexts_apart(exports):
    result = Read(exports / "realtime.csv")
    assert result.table.schema == SAMPLES
    assert result.table.rows() == [
        (APP, "77", "app", "fps", 0.25, 59.5),
        (APP, "77", "app", "fps", 0.5, 60.25),
        (APP, "77", "app", "clocks", 0.1, 3e8),
        (APP, "77", "app", "clocks", 0.35, -1),
        (APP, "88", "app", "clocks", 0.4, 1250000.5),
        (APP, None, "app", "Made Up Metric", 0, 0.125),
        ("Global", None, "system", "gpu_hz", 0.05, 587e6),
        ("Global", None, "system", "gpu_utilization", 0.3, 51.75),
    ]


def test_realtime_with_a_category_and_a_raw_timestamp_that_excel_rounded(parsed):
    result = parsed(
        "Process,Category,Metric,Timestamp,TimestampRaw,Value\n"
        "a,GPU,Clocks / Second,1000000,1.62747E+15,1.5E+08\n"
        "a,GPU,Clocks / Second,1252000,1.62747E+15,1.6E+08\n"
    )
    assert result.table["time_s", "value"].rows() == [(0, 1.5e8), (0.252, 1.6e8)]


@pytest.mark.parametrize("missing", ["", "NaN", "N/A", "∞", "Infinity"])
def test_realtime_leaves_out_a_missing_reading(parsed, missing):
    table = parsed(f"{HEADER}a,FPS,0,0,30\na,FPS,1,1,{missing}\na,FPS,2,2,31\n").table
    assert table["value"].to_list() == [30, 31]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_realtime_in_many_blocks_with_interleaved_metrics(parsed, monkeypatch, pack):
    monkeypatch.setattr(source, "BLOCK_BYTES", 8000)
    monkeypatch.setattr(cells, "_SHORT_BYTES", 0)
    names = ("FPS[1]", "Clocks / Second[2]", "Other")
    body = "".join(f"p{n % 2},{names[n % 3]},{n * 500_000},0,{n}\n" for n in range(3000))
    result = parsed(pack(f"{HEADER}{body}p0,FPS[1],15".encode()))
    meanings = (("1", "app", "fps"), ("2", "app", "clocks"), (None, "app", "Other"))
    assert result.table.rows() == [(f"p{n % 2}", *meanings[n % 3], n / 2, n) for n in range(3000)]
    assert result.warns("line 3002 is cut off")


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("a,FPS,1,1,59,5", "6 cells, but the header has 5"),
        ("a,FPS,1,1,fast", "Value 'fast' is not a number"),
        ("a,FPS,,1,30", "Timestamp has no value"),
        ("a,FPS,inf,1,30", "Timestamp has no value"),
        ('a,"FPS,1,1,30', "a quote opens here"),
    ],
)
def test_realtime_names_a_bad_line(refused, row, cause):
    assert f"line 3: {cause}" in refused(f"{HEADER}a,FPS,0,0,30\n{row}\na,FPS,2,2,30\n")


def test_realtime_with_only_its_names_quoted_after_spaces(parsed):
    assert parsed(f'{HEADER}a, "FPS",0,0,30\n').table["metric"].to_list() == ["fps"]


def test_realtime_names_an_ambiguous_number(refused):
    text = "Process;Metric;Timestamp;Value\na;FPS;0;30\na;FPS;1;29,970\n"
    assert "line 3: Value '29,970' is ambiguous" in refused(text)


def test_realtime_names_a_missing_column(refused):
    assert "line 1: no column is named Timestamp" in refused("Process,Metric,Value\na,FPS,30\n")


def test_years_between_timestamps_are_only_a_number(parsed):
    table = parsed(f"{HEADER}a,FPS,0,0,30\na,FPS,315360000000000,0,30\n").table
    assert table["time_s"].to_list() == [0, 10 * 365 * 86400]


def test_trace_gives_counters_and_blocks(exports):
    result = Read(exports / "trace.csv")
    assert result.table.schema == TRACE_SAMPLES
    app = ("4242", "9", "app")
    assert result.table.rows() == [
        (None, None, "system", "gpu_hz", 0, 587e6, None),
        (*app, "surface_ms", 0.001, 6, "1920x1080, MSAA 4, 12 bins, HwBinning"),
        (*app, "binning_ms", 0.001, 1.5, None),
        (*app, "render_ms", 0.0025, 4.25, None),
        (*app, "swap_ms", 0.007, 0.1, None),
        (*app, "shaders_busy", 0.009, 72.5, None),
        (*app, "surface_ms", 0.01, 0.5, "512x512, MSAA 1, 1 bin, Direct"),
    ]


def test_trace_without_flush_markers_ends_frames_at_swapped_surfaces(parsed, text_of):
    lines = text_of("trace.csv").splitlines(keepends=True)
    table = parsed("".join(line for line in lines if "Flush Markers" not in line)).table
    assert table.filter(metric="swap_ms")["time_s", "value"].rows() == [(0.007, 0)]


@pytest.mark.parametrize("between", ["\n", "; ", " ", "\t"])
def test_trace_extra_data_with_any_separator(parsed, text_of, between):
    table = parsed(text_of("trace.csv").replace(", Extra", ",Extra").replace(", ", between)).table
    assert table["label"][1] == "1920x1080, MSAA 4, 12 bins, HwBinning"


def test_trace_without_its_optional_columns(parsed):
    table = parsed(
        "Process,Group,Process ID,Thread ID,Track,Block Name,TimestampStart,TimestampEnd,Value\n"
        "Process,Stages,5,6,Surfaces,Surface 0,100,2100,\n"
    ).table
    assert table.rows() == [("5", None, "app", "surface_ms", 0, 2, "Surface 0")]


def test_trace_block_that_ends_before_it_starts(refused, text_of):
    text = text_of("trace.csv").replace("1001000,1002500", "1001000,1000500")
    assert "line 4: the block ends before it starts" in refused(text)


def test_snapshot_with_nested_markers_sums_to_its_draws(exports):
    result = Read(exports / "snapshot.csv")
    assert result.table.columns[:3] == list(DRAWS)
    # The plain sum of the Clocks column is 345,700.
    assert result.table["clocks", "fragments", "read_bytes"].sum().row(0) == (100_700, 5200, 90_000)
    assert result.table["shaders_busy"].to_list() == [35.5, None, 75.5, None, 20.5, 0.5]
    assert result.table["draw", "pass"].rows() == [
        ("3", "Frame / Shadows"),
        ("4", "Frame / Shadows"),
        ("8", "Frame / Scene / Opaque"),
        ("9", "Frame / Scene"),
        ("12", "Frame"),
        ("15", None),
    ]


def test_snapshot_markers_without_totals_follow_their_calls(parsed):
    table = parsed(
        "ID,Name,Parameters,Context,Thread,Clocks\n"
        ",glPushGroupMarkerEXT,(Sky),1,1,\n"
        "1,glDrawArrays,,1,1,10\n"
        ',glPushDebugGroup,"(1, 0, 6, ""Clouds"")",1,1,\n'
        "2,glDrawArrays,,1,1,20\n"
        ",glPopDebugGroup,,1,1,\n"
        "3,glDrawArrays,,1,1,30\n"
        ",glPopGroupMarkerEXT,,1,1,\n"
        "4,glDrawArrays,,1,1,40\n"
    ).table
    assert table["pass"].to_list() == ["Sky", "Sky / Clouds", "Sky", None]


@pytest.mark.parametrize("cost", ["", "0"])
@pytest.mark.parametrize(
    "call",
    [
        *("glUseProgram", "glBeginQuery", "glUniform4fv(1)", "eglMakeCurrent"),
        *("vkCmdSetBlendConstants", "vkCmdPushConstants", "vkCmdEndQuery", "vkQueueSubmit"),
    ],
)
def test_snapshot_state_calls_are_not_markers(parsed, call, cost):
    state = f",{call},(3),1,1,{cost}\n"
    rows = [",glow,,,1,\n", ",glTF,,,1,30\n", "1,glDrawArrays,,1,1,10\n", "2,glClear,,1,1,20\n"]
    found = parsed("ID,Name,Parameters,Context,Thread,Clocks\n" + state.join(rows))
    assert found.table["pass"].to_list() == ["glow / glTF"] * 2


@pytest.mark.parametrize("after", ["BucketID: 0", "Bin Width: 480", "Render Target Count: 2"])
def test_trace_label_ends_at_the_next_piece(parsed, after):
    table = parsed(
        "Track,Block Name,TimestampStart,TimestampEnd,Value,Extra Data\n"
        f"Surfaces,S,100,2100,,Number of Bins: 12 Render Mode: HwVizBinning {after} MSAA: 1\n"
    ).table
    assert table["label"].to_list() == ["MSAA 1, 12 bins, HwVizBinning"]


def test_trace_in_nanoseconds_is_refused(refused):
    header = "Track,Block Name,TimestampStart,TimestampEnd,Value\n"
    assert "nanoseconds" in refused(f"{header}Surfaces,S,0,8000000,\n")


def test_snapshot_total_that_a_user_added_is_no_draw(parsed, text_of):
    result = parsed(text_of("snapshot.csv") + "Total,,,,,345700,18400,330000,\n")
    assert result.table["clocks"].sum() == 100_700
    assert "line 12 sums up" in warnings_of(result)[0]


def test_sdpcli_has_no_time_axis_and_keeps_its_rows_aligned(exports):
    table = Read(exports / "sdpcli.csv").table
    assert set(table["process", "scope", "time_s"].rows()) == {(None, "system", None)}
    assert dict(table.group_by("metric").agg("value").rows()) == {
        "clocks": [400000000.5, 410e6, 420e6],
        "shaders_busy": [62.5, None, 64.25],
        "Made Up Metric": [1, 2, 3],
        "read_bytes": [1.5e9, 1.6e9, -1],
    }


def test_sdpcli_cut_inside_its_last_number(parsed, text_of):
    result = parsed(text_of("sdpcli.csv") + "430000000.000000,65.000000,4.000000,17")
    assert result.table.filter(metric="read_bytes")["value"].to_list() == [1.5e9, 1.6e9, -1]
    assert result.warns("line 5 is cut off")


@pytest.mark.parametrize(
    ("name", "stamps", "is_assumed"),
    [
        ("time_s", ("7", "7.5", "9"), False),
        ("Time (ms)", ("7000", "7500", "9000"), False),
        ("timestamp_us", ("0", "500000", "2000000"), False),
        ("Timestamp", ("1700000000000", "1700000000500", "1700000002000"), True),
        ("Timestamp", ("1700000000.0", "1700000000.5", "1700000002.0"), True),
        ("Timestamp", [45413.5 + s / 86400 for s in (0, 0.5, 2)], True),
        ("time", ("23:59:59.5", "00:00:00.0", "00:00:01.5"), False),
        ("Date Time", [f"2024-05-01T12:00:{s}" for s in ("00.0", "00.5", "02.0")], False),
    ],
)
def test_a_wide_table_with_time_stamps_of_its_own(parsed, name, stamps, is_assumed):
    found = parsed(f"{name},Clocks / Second\n" + "".join(f"{at},1e8\n" for at in stamps))
    assert found.table["metric", "time_s"].rows() == [("clocks", s) for s in (0, 0.5, 2)]
    assert ("no unit" in found.report) == is_assumed


@pytest.mark.parametrize(
    ("odd", "together"),
    [
        ("b,FPS[2],9,0,30\r\nb,FPS[2],5,0,31\r\n", 3),
        ("b,FPS,5,0,30", 2),
        ('"b",FPS,5,0,30\n', 0),
        ("", 0),
        ("b,FPS,5,0,30\n\nb,FPS,6,0,N/A\n", 0),
        ("b,FPS,5,0,many\n", 0),
    ],
    ids=range(6),
)
def test_realtime_files_read_together_are_as_read_alone(tmp_path, odd, together):
    paths = [str(tmp_path / name) for name in "abc"]
    for path, rows in zip(paths, ("a,FPS[1],7,0,60\n", odd, "Global,FPS,1,0,2\n"), strict=True):
        Path(path).write_bytes(b"Process,Metric,Timestamp,TimestampRaw,Value\n" + rows.encode())
    found = parse_together(paths)
    assert len(found) == together
    for path, each in found.items():
        rows = [
            (*key, *x) for key, stream in each.streams.items() for x in zip(*stream, strict=True)
        ]
        assert rows == Read(path).table.rows()
