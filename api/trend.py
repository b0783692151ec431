"""`trend`: builds over time, each judged against the earlier ones."""

from dataclasses import dataclass
from typing import Unpack

import polars as pl

from framecast.api import gates
from framecast.api.load import Loaded, setting_of
from framecast.api.options import Capture
from framecast.api.results import public
from framecast.models.compare.builds import LABEL, ORDERS, in_order
from framecast.models.compare.figures import figures_of
from framecast.models.compare.matching import SCENE, common_names, differences
from framecast.models.compare.trend import Series, follow_series, series_in, trend_table
from framecast.models.errors import InputError
from framecast.models.notes import Note, warning, warnings_in
from framecast.models.tables import IS_WHOLE, Row, Tables
from framecast.models.text import counted
from framecast.parsers.io.columns import one_spelling
from framecast.parsers.io.inputs import Input


@dataclass(frozen=True, kw_only=True)
class Trend(gates.Compared[Series]):
    """`builds` are the values of `label`, in order."""

    source: str
    label: str
    builds: list[str]


def run(
    source: Input,
    *,
    by: str,
    max_regression: float | None = None,
    since: str | int | None = None,
    order: str = LABEL,
    target_fps: float | None = None,
    **options: Unpack[Capture],
) -> Trend:
    """Each quantity of each workload and device, build by build, against the earlier builds.

    `source` is a fleet output or a run sheet, and its label `by` names the builds. `step` is the
    first build of a change. With `max_regression`, `gate` says pass, fail, undecided or missing
    for the newest. Builds before `since` are left out. `order` is label, rows or time.
    """
    if order not in ORDERS:
        raise InputError(f"--order takes {', '.join(ORDERS)}")
    loaded = gates.load_for_gate(source, *setting_of(options, target_fps))
    label, notes = _label(by, loaded), warnings_in(loaded.own_notes)
    runs = gates.games(loaded.tables).runs
    unnamed = runs.filter(pl.col("main"), IS_WHOLE, pl.col(label).is_null())
    if unnamed.height:
        text = f"{loaded.name}: left out, with no {label}: {counted(unnamed.height, 'run')}"
        notes.append(warning("no-build", text))
    # A build whose captures all failed is still the newest.
    dated = [*runs[label, "line", "captured_s", "modified_s"].to_dicts(), *loaded.unread]
    try:
        builds = in_order(dated, label, order, None if since is None else str(since).strip())
    except InputError as error:
        raise InputError(f"{loaded.name}: {label}: {error}") from None
    tables = gates.games(loaded.tables, runs.filter(pl.col(label) == builds[0])["app"].unique())
    if (tables := tables.where(pl.col(label).is_in(builds))).runs.is_empty():
        raise InputError(f"{loaded.name}: no capture from {label} {builds[0]} on could be read")
    tables, lost = _followed(tables, label, builds[-1])
    lost += [each for each in loaded.unread if each.get(label) in (None, builds[-1])]
    newest = f"{label} {builds[-1]}"
    groups = sorted(series_in(tables.rows, label, builds, max_regression), key=lambda s: s.name)
    tables = gates.at_earlier_targets(tables, ((each.before, each.every_run) for each in groups))
    figures = figures_of(tables)
    for series in groups:
        follow_series(series, figures, label)
        series.gaps += [] if series.after else [f"no run of {newest}"]
        notes += _changed_settings(series, label)
    notes += gates.note_gaps(groups, [*unnamed.to_dicts(), *lost])
    return Trend(
        table=trend_table(groups, label),
        notes=notes,
        groups=groups,
        max_regression=max_regression,
        newest=newest,
        source=loaded.name,
        label=label,
        builds=builds,
    )


trend = public("trend", run)


def _label(by: str, loaded: Loaded) -> str:
    runs, name = loaded.tables.runs, loaded.name
    if loaded.kind == "capture":
        raise InputError(f"{name} is one capture. Give a fleet output or a sheet of several builds")
    labels = {n.casefold(): n for n in (*loaded.tables.labels, SCENE) if runs[n].count()}
    asked = by.strip().casefold()
    if found := labels.get(asked) or labels.get(f"{asked}_label"):
        return found
    how = f"fleet's --pattern a field {{{by}}}" if loaded.kind == "fleet" else "it that column"
    has = f"Its labels are {', '.join(labels.values())}" if labels else f"Give {how}"
    raise InputError(f'--by: {name} has no label "{by}". {has}')


def _followed(tables: Tables, label: str, newest: str) -> tuple[Tables, list[Row]]:
    """Each scene in place of its whole run; and the scenes that the newest build did not reach."""
    workload = pl.col("workload").replace(common_names(tables.runs, label))
    tables = tables.with_columns(workload, one_spelling(tables.runs[SCENE]))
    if label == SCENE or not tables.runs["parent"].count():
        return tables.where(IS_WHOLE), []
    is_new, case = pl.col(label) == newest, ["workload", "device"]
    lost = gates.newly_unreached(tables.where(~is_new).rows, tables.where(is_new).rows)
    # A new scene has no history. The whole run has, so it is followed too.
    has_new_scene = is_new.all().over(*case, SCENE).any().over(case)
    return tables.where(has_new_scene | ~gates.has_scenes(tables)), lost


def _changed_settings(series: Series, label: str) -> list[Note]:
    """How the newest build differs from the first, and where that began."""
    (_, first), *later = ((build, runs) for build, runs in series.runs.items() if runs)
    began: dict[Note, str] = {}
    for build, runs in later:
        began = {each: began.get(each, build) for each in differences(first, runs)}
    return [each.about(f"{series.name}, {label} {build}") for each, build in began.items()]
