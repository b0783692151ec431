"""Run sheets, as CSV and as workbooks."""

import io

import pytest
import xlsxwriter

from framecast.models.schemas import SHEET
from reading import Read
from support import warnings_of


def test_sheet_keeps_what_was_typed(exports):
    table = Read(exports / "sheet.csv").table
    assert table.columns == [*SHEET, "build"]
    assert table["line", "workload", "role", "file", "end_s", "gpu_mhz", "build"].rows() == [
        (2, "forêt", "known", "a.csv|b.log", 20.5, 587, "=nightly"),
        (3, "forêt", "check", None, None, 680, "007"),
        (4, "town", "known", None, None, 441.6, None),
    ]


def test_lines_count_titles_blanks_and_wrapped_cells(parsed):
    text = 'Lab runs\n\nworkload,device,note\n\na,X,"two\nlines"\n,,\n# later\nb,X\n'
    table = parsed(text).table
    assert table["line", "role", "note"].rows() == [(5, None, "two lines"), (9, None, None)]


def test_headers_and_cells_as_people_type_them(parsed):
    table = parsed(
        "Workload,Device,GPU (MHz),Time ms,Util ALU,Role,Line\n"
        "Moss,Quest 2,490 MHz,6.5ms,45%,Known,A\n"
        "moss ,quest  2,525,6,0.5,CHECK,B\n"
    ).table
    assert table["workload", "device", "gpu_mhz", "time_ms", "util_alu", "role"].rows() == [
        ("Moss", "Quest 2", 490, 6.5, 0.45, "known"),
        ("Moss", "Quest 2", 525, 6, 0.5, "check"),
    ]
    assert table["line", "Line_label"].rows() == [(2, "A"), (3, "B")]


def test_rows_that_leave_out_their_last_cells_are_not_cut_off(parsed):
    result = parsed("workload,device,fps,note\na,X,30\na,Y,40")
    assert (result.table["fps"].to_list(), warnings_of(result)) == ([30, 40], ())


def test_scores_from_the_screen_in_the_fps_cell(parsed):
    table = parsed(
        "workload;device;fps\n"
        "gl_manhattan_off;X;2579 Frames (42 Fps)\n"
        "my game;X;42FPS (2.579 Frames)\n"
        "T-Rex Offscreen;X;9,6FPS\n"
        "gl_fill2_off;X;2403 MTexels/s\n"
        "my game;Y;30,5\n"
    ).table
    assert table["fps"].to_list() == [2579 / 62, 42, 9.6, None, 30.5]
    assert table["mtexels_per_s"][3] == "2403"


@pytest.mark.parametrize(
    ("column", "cell", "cause"),
    [
        ("fps", "fast", "fps 'fast' is not a number"),
        ("fps", "-30", "fps is '-30'. Write a number above 0"),
        ("fps", "-30 fps", "fps '-30 fps' must be above 0"),
        ("fps", "2579 Frames", "fps '2579 Frames' gives no FPS"),
        ("time_ms", "0", "time_ms is '0'. Write a number above 0"),
        ("time_ms", "1e999", "time_ms is '1e999'. Write a finite number"),
        ("gpu_mhz", "1.1 GB/s", "gpu_mhz '1.1 GB/s' is not a number"),
        ("time_ms", '"1,100"', "time_ms '1,100' is ambiguous"),
        ("width", "19.2", "width is '19.2'. Write whole pixels"),
        ("start_s", "-1", "start_s is '-1'. Write a number from 0 up"),
        ("util_alu", "45", "util_alu is '45'. Write a fraction"),
        ("role", "train", "role is 'train'. Write known or check"),
    ],
)
def test_a_bad_cell_names_its_line(refused, column, cell, cause):
    assert f"line 4: {cause}" in refused(f"workload,device,{column}\na,X,\n\na,Y,{cell}\n")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("workload,device,fps\na,,30\n", "line 2: device has no value"),
        ("workload,fps\na,30\n", "line 1: no column is named device"),
        ("workload,device,fps,FPS\na,X,30,31\n", "line 1: two columns are named fps"),
        ("workload,device,start_s,end_s\na,X,9,5\n", "line 2: end_s is '5'. It must follow"),
        ("workload,device,fps\n", "a header but no complete rows"),
    ],
)
def test_a_bad_sheet_names_the_cause(refused, text, cause):
    assert cause in refused(text)


