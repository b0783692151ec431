"""The command that redraws the README's images."""

import re
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from support import ROOT


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_the_images_are_real_and_need_nothing_from_outside(shared, tmp_path):
    subprocess.run([sys.executable, ROOT / "docs/make_images.py", "--folder", tmp_path], check=True)
    for folder in (tmp_path, ROOT / "docs/images"):
        terminal = (folder / "terminal.svg").read_text(encoding="utf-8")
        assert "41.3G" in terminal  # the capture's ALU rate, worked out without the product
        assert ElementTree.fromstring(terminal).tag.endswith("svg")
        assert not re.search(r"http|@font-face|url\((?!#)", re.sub(r'xmlns\S*=".*?"', "", terminal))
        # A page with no charts would take under half of this.
        assert len((folder / "page.png").read_bytes()) > 100_000
