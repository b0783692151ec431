"""Redraws the README's picture from a real run: `python docs/make_images.py`.

It is the page of VRChat's VrApi log on a Quest 2. The log is not part of the project: it is in
`traces/` of atlarge-research/librnr (commit 06f2fc3, MIT). It needs the `dev` extra, and Chromium.
"""

import argparse
import contextlib
import shutil
from pathlib import Path

from msgspec.structs import replace
from playwright.sync_api import sync_playwright

import framecast
from framecast.reports.writers import html

ROOT = Path(__file__).resolve().parent.parent
VRCHAT = "quest2-vrchat.vrapi.log"
CREDIT = "on a Quest 2, captured by atlarge-research/librnr (MIT)"
WIDTH_PX = 1280


def page_picture() -> bytes:
    """The page down to the end of its timeline, with the pointer on the worst stretch."""
    report = framecast.report("analyze", VRCHAT, device="Quest 2").build()
    headline, *parts = report.parts
    credited = replace(report, parts=[replace(headline, about=[f"VRChat {CREDIT}"]), *parts])
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        tab = browser.new_page(viewport={"width": WIDTH_PX, "height": 1400}, offline=True)
        tab.set_content(html.page(credited).decode())
        tab.locator(".nsewdrag").nth(3).hover()
        tab.locator(".hoverlayer .legend").wait_for()
        box = tab.locator("section.wide").bounding_box()
        height = box["y"] + box["height"] + 12
        return tab.screenshot(clip={"x": 0, "y": 0, "width": WIDTH_PX, "height": height})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--logs", type=Path, default=ROOT.parent / "shared/corpus/quest")
    parser.add_argument("--folder", type=Path, default=ROOT / "docs/images")
    args = parser.parse_args()
    if not (args.logs / VRCHAT).is_file():
        parser.error(f"{args.logs} lacks {VRCHAT}. Give --logs")
    with contextlib.chdir(args.logs):  # so that the picture shows no path
        picture = page_picture()
    (args.folder / "page.png").write_bytes(picture)
