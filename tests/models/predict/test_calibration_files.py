"""What `calibrate` may overwrite, and what its file then shows."""

import pytest
from models.predict.helpers import write

from support import refusal, rows, run

LAB = "workload,device,fps\ngl_manhattan_off,My Mali,84\n"


@pytest.fixture
def sheet(tmp_path):
    return write(tmp_path, "lab.csv", LAB)


@pytest.fixture(scope="module")
def calibration(tmp_path_factory):
    sheet = write(tmp_path_factory.mktemp("calibration"), "lab.csv", LAB)
    assert run("calibrate", sheet, "-o", sheet.with_suffix(".toml")).code == 0
    return sheet.with_suffix(".toml").read_text(encoding="utf-8")


@pytest.fixture
def stored(tmp_path, calibration):
    return write(tmp_path, "lab.toml", calibration)


@pytest.mark.parametrize(
    "edit",
    [
        lambda _: 'version = 1\n[[device]]\nname = "Lab phone"\nlike = "Quest 2"\n',
        lambda _: "[tool.other]\nkey = 1\n",
        lambda _: "not TOML",
        lambda text: text.replace('name = "My Mali"', 'name = "My Mali", max_mhz = 848'),
        lambda text: text + "# Measured on the cold plate.\n",
    ],
)
def test_what_a_user_wrote_is_never_overwritten(sheet, stored, edit):
    text = edit(stored.read_text())
    stored.write_text(text)
    assert "would be lost" in refusal("calibrate", sheet, "-o", stored)
    assert stored.read_text() == text


@pytest.mark.parametrize("edit", [bytes, lambda data: data.replace(b"\n", b"\r\n"), lambda _: b""])
def test_an_untouched_calibration_or_an_empty_file_is_replaced(sheet, stored, edit):
    stored.write_bytes(edit(stored.read_bytes()))
    sheet.write_text(sheet.read_text().replace("84", "42"))
    assert run("calibrate", sheet, "-o", stored).code == 0
    assert rows("devices", "My Mali", "--devices", stored)[0]["calibrated_fps"] == 42


def test_devices_shows_what_was_learned(stored):
    assert "Calibrated 84 FPS" in run("devices", "my mali", "--devices", stored).prose
    assert "My Mali - - - - - 84" in run("devices", "--devices", stored).prose
    assert "Calibrated" not in run("devices").prose


def test_no_file_is_written_that_could_not_be_read(sheet):
    output = sheet.with_suffix(".toml")
    assert "Choose another name" in refusal("calibrate", sheet, "--device", "all", "-o", output)
    assert not output.exists()


def test_a_name_with_no_extension_is_told_of_toml(sheet):
    assert ".toml" in refusal("calibrate", sheet, "-o", sheet.with_suffix(""))


def test_the_report_names_every_file_that_the_calibration_needs(sheet, stored):
    second = stored.with_name("second.toml")
    assert run("calibrate", sheet, "--devices", stored, "-o", second).out.count("--devices") == 2


def test_a_phone_far_from_its_catalogue_score_is_believed_and_its_kin_are_spared(tmp_path):
    """The catalogue has about 240 FPS for both phones."""
    lines = "workload,device,fps\ngl_manhattan_off,Galaxy S23,84\ngame,Adreno 740,60\n"
    sheet = write(tmp_path, "hot.csv", lines)
    assert "that phone alone" in run("calibrate", sheet).err
    hot = rows("calibrate", sheet)[0]
    assert hot["score_low"] < 84 < hot["score_high"]
    found = rows("predict", sheet, "--to", "Snapdragon 8 Gen 2 for Galaxy")
    (kin,) = (row for row in found if (row["workload"], row["quantity"]) == ("game", "fps"))
    assert kin["predicted"] == pytest.approx(60 * 719 / 680, rel=0.03)
