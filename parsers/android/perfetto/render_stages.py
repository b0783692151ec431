"""Render stages, as the blocks of GPU time that a Snapdragon Profiler Trace also gives."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np
import polars as pl

from framecast.models.notes import Note, assumption
from framecast.models.packages import package_in
from framecast.models.runs import Floats
from framecast.models.schemas import APP
from framecast.parsers.android.perfetto.clocks import Batch
from framecast.parsers.android.perfetto.rows import Ints, Rows, groups, text
from framecast.parsers.android.perfetto.windows import Span
from framecast.parsers.android.surfaces import Layer
from framecast.parsers.samples import Stream, from_streams

_SURFACE = "surface"
# Adreno's stages and Mali's. Any other counts as a surface of its own name, unless one encloses it.
_METRICS = {
    **dict.fromkeys(("binning", "vertex", "non-fragment"), "binning_ms"),
    **dict.fromkeys(("render", "fragment", "main"), "render_ms"),
}
# The GPU works for another process then.
_PREEMPTED = "preempt"


class Stages:
    def __init__(self) -> None:
        # By scope and interned id. Older drivers list them once instead, here under scope 0.
        self._names: dict[tuple[int, int], str] = {}
        self._pids: dict[tuple[int, int], int] = {}
        # Starts and lengths, by process, stage and label.
        self._blocks = defaultdict[tuple[int | None, str, str], list[tuple[Floats, Floats]]](list)

    def add(self, batch: Batch, interned: Rows) -> None:
        scope = batch.scope[interned.packet].tolist()
        for row, each in interned.messages("gpu_specifications"):
            self._names[scope[row], each.iid] = text(each.name)
        for row, each in interned.messages("graphics_contexts"):
            self._pids[scope[row], each.iid] = each.pid
        events = batch.packets.child("gpu_render_stage_event")
        for _, listed in events.messages("specifications"):
            self._names |= {(0, n): text(each.name) for n, each in enumerate(listed.stage)}
            if listed.context_spec.pid:
                self._pids[0, listed.context_spec.context] = listed.context_spec.pid
        start_ns, length_ns = batch.time_ns[events.packet], events.get("duration", np.nan)
        label, labels = _labels(events)
        columns = (events.get("context"), events.get("stage_iid", -1), events.get("stage_id", -1))
        for (own, context, iid, index, place), rows in groups(
            batch.scope[events.packet], *columns, label
        ):
            stage = self._names.get((0, index) if iid < 0 else (own, iid), "unnamed stage")
            pid = self._pids.get((own, context), self._pids.get((0, context)))
            rows = rows[length_ns[rows] > 0]
            if rows.size and not stage.casefold().startswith(_PREEMPTED):
                name = labels[place] if stage.casefold() == _SURFACE else ""
                self._blocks[pid, stage, name].append((start_ns[rows], length_ns[rows]))

    def times_ns(self) -> list[Floats]:
        return [start_ns for parts in self._blocks.values() for start_ns, _ in parts]

    def table(
        self, span: Span, layers: list[Layer], processes: Mapping[int, str], notes: list[Note]
    ) -> list[pl.DataFrame]:
        """The blocks, under the name of the layer whose frames they draw where that is known."""
        owned: dict[int | None, dict[tuple[str, str], tuple[Floats, Floats]]] = defaultdict(dict)
        for (pid, stage, label), parts in self._blocks.items():
            start_ns, length_ns = map(np.concatenate, zip(*parts, strict=True))
            kept = span.holds(start_ns) & (length_ns <= max(span.last_ns - span.first_ns, 1e9))
            owned[pid][stage, label] = start_ns[kept], length_ns[kept]
        by_work = sorted(owned, key=lambda pid: -sum(each[1].sum() for each in owned[pid].values()))
        drawn = {pid: _layer_of(pid, layers, processes) for pid in by_work}
        unnamed = [pid for pid in by_work if drawn[pid] is None and pid not in processes]
        if layers and unnamed and not any(each is layers[0] for each in drawn.values()):
            drawn[unnamed[0]] = layers[0]
            said = "The busiest process's render stages are taken for the app's."
            notes.append(assumption("stages-owner", said))
        tables = []
        for pid, layer in drawn.items():
            process = layer.name if layer else processes.get(pid, str(pid)) if pid else None
            blocks = _metrics(owned[pid])
            if layer:
                shown_ns = layer.presents_ns + span.first_ns
                blocks.append(("swap_ms", None, shown_ns, shown_ns * 0))
            tables += [
                from_streams(
                    [Stream(process, APP, metric, span.seconds(start_ns), length_ns / 1e6)]
                ).with_columns(label=pl.lit(label, pl.String))
                for metric, label, start_ns, length_ns in blocks
            ]
        return tables


def _layer_of(pid: int | None, layers: list[Layer], processes: Mapping[int, str]) -> Layer | None:
    """A SurfaceView has no process in the trace, but shares its app's package name."""
    packages = (package_in(each.name) for each in layers if pid in each.pids and each.is_app)
    package = next(packages, None) or processes.get(pid or 0, "").split(":")[0]
    own = (each for each in layers if pid in each.pids or package_in(each.name) == package)
    return next(own, None)


def _metrics(
    blocks: Mapping[tuple[str, str], tuple[Floats, Floats]],
) -> list[tuple[str, str | None, Floats, Floats]]:
    surfaces = [each for (stage, _), each in blocks.items() if stage.casefold() == _SURFACE]
    starts, lengths = map(np.concatenate, zip(([-np.inf], [0.0]), *surfaces, strict=True))
    order = starts.argsort()
    starts, reach = starts[order], np.maximum.accumulate((starts + lengths)[order])
    found: list[tuple[str, str | None, Floats, Floats]] = []
    for (stage, label), (start_ns, length_ns) in blocks.items():
        if metric := _METRICS.get(stage.casefold()):
            found.append((metric, None, start_ns, length_ns))
            continue
        if stage.casefold() != _SURFACE:
            is_free = start_ns + length_ns > reach[starts.searchsorted(start_ns, side="right") - 1]
            start_ns, length_ns = start_ns[is_free], length_ns[is_free]
        found.append(("surface_ms", label or stage, start_ns, length_ns))
    return found


def _labels(events: Rows) -> tuple[Ints, list[str]]:
    """Each event's place in a list of labels, such as `1920x1080, MSAA 4, 12 bins`."""
    extra = events.child("extra_data")
    (name, names), (value, values) = extra.texts("name"), extra.texts("value")
    spellings = ["".join(filter(str.isalpha, each.casefold())) for each in names]
    columns = []
    for ending in ("width", "height", "msaa", "bins"):
        is_it = np.array([each.endswith(ending) for each in spellings], np.bool_)[name]
        columns.append(np.full(len(events), -1))
        columns[-1][extra.parent[is_it]] = value[is_it]
    title, titles = events.texts("name")
    places, labels = np.zeros(len(events), np.int64), list[str]()
    for (*found, named), rows in groups(*columns, title):
        width, height, msaa, bins = (values[each] if each >= 0 else "" for each in found)
        said = [f"{width}x{height}"] * bool(width and height) + [f"MSAA {msaa}"] * bool(msaa)
        said += [f"{bins} bin{'' if bins == '1' else 's'}"] * bool(bins)
        places[rows] = len(labels)
        labels.append(", ".join(said) or titles[named])
    return places, labels