def test_a_misspelt_column_is_pointed_out(parsed):
    (warning,) = warnings_of(parsed("workload,device,gpu_mz,gpu,build\na,X,500,Y,7\n"))
    assert "'gpu_mz'" in warning
    assert "gpu_mhz" in warning


@pytest.mark.parametrize(
    ("label", "meant"),
    [
        ("start_time", "start_s"),
        ("From (s)", "start_s"),
        ("End (ms)", "end_s"),
        ("stop", "end_s"),
        ("GPU clock (GHz)", "gpu_mhz"),
        ("gpu_freq_hz", "gpu_mhz"),
        ("CPU frequency", "cpu_mhz"),
        ("Bandwidth (MB/s)", "mem_gbs"),
        ("GPU time (µs)", "time_ms"),
        ("frame_time_s", "time_ms"),
        ("Avg FPS", "fps"),
        ("Frames", "fps"),
        ("Refresh rate (Hz)", "fps_cap"),
        ("Resolution", "width and height"),
        ("ALU utilization %", "util_alu"),
        ("Package", "process"),
        ("Sample interval (ms)", "period_s"),
    ],
)
def test_another_name_for_a_column_is_pointed_out(parsed, label, meant):
    found = parsed(f"workload,device,file,{label},build,notes,date\na,X,a.csv,5,7,ok,May\n")
    (warning,) = warnings_of(found)
    assert f"'{label}' is only a label" in warning and meant in warning
    assert found.table[label].to_list() == ["5"]


def test_a_near_miss_counts_only_beside_an_empty_column(parsed):
    header = "workload,device,gpu_mhz,Clock,start_time\n"
    assert not warnings_of(parsed(header + "a,X,500,500,09:30\n"))
    assert len(warnings_of(parsed(header + "a,X,,500,09:30\n"))) == 1


@pytest.mark.parametrize(
    ("column", "cell", "value"),
    [
        ("gpu_mhz", "0.587 GHz", 587),
        ("gpu_mhz", "587000000Hz", 587),
        ("gpu_mhz", '"1,100"', 1100),
        ("gpu_mhz", "1.100 MHz", 1100),
        ("gpu_mhz", "1.100 GHz", 1100),
        ("gpu_mhz", "441.600", 441.6),
        ("mem_gbs", "44000 MB/s", 44),
        ("time_ms", "0.0167 s", 16.7),
        ("time_ms", "8300 µs", 8.3),
        ("start_s", "500 ms", 0.5),
        ("end_s", "40 sec", 40),
        ("width", "1.920", 1920),
        ("height", "1080 px", 1080),
    ],
)
def test_a_number_with_its_unit_or_grouping(parsed, column, cell, value):
    assert parsed(f"workload,device,{column}\na,X,{cell}\n").table[column].to_list() == [value]


def test_mixed_decimal_marks_are_read_right_or_refused(parsed, refused):
    header = "workload;device;time_ms;mem_gbs;gpu_mhz\n"
    table = parsed(header + "a;X;16.67;44,0;1.200\n").table
    assert table["time_ms", "mem_gbs", "gpu_mhz"].row(0) == (16.67, 44, 1200)
    assert "ambiguous" in refused(header + "a;X;1.667;44,0;\n")
    assert "ambiguous" in refused(header + "a;X;1,667;44.0;\n")


def test_rows_that_start_with_a_hash(parsed):
    found = parsed(
        "# Lab runs, May\nworkload,device,fps,note\n#1 boss,X,40\n# a comment\n#2 boss,X,72,ok\n"
        "#redo, on Monday, twice\n#boss,X,30\n"
    )
    assert found.table["workload", "fps"].rows() == [
        ("#1 boss", 40),
        ("#2 boss", 72),
        ("#boss", 30),
    ]
    left_out, kept = warnings_of(found)
    assert "line 6" in left_out and "left out" in left_out
    assert "line 7" in kept and "is read as a run" in kept


def test_a_run_that_was_commented_out_stays_out(parsed):
    found = parsed("workload,device,fps,note\nforest,X,40\n#forest,Y,30\n")
    assert found.table["device"].to_list() == ["X"]
    assert "line 3" in warnings_of(found)[0]


def test_fractions_under_a_percent_header_are_doubted(parsed):
    header = "workload,device,util_alu (%),util_efu (%)\n"
    assert "1% or less" in warnings_of(parsed(header + "a,X,0.45,\n"))[0]
    found = parsed(header + "a,X,45,0.5\n")
    assert (found.table["util_alu", "util_efu"].row(0), warnings_of(found)) == ((0.45, 0.005), ())


