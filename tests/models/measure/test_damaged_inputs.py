"""Degenerate files, through the whole of `analyze`: finite figures or a clear error."""

import json
import random
import re

import pytest

from support import ROOT, SAMPLES, run

EXPORTS = sorted(
    path for path in (ROOT / "tests/parsers/exports").iterdir() if path.suffix != ".md"
)
NUMBER = re.compile(r"(?<![\w\[.])\d+(?:\.\d+)?(?![\w\]])")
VALUES = ("0", "-1", "1", "1e308", "1e17", "1e-8", "1e-320", "nan", "", "9" * 20)
CONDITIONS = ((), ("--device", "Adreno 650"), ("--gpu-mhz", 500, "--fps", 30, "--fps-cap", 30))
VIEWS = {"snapshot.csv": [("--by", "draw"), ("--by", "pass")], "trace.csv": [("--by", "surface")]}
ROUNDS = 4

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def damaged(text, chance):
    """One or two of: few rows, rows backwards, stray values, or one value down a column."""
    header, *lines = text.splitlines(keepends=True)
    for _ in range(chance.randint(1, 2)):
        kind, value, column = chance.randrange(5), chance.choice(VALUES), chance.randint(1, 6)
        share = chance.choice([0.1, 0.5, 1])
        if kind == 0:
            lines = lines[: chance.randint(1, 4)]
        elif kind == 1:
            lines.reverse()
        else:
            for index, line in enumerate(lines):
                found = list(NUMBER.finditer(line))[::-1]
                for number in found if kind == 2 else found[column - 1 : column]:
                    if chance.random() < share:
                        lines[index] = (
                            lines[index][: number.start()] + value + lines[index][number.end() :]
                        )
    return header + "".join(lines)


@pytest.mark.parametrize(
    "source", [*EXPORTS, SAMPLES / "synthetic-capture.csv"], ids=lambda path: path.name
)
def test_damage(source, tmp_path):
    chance, path = random.Random(source.name), tmp_path / "damaged"
    clean, page_drawn = source.read_text(encoding="utf-8"), False
    for _ in range(ROUNDS):
        path.write_text(damaged(clean, chance), encoding="utf-8")
        view = chance.choice([(), *VIEWS.get(source.name, [("--phases",)])])
        command = ("analyze", path, *chance.choice(CONDITIONS), *view)
        result = run(*command, "--format", "json")
        if result.code:
            assert result.code == 2 and str(path) in result.err.replace("\n", "")
            continue
        assert all(row["value"] is not None for row in json.loads(result.out))
        report = run(*command, encoding="ascii")
        assert report.code == 0 and report.out
        if not page_drawn:  # one for each format, as charts are slow
            page_drawn = True
            assert run(*command, "-o", tmp_path / "page.html").code == 0
