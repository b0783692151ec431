"""Users' device files."""

from pathlib import Path

import pytest

from framecast.api.devices import load_catalogue
from framecast.models.errors import InputError

VERSION_1 = Path(__file__).with_name("version1.toml")
HEAD = "version = 1\n"
PHONE = HEAD + '[[device]]\nname = "Mine"\n'


@pytest.fixture
def load(tmp_path):
    def load(*contents):
        paths = [tmp_path / f"lab{i}.toml" for i in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_catalogue(paths)

    return load


def device(name, **values):
    lines = "".join(f"{key} = {value!r}\n" for key, value in values.items())
    return f'[[device]]\nname = "{name}"\n{lines}'


def test_a_stored_version_1_file_keeps_its_meaning():
    catalogue = load_catalogue([VERSION_1])
    phone = catalogue.resolve("TESTGERÄT")
    assert (phone.name, phone.gpu, phone.mem_gbs) == ("Lab phone", "Adreno 650", 34.1)
    assert (phone.gflops, phone.dvfs_mhz) == (768, (305, 400, 441.6, 490))
    assert (phone.scores, phone.score_mhz) == ({"gl_manhattan_off": 122.225}, 587)
    board = catalogue.resolve("Bench board")
    assert (board.gflops, board.fp32_lanes, board.dvfs_mhz) == (400, 256, (400, 800))
    assert (board.scores, board.score_mhz) == ({"gl_manhattan_off": 60.5}, 700)
    assert (board.note, board.sources) == ("Fan fitted", ("Data sheet, page 4",))
    assert catalogue.calibrations == ({"anything": [1, 2]},)
    assert [found.name for found in catalogue.select(["all"])][-3:] == [
        "Quest 2",
        "Lab phone",
        "Bench board",
    ]


def test_changing_a_phone_leaves_its_chip_and_the_builtin_catalogue_alone():
    catalogue = load_catalogue([VERSION_1])
    assert catalogue.resolve("Meta Quest 2").max_mhz == 525
    assert catalogue.resolve("Quest Pro").max_mhz == 587
    assert load_catalogue(None).resolve("Quest 2").max_mhz == 587


def test_changing_a_chip_reaches_its_phones_and_what_is_like_them(load):
    catalogue = load(HEAD + device("Mine", like="Mi 10") + device("sm8250", mem_gbs=30))
    for name in ("Mine", "Mi 10", "Snapdragon 865", "Adreno 650"):
        assert catalogue.resolve(name).mem_gbs == 30
    assert catalogue.resolve("Snapdragon 870").mem_gbs == 44


def test_a_phone_is_changed_after_its_chip_in_any_order(load):
    catalogue = load(HEAD + device("Mi 10", max_mhz=500) + device("Snapdragon 865", mem_gbs=30))
    assert (catalogue.resolve("Mi 10").max_mhz, catalogue.resolve("Mi 10").mem_gbs) == (500, 30)


def test_like_may_look_ahead_or_name_the_builtin_device_itself(load):
    text = device("A", like="B") + device("B", like="Quest 3")
    catalogue = load(HEAD + text + device("Quest 3", like="Quest 3", max_mhz=640))
    assert catalogue.resolve("A").max_mhz == 640


def test_a_later_file_wins_and_every_calibration_is_kept(load):
    first = PHONE + 'max_mhz = 500\nmem_gbs = 10\naliases = ["m"]\n[calibration]\nn = 1\n'
    catalogue = load(first, HEAD + device("M", mem_gbs=20) + "[calibration]\nn = 2\n")
    mine = catalogue.resolve("Mine")
    assert (mine.max_mhz, mine.mem_gbs) == (500, 20)
    assert catalogue.calibrations == ({"n": 1}, {"n": 2})


def test_what_follows_from_a_value_is_worked_out_again(load):
    catalogue = load(
        HEAD
        + device("Rated", like="Adreno 730", max_mhz=1000, gflops=1000)
        + device("Stepped", fp32_lanes=100, dvfs_mhz=[250, 500])
        + device("Other GPU", like="Adreno 730", gpu="Mali-G78")
        + device("Known GPU", gpu="adreno (TM) 740")
        + device("Scored", like="Quest 3")
        + 'scores = { "1080p Manhattan Offscreen" = 200 }\n'
    )
    assert catalogue.resolve("Rated").fp32_lanes == 500
    assert catalogue.resolve("Stepped").gflops == 100
    other, known = catalogue.resolve("Other GPU"), catalogue.resolve("Known GPU")
    assert (other.scores, other.generation) == ({}, "Mali Valhall")
    assert (known.gpu, known.score_mhz, known.generation) == ("Adreno 740", 680, "Adreno 7xx")
    scored = catalogue.resolve("Scored")
    assert (scored.scores, scored.score_mhz) == ({"gl_manhattan_off": 200}, 599)


@pytest.mark.parametrize("alias", ["Quest 2", "Snapdragon 865", "Pixel 6"])
def test_an_alias_wins_over_any_built_in_name(load, alias):
    catalogue = load(PHONE + f'aliases = ["{alias}"]')
    assert catalogue.resolve(alias).name == "Mine"
    assert catalogue.resolve("Mi 10").soc == "Snapdragon 865"


def test_a_file_saved_by_notepad(load):
    text = (PHONE + "max_mhz = 500\n").replace("\n", "\r\n")
    assert load(text.encode("utf-8-sig")).resolve("mine").max_mhz == 500


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no version"),
        ("version = 2\nnew_key = 1", "version 2 device file.*Upgrade"),
        ('version = "1"', "version must be the whole number 1"),
        ("version = true", "version must be the whole number 1, not true"),
        (HEAD + "name = Mine", r"not valid TOML.*line 2"),
        (HEAD + '[[devices]]\nname = "x"', 'unknown key "devices". Did you mean device'),
        (HEAD + '[device]\nname = "x"', "double brackets"),
        (HEAD + "[[calibration]]", "calibration must be a table"),
        (HEAD + "[[device]]\nmax_mhz = 1", "device 1 has no name"),
        (HEAD + "[[device]]\nname = 650", "device 1: name must be text"),
        (HEAD + device("All"), 'name cannot be "All"'),
        (PHONE + "max_mzh = 1", 'device "Mine": unknown key "max_mzh". Did you mean max_mhz'),
        (PHONE + "colour = 1", "The keys are name, like"),
        (PHONE + 'max_mhz = "587 MHz"', "max_mhz must be a number"),
        (PHONE + "max_mhz = true", "max_mhz must be a number"),
        (PHONE + "max_mhz = 587000000", "check its unit"),
        *[(PHONE + f"mem_gbs = {bad}", "finite number above 0") for bad in (0, -1, "nan", "inf")],
        (PHONE + "dvfs_mhz = [300, 0]", "dvfs_mhz item 2 must be a finite"),
        (PHONE + 'aliases = "x"', "aliases must be a list"),
        (PHONE + "scores = 5", "scores must be a table"),
        (PHONE + "scores = { speed = 5 }", '"speed" is no GFXBench test'),
        (PHONE + "scores = { gl_manhattan_off = -5 }", "finite number above 0"),
        (PHONE + device("MINE"), 'two devices are called "MINE"'),
        (PHONE + 'like = "Qest 2"', 'device "Mine": unknown device.*Did you mean Quest 2'),
        (PHONE + 'like = "mine"', "circle: Mine -> Mine"),
        (HEAD + device("A", like="B") + device("B", like="A"), "circle: A -> B -> A"),
    ],
)
def test_a_bad_file_names_the_cause(load, content, message):
    with pytest.raises(InputError, match=rf"lab0\.toml.*{message}"):
        load(content)


@pytest.mark.parametrize("name", ["absent.toml", "."])
def test_a_file_that_cannot_be_read(tmp_path, name):
    with pytest.raises(InputError, match=r"no such file|cannot be read"):
        load_catalogue([tmp_path / name])


@pytest.mark.parametrize(
    ("line", "looks_like"),
    [
        ("max_mhz = 0.587", "GHz"),
        ("dvfs_mhz = [305000, 587000]", "kHz"),
        ("mem_gbs = 44000", "MB/s"),
        ("gflops = 1.2", "TFLOPS"),
        ("scores = { gl_manhattan_off = 7560 }", "a count of frames"),
    ],
)
def test_a_value_in_another_unit_is_warned_of(load, line, looks_like):
    (found,) = load(f'{PHONE}like = "Snapdragon 865"\n{line}\n').notes
    assert found.level == "warning"
    assert f"looks like {looks_like}" in found.text


def test_real_values_get_no_warning(load):
    lines = "max_mhz = 1300\nmem_gbs = 84.8\nscores = { gl_manhattan_off = 420 }\n"
    assert not load(PHONE + lines).notes
    assert not load_catalogue(VERSION_1).notes
