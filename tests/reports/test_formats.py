"""Every command has every format, and users' text stays text in each. The data is synthetic."""

import io
import subprocess
import sys
from html import unescape
from xml.etree import ElementTree

import polars as pl
import pytest
from markdown_it import MarkdownIt

import framecast
from framecast.reports.columns import Table
from framecast.reports.report import Case, Details, Headline, Notes, Paragraph, Report
from framecast.reports.writers import html, junit, markdown, table
from support import SAMPLES, refusal, run

CAPTURE = SAMPLES / "synthetic-capture.csv", "--device", "Snapdragon 865"
TREX = SAMPLES / "gfxbench-trex.csv"
COMMANDS = [
    ("analyze", *CAPTURE),
    ("advise", *CAPTURE),
    ("predict", *CAPTURE),
    ("validate", TREX),
    ("calibrate", "sheet.csv"),
    ("diff", SAMPLES / "pocl-steps.log", SAMPLES / "pocl-persistent.log"),
    ("check", *CAPTURE, "--fps-cap", 60, "--budget", SAMPLES / "budget.toml"),
    ("timeline", SAMPLES / "pocl-steps.log", "--what-if", "persistent"),
    ("offload", "--chip-ms=50", "--chip-w=2", "--up-kb=10", "--up-mbps=5", "--wait-ms=40"),
    ("devices", "Quest 2"),
    ("convert", TREX),
]
NAMES = {
    **{name: name for name in ("</script><b>x", "[bold]x[/]", ":smile:", "a|b\\|c", "]]>&amp;")},
    **{name: name for name in ("![x](y) *a* _b_ `c` ~~d~~", "1. x", "- x", "# x", "> x", "游戏")},
    "a\x1b[2J\nb\u202e": "a\\x1b[2J\\x0ab\\u202e",
    "\udcff.csv": "\\udcff.csv",
}


def markdown_texts(document):
    """What each paragraph and cell says, provided that nothing but bold marks it up."""
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(document)
    inlines = [token.children for token in tokens if token.type == "inline"]
    kinds = {child.type for each in inlines for child in each}
    assert kinds <= {"text", "strong_open", "strong_close"}
    return ["".join(child.content for child in each) for each in inlines]


def written(writer, report):
    writer.write(report, stream := io.StringIO())
    return stream.getvalue()


def verdicts(*args):
    """The exit code, and what JUnit says of each case."""
    result = run(*args, "--format", "junit")
    cases = ElementTree.fromstring(result.data).iter("testcase")
    return result.code, [case[0].tag.replace("system-out", "pass") for case in cases]


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command[0])
def test_every_format_gives_the_same_answer(tmp_path, monkeypatch, page, command):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sheet.csv").write_text("workload,device,fps\na,Mi 10,50\na,Adreno 740,90\n")
    terminal = run(*command)
    assert terminal.out, terminal.err
    document = run(*command, "--format", "markdown").data.decode("ascii")
    answer = page(*command, code=terminal.code).answer
    assert markdown_texts(document)[0].startswith(answer)
    assert answer in " ".join(" ".join(terminal.out.splitlines()[:24]).split())


def test_a_fleet_prints_markdown(tmp_path):
    result = run("fleet", TREX, "-o", tmp_path, "--jobs", 1, "--format", "markdown")
    assert markdown_texts(result.out)[0].startswith("Analyzed 26 runs")


@pytest.mark.parametrize(("name", "shown"), NAMES.items(), ids=ascii)
def test_text_stays_text_in_every_part(name, shown):
    parts = [
        Headline(name, [name]),
        Paragraph(name),
        Table(pl.DataFrame({"n": [0]}), {name: (lambda _: name, "n")}, title=name),
        Notes([name]),
    ]
    report = Report("check", parts, cases=[Case(name, name, "fail", name)])
    assert written(table, report).count(shown) == 7
    assert markdown_texts(written(markdown, report)) == [shown] * 7
    page = written(html, report).partition("<main>")[2].partition("</main>")[0]
    assert unescape(page).count(shown) == 7 and "<b>" not in page
    case = ElementTree.fromstring(written(junit, report)).find(".//testcase")
    assert [case.get("classname"), case.get("name"), case[0].get("message")] == [shown] * 3


