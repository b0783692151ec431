from synthetic import realtime


def test_a_file_that_is_only_not_predicted_is_counted_apart(lab):
    lab.add("good.csv")
    realtime(lab.folder, {"Clocks / Second": 4e8}, name="vulkan.csv")
    (lab.folder / "empty.csv").touch()
    report = lab.fleet("--device", "Quest 2", "--to", "Quest 3", code=3).prose
    assert "1 file failed" in report and "1 file was read but not predicted" in report


def test_the_figures_of_one_file_are_not_given_as_those_of_all(lab):
    for device in ("Galaxy S23", "Quest 2"):
        lab.add(f"{device}/race/1.csv")
    report = lab.fleet("--pattern", lab.pattern).prose
    assert "1.csv (and 1 more, whose figures vary): The capture has no clock" in report


def test_with_no_runs_the_failures_are_the_whole_report(lab):
    (lab.folder / "empty.csv").touch()
    assert "Phones" not in lab.fleet(code=3).prose
