"""Redraws the README's images from real measurements: `python docs/make_images.py`.

Both are of a Quest 2: page.png of VRChat's VrApi log, and terminal.svg of an ovrgpuprofiler log of
Beat Saber, streamed. The logs are not part of the project: they are in `traces/` of
atlarge-research/librnr (commit 06f2fc3, MIT). It needs the `dev` extra, and Chromium on PATH.
"""

import argparse
import contextlib
import io
import shutil
from pathlib import Path

from msgspec.structs import replace
from playwright.sync_api import sync_playwright
from rich.console import Console

import framecast
from framecast.reports.writers import html
from framecast.reports.writers.table import show

ROOT = Path(__file__).resolve().parent.parent
VRCHAT, BEAT_SABER = "quest2-vrchat.vrapi.log", "quest2-beatsaber.counters.log"
CREDIT = "on a Quest 2, captured by atlarge-research/librnr (MIT)"
# The counters have no frame rate. The headset's own log shows the same run at this cap.
FPS = 72
WIDTH_PX = 1280
# rich's own template loads a web font.
TERMINAL = """\
<svg viewBox="0 0 {width} {height}" xmlns="http://www.w3.org/2000/svg">
<style>
.{unique_id}-matrix {{
  font: {char_height}px "Cascadia Mono", Menlo, "DejaVu Sans Mono", Consolas, monospace
}}
.{unique_id}-title {{ font: 16px Arial, sans-serif }}
{styles}
</style>
<defs>
<clipPath id="{unique_id}-clip-terminal">
<rect x="0" y="0" width="{terminal_width}" height="{terminal_height}"/>
</clipPath>
{lines}
</defs>
{chrome}
<g transform="translate({terminal_x}, {terminal_y})" clip-path="url(#{unique_id}-clip-terminal)">
{backgrounds}
<g class="{unique_id}-matrix">{matrix}</g>
</g>
</svg>
"""


def terminal_report() -> str:
    report = framecast.report("analyze", BEAT_SABER, device="Quest 2", fps=FPS, fps_cap=FPS)
    out = Console(file=io.StringIO(), record=True, width=80, legacy_windows=False, highlight=False)
    out.print(f"$ framecast analyze {BEAT_SABER} \\", style="green")
    out.print(f'    --device "Quest 2" --fps {FPS} --fps-cap {FPS}', style="green")
    show(report.build(), out)
    return out.export_svg(title=f"Beat Saber {CREDIT}", code_format=TERMINAL, unique_id="report")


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
    if not all((args.logs / name).is_file() for name in (VRCHAT, BEAT_SABER)):
        parser.error(f"{args.logs} lacks {VRCHAT} or {BEAT_SABER}. Give --logs")
    with contextlib.chdir(args.logs):  # so that no image shows a path
        images = {"terminal.svg": terminal_report().encode(), "page.png": page_picture()}
    for name, image in images.items():
        (args.folder / name).write_bytes(image)
