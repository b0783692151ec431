"""From a run sheet to the table of runs."""

import pytest

from framecast import InputError
from framecast.api.load import load
from framecast.models.devices.catalogue import builtin_catalogue
from framecast.models.runs import Conditions
from support import refusal, rows, run
from synthetic import by_quantity, realtime


def runs(folder, text, **conditions):
    realtime(folder, {"FPS": 50, "Clocks / Second": 400e6, "GPU Frequency": 500e6}, name="a.csv")
    realtime(folder, {"Clocks / Second": 450e6}, name="whole.csv", process="Global")
    sheet = folder / "sheet.csv"
    sheet.write_text(text)
    return load([sheet], Conditions(**conditions), builtin_catalogue()).table


def test_without_roles_each_workloads_first_run_is_known(tmp_path):
    table = runs(tmp_path, "workload,device,fps\na,x,1\nb,x,1\na,y,1\n")
    assert table["role"].to_list() == ["known", "known", "check"]


def test_typed_values_win_over_the_file(tmp_path):
    table = runs(
        tmp_path,
        "workload,device,file,fps,time_ms,gpu_mhz\n"
        "w,Mi 10,a.csv,,,\nw,Mi 10,a.csv,25,,\nw,Mi 10,a.csv,,7,\nw,Lab phone,a.csv,,,400\n",
    )
    assert table.select("fps", "time_ms", "gpu_mhz", "scope").rows() == [
        (50, 16, 500, "app"),
        (25, 32, 500, "app"),
        (50, 7, 500, None),
        (50, 20, 400, "app"),
    ]


def test_a_row_may_join_files(tmp_path):
    table = runs(tmp_path, "workload,device,file\nw,Mi 10,whole.csv; a.csv\n")
    assert table.select("scope", "fps", "time_ms").rows() == [("system", 50, 18)]


def test_labels_are_carried_and_never_clash(tmp_path):
    table = runs(tmp_path, "workload,device,file,build,model,busy\nw,Mi 10,a.csv,007,pro,very\n")
    assert table.select("build", "model_label", "busy_label", "busy").rows() == [
        ("007", "pro", "very", 400e6)
    ]
    assert rows("analyze", tmp_path / "sheet.csv")[0]["build"] == "007"


def test_an_option_never_overwrites_a_column_that_varies(tmp_path):
    text = "workload,device,fps,gpu_mhz\nw,x,1,300\nw,x,2,600\nw,x,3,\n"
    table = runs(tmp_path, text, device="Mi 10", gpu_mhz=500)
    assert table.select("device", "gpu_mhz").rows() == [("Mi 10", m) for m in (300, 600, 500)]


def test_a_rows_bad_file_names_the_line(tmp_path):
    with pytest.raises(InputError, match=r"sheet.csv, line 3: .*gone.csv: no such file"):
        runs(tmp_path, "workload,device,file\nw,Mi 10,a.csv\nw,Mi 10,gone.csv\n")


def test_a_row_may_point_to_a_gfxbench_result(tmp_path, shared):
    result = shared / "corpus/gfxbench/mi2a_gl_trex_off.json"
    table = runs(tmp_path, f"workload,device,file\ngl_trex_off,Adreno 320,{result}\n")
    assert table.select("fps", "gpu_mhz", "width").row(0) == pytest.approx(
        (12.868, 400, 1920), 1e-3
    )


def test_a_piped_sheet_without_roles_predicts_from_every_run():
    sheet = b"workload,device,gpu_mhz,time_ms\nw,Mi 10,587,10\nw,Mi 10,305,12\n"
    found = by_quantity(rows("predict", "-", "--to-mhz", 305, stdin=sheet), "predicted")
    # The first run alone would give about 18 ms.
    assert found["time_ms"] == pytest.approx(12, rel=0.1)


@pytest.mark.parametrize("nothing", ["-", "N/A"])
def test_a_dash_is_no_file(tmp_path, nothing):
    sheet = tmp_path / "sheet.csv"
    sheet.write_text(f"workload,device,file,role,fps\na,Adreno 650,{nothing},{nothing},41\n")
    assert [row["value"] for row in rows("analyze", sheet)] == [41]


def test_the_first_run_with_no_role_is_known(tmp_path):
    sheet = tmp_path / "sheet.csv"
    sheet.write_text(
        "workload,device,fps,role\na,Adreno 740,90,check\na,Adreno 650,41,\na,Adreno 660,50,\n"
    )
    found = rows("validate", sheet)
    assert {(row["line"], row["source_line"]) for row in found} == {(2, 3), (4, 3)}


def test_rows_that_show_less_than_expected_say_why(tmp_path):
    realtime(tmp_path, {"FPS": 50, "Clocks / Second": 4e8})
    sheet = tmp_path / "sheet.csv"
    sheet.write_text("workload,device,file\na,Adreno 65O,capture.csv\nb,Adreno 650,\n")
    warnings = " ".join(run("analyze", sheet).err.split())
    assert "line 2 has no peaks" in warnings and "Adreno 650" in warnings
    assert "line 3 has no file, fps or time_ms" in warnings


def test_a_figure_that_overflows_is_refused():
    assert "line 2" in refusal("analyze", "-", stdin=b"workload,device,time_ms\na,b,1e-320\n")
