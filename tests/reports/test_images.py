"""The command that redraws the README's picture."""

import shutil
import subprocess
import sys

import pytest

from support import ROOT


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_the_picture_has_its_charts(shared, tmp_path):
    subprocess.run([sys.executable, ROOT / "docs/make_images.py", "--folder", tmp_path], check=True)
    for folder in (tmp_path, ROOT / "docs/images"):
        # A page with no charts would take under half of this.
        assert len((folder / "page.png").read_bytes()) > 100_000
