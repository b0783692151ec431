"""What the README and the manual promise about the project as a whole."""

import re
import runpy
import shlex
import subprocess
import sys

import pytest

from framecast.api.commands import COMMANDS
from support import COMMAND, ROOT, SAMPLES, rows, run

PAGES = [ROOT / "README.md", SAMPLES / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PAGES.append(ROOT / "CHANGELOG.md")


@pytest.mark.parametrize(("asked", "shown"), [((), COMMANDS), (("predict",), ["--to-mhz"])])
def test_help_loads_no_polars(asked, shown):
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], *asked, "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert all(name in done.stdout for name in shown)
    assert "typer" in done.stderr and not re.search("polars|numpy|pyarrow", done.stderr)


def test_a_closed_pipe_ends_quietly():
    command = [*COMMAND, "convert", SAMPLES / "synthetic-capture.csv", "--format", "jsonl"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 0


def test_the_reference_is_current_and_explains_every_column():
    generator = runpy.run_path(str(ROOT / "docs/make_reference.py"))
    written = (ROOT / "docs/reference.md").read_text("utf-8")
    assert written == generator["page"](), "run: python docs/make_reference.py"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8"))
    for name, anchor in links:
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall("^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_readmes_commands_run(monkeypatch):
    monkeypatch.chdir(ROOT)
    lines = re.findall("framecast ([a-z]+ samples/.*)", PAGES[0].read_text("utf-8"))
    assert [run(*shlex.split(line)).code for line in lines] == [0, 0, 0, 0]


def test_the_python_example_gives_the_commands_rows(monkeypatch):
    monkeypatch.chdir(ROOT)
    example = re.search(
        "```python(.*?)```", (ROOT / "docs/python.md").read_text("utf-8"), re.DOTALL
    )
    found = {}
    exec(example.group(1), found)
    options = ("--device", "Snapdragon 865", "--start", 13, "--end", 40)
    assert found["rates"].to_dicts() == rows("analyze", found["capture"], *options)


def test_the_template_sheet_gives_the_applications_by_devices_table(tmp_path):
    sheet = tmp_path / "sheet.csv"
    sheet.write_bytes((SAMPLES / "template-sheet.csv").read_bytes())
    for name in re.findall(r"app-\w/[\w-]+\.csv", sheet.read_text()):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes((SAMPLES / "synthetic-capture.csv").read_bytes())
    found = rows("validate", sheet, "--summary", "workload,device")
    assert len({(row["workload"], row["device"]) for row in found}) == 3 * 3
