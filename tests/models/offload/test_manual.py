"""The worked example of docs/compute.md gives what the page says."""

import re

import pytest

from support import ROOT, rows, run

PAGE = (ROOT / "docs" / "compute.md").read_text(encoding="utf-8")
SPEECH, PREDICT = (
    line.split() for line in re.findall(r"^framecast ((?:offload|predict).+)", PAGE, re.M)
)


def test_the_rewrites_time(monkeypatch):
    monkeypatch.chdir(ROOT)
    (time_ms,) = (row["predicted"] for row in rows(*PREDICT) if row["quantity"] == "time_ms")
    assert time_ms == pytest.approx(float(re.search(r"about (\d+) ms", PAGE)[1]), rel=0.1)


def test_the_reports():
    shown = re.search(r"```text\n(.*?)```", PAGE, re.S)[1]
    assert re.findall(r"\d[\d.]*", run(*SPEECH).out)[:4] == re.findall(r"\d[\d.]*", shown)


def test_the_table_of_cases():
    cases = re.findall(r"\| `(--.+)` \| ([\d.]+) \| ([\d.]+) \|$", PAGE, re.M)
    assert len(cases) == 2
    for options, *energies_j in cases:
        words = [*SPEECH[1:], *options.split()]
        changed = dict(zip(words[::2], words[1::2], strict=True))
        found = rows("offload", *(word for pair in changed.items() for word in pair))
        assert [f"{row['value']:.3g}" for row in found if row["unit"] == "J"][:2] == energies_j