@pytest.mark.parametrize("header", ["util_alu", "util_alu (%)"])
@pytest.mark.parametrize(
    ("style", "stored"), [(9, 0.45), (10, 0.45), ("0.0%", 0.45), ('0"%"', None), ("0\\%", None)]
)
def test_workbook_percent_cells_are_read_as_shown(parsed, header, style, stored):
    data = io.BytesIO()
    with xlsxwriter.Workbook(data) as book:
        book.add_worksheet("Notes")
        page = book.add_worksheet()
        page.write_row("C3", ["workload", "device", header])
        page.write_row("C4", ["a", "X"])
        plain = 45 if "%" in header else 0.45
        page.write("E4", stored or plain, book.add_format({"num_format": style}))
    assert parsed(data.getvalue()).table["util_alu"].to_list() == [0.45]


def test_workbook_merged_cells_hold_for_each_of_their_rows(parsed):
    data = io.BytesIO()
    with xlsxwriter.Workbook(data) as book:
        page = book.add_worksheet()
        page.merge_range("B1:E2", "Our runs")
        page.write_row("B3", ["workload", "device", "fps", "gpu_mhz"])
        page.merge_range("B4:B7", "forest")
        page.merge_range("E4:E5", 400)
        for row, cells in ((4, ["X", 60]), (5, ["Y", 50]), (6, ["Z", 40])):
            page.write_row(f"C{row}", cells)
    assert parsed(data.getvalue()).table["line", "workload", "fps", "gpu_mhz"].rows() == [
        (4, "forest", 60, 400),
        (5, "forest", 50, 400),
        (6, "forest", 40, None),
    ]


def test_workbook_formula_that_was_never_worked_out(parsed):
    data = io.BytesIO()
    with xlsxwriter.Workbook(data) as book:
        page = book.add_worksheet()
        page.write_row("A1", ["workload", "device", "gpu_mhz"])
        page.write_row("A2", ["a", "X"])
        page.write_formula("C2", "=2*200", None, "")
    assert "C2 holds a formula with no result" in warnings_of(parsed(data.getvalue()))[0]


def workbook(cells):
    """A workbook with a page of notes first, and `cells` (by address) on its second page."""
    data = io.BytesIO()
    with xlsxwriter.Workbook(data) as book:
        book.add_worksheet("Notes").write("A1", "Measured on Tuesday")
        page = book.add_worksheet("Runs")
        for address, row in cells.items():
            page.write_row(address, row)
    return data.getvalue()


def test_workbook_rows_keep_their_numbers_and_digits(parsed):
    cells = {
        "B2": ["Our runs"],
        "B4": ["workload", "device", "time_ms", "gpu_mhz", "build"],
        "B5": ["forêt", "Adreno 650", 1.234, 587, 12],
        "B7": ["forêt", "Adreno 740", 0.000123456789, "680", "b\nc"],
    }
    table = parsed(workbook(cells)).table
    assert table.columns == [*SHEET, "build"]
    assert table["line", "time_ms", "gpu_mhz", "build"].rows() == [
        (5, 1.234, 587, "12"),
        (7, pytest.approx(0.000123456789, rel=1e-5), 680, "b c"),
    ]


def test_workbook_error_names_the_worksheet_and_row(refused):
    cells = {"A3": ["workload", "device", "fps"], "A4": ["a", "X", -3]}
    assert "[Runs], line 4: fps is '-3'" in refused(workbook(cells))


def test_workbook_error_cell_is_not_passed_over_in_silence(parsed):
    data = io.BytesIO()
    with xlsxwriter.Workbook(data) as book:
        page = book.add_worksheet()
        page.write_row("A1", ["workload", "device", "gpu_mhz"])
        page.write_row("A2", ["a", "X"])
        page.write_formula("A2", "=Z1", None, "游戏" * 20)
        page.write_formula("C2", "=1/0", None, "#DIV/0!")
    assert "cell C2 holds an error" in warnings_of(parsed(data.getvalue()))[0]


def test_workbook_with_no_table(refused):
    assert "no worksheet has a known header" in refused(workbook({"A1": ["a", "b"]}))


def test_workbook_with_a_stray_cell_in_the_far_corner(refused):
    cells = {"A1": ["workload", "device"], "A2": ["a", "X"], "XFD1048576": ["x"]}
    assert "reaches XFD1048576, past the limit" in refused(workbook(cells))
