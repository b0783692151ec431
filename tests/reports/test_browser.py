"""Pages in headless Chromium, with the network off. The data is synthetic."""

import os
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import framecast
from framecast.reports.report import Details, Report
from framecast.reports.writers.html import page as html_page
from support import SAMPLES

FLAGS = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
IS_DRAWN = "() => [...document.querySelectorAll('main > section > figure')].every(f => f.querySelector('.xtick'))"  # noqa: E501
# Each name, and how it is shown.
NAMES = {name: name for name in ("</script><b>x", "<a href='x'>y</a>", "&amp;%{x}$x$", "原神 é")}
NAMES["\x1b[31mx"] = "\\x1b[31mx"


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api", reason="needs Playwright, of the dev extra")
    if not (path := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=path, args=FLAGS, chromium_sandbox=not is_root
        )


@pytest.fixture
def visit(browser):
    """Opens a page. In the end it has fetched nothing, and the console has no word."""
    faults, contexts = [], []

    def open_page(path, **how):
        contexts.append(browser.new_context(offline=True, **how))
        tab = contexts[-1].new_page()
        tab.on("request", lambda each: each.url.startswith(("file", "blob")) or faults.append(each))
        tab.on("console", lambda message: faults.append(message.text))
        tab.on("pageerror", lambda error: faults.append(error.stack))
        tab.goto(path.as_uri())
        if how.get("java_script_enabled", True):
            tab.wait_for_function(IS_DRAWN)
        return tab

    yield open_page
    for each in contexts:
        each.close()
    assert faults == []


@pytest.fixture
def stutter(tmp_path):
    """Ten minutes at 100 FPS, with a frame of 25 ms at 400 s and 50 FPS from 100 to 120 s."""
    frame_ms = np.array([10] * 10_000 + [20] * 1000 + [10] * 28_000 + [25] + [10] * 20_000)
    (folder := tmp_path / "captures").mkdir()
    pl.DataFrame({"frame_ms": frame_ms}).write_csv(folder / "stutter.csv")
    return folder / "stutter.csv"


def in_view(chart, start_s, end_s):
    """Waits until the chart shows about these seconds."""
    near = """([chart, start, end]) => {
      const [from, to] = chart.layout.xaxis.range, slack = 0.15 * (end - start);
      return Math.abs(from - start) < slack && Math.abs(to - end) < slack }"""
    chart.page.wait_for_function(near, arg=[chart.element_handle(), start_s, end_s], timeout=9000)


def line(chart, name):
    find = "(chart, name) => chart.data.filter(t => t.name == name).map(t => [t.x, t.y])[0]"
    return np.array(chart.evaluate(find, name), float)


def place(chart, share):
    """A point of the chart's last panel, at a share of its width."""
    area = chart.locator(".nsewdrag").last
    area.scroll_into_view_if_needed()
    box = area.bounding_box()
    return box["x"] + share * box["width"], box["y"] + box["height"] / 2


def test_a_stutter_is_found_by_zooming_and_pointing(stutter, page, visit):
    tab = visit(page("analyze", stutter, "--target-fps", 100).path)
    chart = tab.get_by_role("img", name="Over time")
    time_s, frame_ms = line(chart, "frame ms")
    assert time_s.size < 3000 and time_s[np.nanargmax(frame_ms)] == pytest.approx(400.025, abs=0.02)
    assert np.nanmax(frame_ms) == 25

    tab.mouse.move(*place(chart, 110 / 600))
    chart.locator(".hoverlayer").get_by_text("FPS: 50").wait_for()
    assert "frame ms: 20" in chart.locator(".hoverlayer").text_content()
    tab.mouse.move(*place(chart, 0.5))
    tab.mouse.down()
    tab.mouse.move(*place(chart, 0.75), steps=3)
    tab.mouse.up()
    in_view(chart, 300, 450)

    tab.get_by_role("row").filter(has_text="100-120").get_by_role("cell").last.click()
    in_view(chart, 100, 120)
    tab.get_by_role("link", name="Zoom to 400.0").press("Enter")
    in_view(chart, 399.75, 400.275)
    time_s, frame_ms = line(chart, "frame ms")
    assert {*np.diff(time_s[1:]).round(3)} == {0.01, 0.025}  # single frames
    tab.keyboard.press("-")
    in_view(chart, 399.4, 400.65)
    chart.locator(".hoverlayer").get_by_text("frame ms").wait_for()
    tab.keyboard.press("0")
    in_view(chart, 0, 600)

    with tab.expect_download() as saved:
        tab.get_by_role("button", name="Save image").first.click()
    assert Path(saved.value.path()).read_bytes().startswith(b"\x89PNG")