def test_predictions_against_a_target_are_verdicts(tmp_path):
    (sheet := tmp_path / "sheet.csv").write_text("workload,device,time_ms\ngame,Adreno 650,20\n")
    targets = "--to", "Adreno 750", "--to", "Adreno 505", "--target-fps", 50
    assert verdicts("predict", sheet, *targets) == (0, ["pass", "failure"])
    assert verdicts("fleet", sheet, "-o", tmp_path / "out", *targets) == (0, ["pass", "failure"])


@pytest.mark.parametrize(("limit_pct", "expected"), [(0, (1, ["failure"])), (900, (0, ["pass"]))])
def test_the_error_gate_is_a_verdict(limit_pct, expected):
    assert verdicts("validate", TREX, "--max-error", limit_pct) == expected


@pytest.mark.parametrize(
    ("gate", "expected"),
    [
        ((), (0, ["skipped"])),
        (("--max-regression", 5), (3, ["error"])),
        (("--max-regression", 900), (0, ["skipped"])),
        (("--max-regression", 5, "--fail-on", "undecided"), (1, ["failure"])),
    ],
)
def test_junit_and_the_exit_code_agree_on_doubt(gate, expected):
    one_each = SAMPLES / "pocl-persistent.log", SAMPLES / "pocl-steps.log"
    assert verdicts("diff", *one_each, *gate) == expected


def test_without_verdicts_there_is_no_junit(tmp_path):
    assert "has none" in refusal("convert", TREX, "-o", tmp_path / "report.xml")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("writer", [table, markdown])
def test_only_a_page_makes_plots_and_details(writer):
    def never():
        raise AssertionError
        yield

    parts = [Headline("a"), Details(never(), instead=[Paragraph("briefly")])]
    assert "briefly" in written(writer, Report("analyze", parts))


def test_a_page_loads_none_of_the_chart_librarys_python(tmp_path):
    code = "import sys, framecast; framecast.report('analyze', sys.argv[1]).save(sys.argv[2])"
    command = [sys.executable, "-c", f"{code}; print(*sys.modules)", CAPTURE[0], "page.html"]
    assert b"plotly" not in subprocess.check_output(command, cwd=tmp_path)
    assert "plotly.js" in (tmp_path / "page.html").read_text("ascii")


def test_a_long_table_says_what_it_leaves_out():
    rows = pl.DataFrame({"name": [f"row{n}" for n in range(30_050)]})
    report = Report("fleet", [Headline("a"), Table(rows, {"name": "name"}, brief=10)])
    for writer, shown in ((table, 10), (markdown, 10), (html, 30_000)):
        text = written(writer, report)
        assert f"row{shown - 1}" in text and f"row{shown}" not in text
        assert f"{30_050 - shown:,} more rows" in text


@pytest.mark.parametrize("ending", ["html", "md", "txt", "xml", "parquet"])
def test_python_saves_what_the_command_saves(tmp_path, monkeypatch, ending):
    monkeypatch.setenv("COLUMNS", "80")
    own, commands = tmp_path / f"a.{ending}", tmp_path / f"b.{ending}"
    found = framecast.report("analyze", CAPTURE[0], device=CAPTURE[2])
    for _ in range(2):
        found.save(str(own))
    run("analyze", *CAPTURE, "-o", commands)
    assert own.read_bytes() == commands.read_bytes()


def test_a_fleets_report_prints_as_text(tmp_path):
    found = framecast.report("fleet", TREX, tmp_path)
    assert "26 runs" in str(found) and found.table["run"].n_unique() == 26


def test_python_refuses_what_the_command_refuses(tmp_path):
    (sheet := tmp_path / "sheet.csv").write_text(text := "workload,device,fps\na,Mi 10,50\n")
    found = framecast.report("analyze", sheet)
    with pytest.raises(framecast.InputError, match="input"):
        found.save(sheet)
    with pytest.raises(framecast.InputError, match="markdown"):
        found.save(tmp_path / "a", format="word")
    with pytest.raises(framecast.InputError, match="analyze"):
        framecast.report("analyse", sheet)
    with pytest.raises(TypeError, match="gpu_mz"):
        framecast.report("analyze", sheet, gpu_mz=1)
    assert [each.read_text() for each in tmp_path.iterdir()] == [text]
