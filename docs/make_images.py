"""Redraws the README's two images from real measurements: `python docs/make_images.py`.

terminal.svg is of an ovrgpuprofiler log of Beat Saber, streamed to a Quest 2. That log is not part
of the project: it is in `traces/` of atlarge-research/librnr (commit 06f2fc3, MIT).

chart.svg is of the GFXBench scores that Notebookcheck listed in 2024, each predicted from the rest.
The model's constants were tuned on them, so the errors are in-sample.
"""

import argparse
import io
from pathlib import Path

from msgspec.structs import replace
from rich.console import Console

from framecast.api.analyze import run as run_analysis
from framecast.api.validate import validate
from framecast.reports import drawing
from framecast.reports.analyze import build
from framecast.reports.validate import agreement
from framecast.reports.writers.table import show

ROOT = Path(__file__).resolve().parent.parent
CAPTURE = ROOT.parent / "shared/corpus/quest/quest2-beatsaber.counters.log"
# The counters have no frame rate. The headset's own log shows the same run at this cap.
FPS = 72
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


def terminal_report(capture: Path) -> str:
    analysis = run_analysis(capture, device="Quest 2", fps=FPS, fps_cap=FPS)
    analysis.runs[0].file = capture.name
    out = Console(file=io.StringIO(), record=True, width=80, legacy_windows=False, highlight=False)
    out.print(f"$ framecast analyze {capture.name} \\", style="green")
    out.print(f'    --device "Quest 2" --fps {FPS} --fps-cap {FPS}', style="green")
    show(build(analysis), out)
    title = "Beat Saber on a Quest 2, captured by atlarge-research/librnr"
    return out.export_svg(title=title, code_format=TERMINAL, unique_id="report")


def chart() -> str:
    plot = agreement(validate(ROOT / "samples/gfxbench-trex.csv", split="leave-one-out"))
    heading = "GFXBench T-Rex: each Adreno GPU predicted from the others"
    credit = "Measured: Notebookcheck, 2024. The errors are in-sample."
    titles = {"y_axis": f"{heading}\n{plot.y_axis}", "x_axis": f"{plot.x_axis}\n{credit}"}
    return drawing.svg(replace(plot, **titles))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--capture", type=Path, default=CAPTURE, help="the Quest 2 counters log")
    parser.add_argument("--folder", type=Path, default=ROOT / "docs/images")
    args = parser.parse_args()
    if not args.capture.is_file():
        parser.error(f"{args.capture} is missing. Give --capture; this file names its source")
    images = {"terminal.svg": terminal_report(args.capture), "chart.svg": chart()}
    for name, image in images.items():
        (args.folder / name).write_text(image, encoding="utf-8", newline="\n")
