"""What `predict` says of input that was probably not meant as it stands."""

import pytest
from models.predict.helpers import PHONE, write

from support import SAMPLES, rows, run


@pytest.mark.parametrize(
    ("sheet", "options", "said"),
    [
        ("fps,Resolution\ng,Quest 2,45,1920x1080", (), "width"),
        ("fps,GPU Clock (MHz)\ng,Quest 2,45,490", (), "gpu_mhz"),
        ("fps,width,height\ng,Quest 2,45,,\ng,Quest 2,20,9,9\ng,Quest 2,70,4,4", (), "no size"),
        ("fps\ng,Quest 2,45\ng,Quest 3,90", ("--fps", 30), "no effect"),
        ("fps\ng,Quest 2,45", ("--to-mhz", 0.49), "GHz"),
        ("fps\ng,Quest 2,45", ("--to-mem-gbs", 44000), "MB/s"),
    ],
)
def test_a_likely_slip_gets_a_warning(tmp_path, sheet, options, said):
    result = run("predict", write(tmp_path, "a.csv", f"workload,device,{sheet}\n"), *options)
    assert result.code == 0
    assert said in result.err


def test_a_source_of_several_phases_is_named_so():
    whole = ("predict", SAMPLES / "synthetic-capture.csv", "--device", PHONE)
    assert "phases" in run(*whole).prose
    assert "phases" not in run(*whole, "--end", 10).prose


def test_a_percent_sign_in_a_header_holds_for_its_cells(tmp_path):
    sheet = "workload,device,fps,util_alu (%),util_memory (%)\ng,Quest 2,45,85,1\n"
    (row,) = rows("convert", write(tmp_path, "a.csv", sheet))
    assert (row["util_alu"], row["util_memory"]) == (0.85, 0.01)