def test_a_fleet_sorts_filters_and_opens_a_bad_run(stutter, page, visit):
    for fps in range(5, 21):
        pl.DataFrame({"frame_ms": [1000 / fps] * 50}).write_csv(stutter.with_name(f"at{fps}.csv"))
    tab = visit(page("fleet", stutter.parent, "--target-fps", 100).path)
    table = tab.locator("section").filter(has_text="The runs that missed most")
    files = table.locator("td:first-child")
    table.get_by_role("button", name="Mean FPS").press("Enter")
    assert files.all_inner_texts() == [*(f"at{fps}.csv" for fps in range(5, 21)), "stutter.csv"]
    table.get_by_role("button", name="Mean FPS").click()
    assert files.all_inner_texts()[:2] == ["stutter.csv", "at20.csv"]
    table.get_by_role("searchbox").fill("MISSES at2")
    assert files.all_inner_texts() == ["at20.csv"]

    tab.locator("td div").get_by_role("link", name="stutter.csv").click()
    chart = tab.locator("dialog[open]").get_by_role("img", name="Over time")
    chart.locator(".xtick").first.wait_for()
    assert np.nanmax(line(chart, "frame ms")[1]) == 25
    assert np.nanmin(line(chart, "FPS")[1]) == pytest.approx(50)
    tab.keyboard.press("Escape")
    assert not tab.locator("dialog[open]").count()


def test_every_kind_of_chart_fits_a_dark_phone_and_keeps_names_as_text(tmp_path, scenes, visit):
    names = [*NAMES] * 2
    roles = ["known"] * len(NAMES) + ["check"] * len(NAMES)
    sheet = pl.DataFrame({"workload": names, "role": roles, "device": "Mi 10"})
    sheet = sheet.with_columns(fps=10 + 20 * pl.row_index(), build="workload")
    capture = scenes(names[:2])
    reports = [
        framecast.report("validate", sheet),
        framecast.report("analyze", sheet),
        framecast.report("analyze", capture),
        framecast.report("diff", capture, capture, names=names[:2]),
        framecast.report(
            "trend", sheet.with_columns(workload=pl.lit("a")), by="build", order="rows"
        ),
        framecast.report("predict", sheet.head(1), to="Adreno 7*", target_fps=30),
        framecast.report("timeline", SAMPLES / "pocl-steps.log"),
    ]
    first, *others = (each.build() for each in reports)
    whole = Report("all", [*first.parts, *(Details(each.parts) for each in others)])
    (path := tmp_path / "all.html").write_bytes(html_page(whole))
    tab = visit(path, viewport={"width": 360, "height": 800}, color_scheme="dark")

    assert tab.evaluate("document.documentElement.scrollWidth") == 360
    assert tab.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(15, 19, 25)"
    assert not tab.locator("main b, svg a, svg tspan[style*=bold]").count()
    labels, cells = (tab.locator(each).all_text_contents() for each in ("svg text", "td"))
    assert all(shown in labels and shown in cells for shown in NAMES.values())
    chart = tab.get_by_role("img", name="How the predictions agree")
    hover = "(chart, at) => Plotly.Fx.hover(chart, [{curveNumber: 0, pointNumber: at}])"
    pointed = ""
    for at in range(len(NAMES)):
        chart.evaluate(hover, at)
        tab.wait_for_timeout(60)
        pointed += chart.locator(".hoverlayer").text_content()
    assert all(shown in pointed for shown in NAMES.values())


def test_with_scripts_and_styles_off_the_verdict_and_tables_read(stutter, page, visit):
    found = page("analyze", stutter, "--target-fps", 100)
    start, end = found.html.index("<style>"), found.html.index("</style>")
    found.path.write_text(found.html[:start] + found.html[end + len("</style>") :])
    text = visit(found.path, java_script_enabled=False).inner_text("body")
    assert "100 FPS" in text.splitlines()[0] and "100-120" in text and len(text) < 5000


def test_a_notebook_shows_the_page_and_its_links_stay_in_it(stutter, tmp_path, visit):
    shown = framecast.report("analyze", stutter, target_fps=100)._repr_html_()
    (path := tmp_path / "notebook.html").write_text(f"<!doctype html>{shown}")
    frame = visit(path).frames[1]
    frame.get_by_role("link", name="Zoom to 100-120").click()
    frame.wait_for_function("document.querySelector('[role=img]').layout?.xaxis.range[0] > 90")
    assert "Over time" in frame.inner_text("body")
