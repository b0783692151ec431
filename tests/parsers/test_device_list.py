"""Device lists as people export and type them."""

from pathlib import Path

import polars as pl
import pytest

from framecast import InputError
from framecast.parsers.device_list import read_device_list


@pytest.fixture
def read(tmp_path):
    def read(text, *columns, encoding="utf-8"):
        path = tmp_path / "players.csv"
        path.write_text(text, encoding=encoding)
        return read_device_list(path)[0].select(*columns or ("name", "installs")).rows()

    return read


@pytest.mark.parametrize(
    "text",
    [
        "device,installs\nPixel 6,1200\nSM-A546B,30\n",
        "Players by phone\n\nDEVICE MODEL;Active Users\nPixel 6;1.200\n;\nSM-A546B;30\n",
        '# An export\nDevice model,Users,Sessions\nPixel 6,"1,200",9\nSM-A546B,30,9\nTotal,1230,18',
        "Phone\tDevices\nPixel 6\t1.2K\nSM-A546B\t30\n",
        "Pixel 6,1200\nSM-A546B,30\n",
        'Device type,Device name,install_count\nphone,Pixel 6,"1,200+"\nphone,SM-A546B,30\n',
        '[{"device": "Pixel 6", "installs": 1200}, {"device": "SM-A546B", "installs": 30}]',
    ],
)
def test_every_layout_gives_the_same_rows(read, text):
    assert read(text) == [("Pixel 6", 1200), ("SM-A546B", 30)]


def test_shares_and_missing_counts(read):
    text = "device,share\nA,12.125%\nB,n/a\nC,<1%\n"
    assert read(text, encoding="utf-16") == [("A", 12.125), ("B", None), ("C", 1)]


@pytest.mark.parametrize(
    ("name", "installs", "warnings"),
    [
        ("shares.csv", [12.125, 8.375, 60], 0),
        ("installs-header.csv", [5200, 260], 0),
        ("total-row-devices.csv", [5200, 260], 1),
    ],
)
def test_lists_that_are_easy_to_misread(name, installs, warnings):
    table, notes = read_device_list(Path(__file__).with_name("cases") / name)
    assert table["installs"].to_list() == installs
    assert [each.level for each in notes] == ["warning"] * warnings


@pytest.mark.parametrize(
    ("text", "installs"),
    [
        ("device;Users (%)\nPixel 6;12,125\nPixel 7;60\n", [12.125, 60]),
        ("device,Installs (millions)\nPixel 6,1.125\nPixel 7,2\n", [1.125, 2]),
        ("Model (marketing);Installs last 30 days\nPixel 6;5.200\nPixel 7;260\n", [5200, 260]),
        ("device,Uninstalls,28-day active users\nPixel 6,1,70\nPixel 7,2,80\n", [70, 80]),
        ("device;installs\nPixel 6;5.200\nPixel 7;260\n総計;5.460\n", [5200, 260]),
        ("Pixel 6,50\nPixel 7,20\nMoyenne,35\n", [50, 20]),
        ("device,share\nPixel 6,20\nPixel 7,30\nQuest Pro,50\n", [20, 30, 50]),
    ],
    ids=range(7),
)
def test_counts_shares_and_totals(read, text, installs):
    assert [count for _, count in read(text)] == installs


def test_a_count_under_an_unknown_header_is_pointed_out(saved):
    (said,) = read_device_list(saved("device,Spieler\nPixel 6,20\nPixel 7,35\n"))[1]
    assert said.level == "warning" and "Spieler" in said.text


@pytest.mark.parametrize("top", ["", "Device\n", "Our phones\nmodel\n", "# from the shop\n"])
def test_one_name_a_line(read, top):
    angle = "ANGLE (Qualcomm, Adreno (TM) 640, OpenGL ES 3.2)"
    text = f'{top}{angle}\n\n"{angle}"\n #1 phone \n'
    assert read(text, "name") == [(angle,), (angle,), ("#1 phone",)]


def test_plays_device_column_is_only_a_codename(read):
    text = (
        "Brand,Device,Manufacturer,Model Name,System on Chip,GPU,Screen Sizes,Install base\n"
        "POCO,abc,Xiaomi,POCO F4,Qualcomm SM8250,Qualcomm Adreno 650 (587 MHz),1080x2400,7\n"
    )
    assert read(text, "name", "brand", "maker", "chip", "screen", "installs") == [
        ("POCO F4", "POCO", "Xiaomi", "Qualcomm SM8250", "1080x2400", 7)
    ]


def test_a_workbook_and_a_table_in_memory(tmp_path):
    import xlsxwriter

    table = pl.DataFrame({"Model": ["Pixel 6"], "Installs": [5]})
    with xlsxwriter.Workbook(tmp_path / "list.xlsx") as book:
        book.add_worksheet("About").write(0, 0, "Exported on Monday")
        table.write_excel(book, "Phones", position="B3")
    for given in (tmp_path / "list.xlsx", table):
        assert read_device_list(given)[0].select("name", "installs").rows() == [("Pixel 6", 5)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "lists no device"),
        ("thing,amount\nPixel 6,3\n", "no column names the devices"),
        ("Our phones\nthing;amount\nPixel 6;3\n", "no column names the devices"),
        ("device,installs\nPixel 6,many\n", "line 2: installs"),
        ("device,installs\nPixel 6,-3\n", "line 2: installs is below 0"),
        ("\0\1\2", "binary"),
        ("device,users\nPixel 6,12.125\nPixel 7,60\n", "line 2: users is ambiguous"),
        pytest.param("a\n" * 1_000_001, "1,000,000", id="rows"),
    ],
)
def test_a_bad_list_names_the_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)
