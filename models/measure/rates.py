"""Each unit's rate and load from the profiler's metrics, as expressions over their columns.

An expression is None where the metrics for it were not captured.
"""

from collections.abc import Collection, Mapping

import polars as pl

from framecast.models.notes import Note, basis

Exprs = dict[str, pl.Expr]

_DIRECT = {
    "vertex": "vertices",
    "primitive": "polygons",
    "fragment": "fragments",
    "memory_read": "read_bytes",
    "memory_write": "write_bytes",
}
_SHORT = "from the per-fragment average, which falls 4 to 15% short"
_NO_VERTEX = "fragment shaders only"


def unit_rates(had: Collection[str], zero: Collection[str]) -> tuple[Exprs, list[Note]]:
    """The rates, and the basis of those that are less than exact.

    `zero` names the metrics that read zero throughout. As one term of a sum, that is real.
    """
    rates = {name: pl.col(each) for name, each in _DIRECT.items() if each in had}
    bases = []

    def metric(name: str) -> pl.Expr | None:
        return pl.col(name) if name in had else None

    def term(name: str) -> pl.Expr | None:
        return pl.lit(0.0) if name in zero else metric(name)

    def per(average: str, items: str) -> pl.Expr | None:
        each = term(average) if items == "vertices" else metric(average)
        return None if each is None or items not in had else each * pl.col(items)

    def add(name: str, fragment: pl.Expr | None, vertex: pl.Expr | None, how: str = "") -> None:
        if fragment is None:
            return
        rates[name] = fragment if vertex is None else fragment + vertex.fill_null(0)
        if limits := [each for each in (how, _NO_VERTEX if vertex is None else "") if each]:
            bases.append(basis(name, "; ".join(limits)))

    full, half = term("fragment_alu_full"), term("fragment_alu_half")
    total, efu, alu = metric("fragment_instructions"), metric("fragment_efu"), None
    if (
        full is not None
        and half is not None
        and {"fragment_alu_full", "fragment_alu_half"} & {*had}
    ):
        alu = full + half / 2
    elif total is not None and efu is not None:
        alu = (total - efu).clip(0)
    if efu is None and total is not None and alu is not None and "fragment_efu" not in zero:
        # What is left of the total; below a thousandth of it, that is rounding.
        efu = (total - alu) * (total - alu >= total / 1000)
    if total is None and alu is not None and efu is not None:
        total = alu + efu

    vertex_alu, vertex_efu = per("alu_per_vertex", "vertices"), per("efu_per_vertex", "vertices")
    vertex_total = metric("vertex_instructions")
    if vertex_total is None and vertex_alu is not None:
        vertex_total = vertex_alu if vertex_efu is None else vertex_alu + vertex_efu
    if vertex_alu is None:  # a few percent of vertex instructions are EFU ones
        vertex_alu = vertex_total

    add("instructions", total, vertex_total)
    for name, exact, vertex in (("alu", alu, vertex_alu), ("efu", efu, vertex_efu)):
        average = per(f"{name}_per_fragment", "fragments")
        add(name, average if exact is None else exact, vertex, _SHORT * (exact is None))
    if alu is not None and half is not None:
        rates["alu_full"] = (rates["alu"] - half / 2).clip(0)
    add(
        "texture", per("textures_per_fragment", "fragments"), per("textures_per_vertex", "vertices")
    )
    return rates, bases


def unit_loads(had: Collection[str], peaks: Mapping[str, pl.Expr]) -> Exprs:
    """Each unit's share of its peak while the GPU works.

    `had` has the rates and `busy` too. `peaks` has what a unit can do in a cycle, where known.
    """

    def of_gpu(name: str) -> list[pl.Expr]:
        return [pl.col(name) / 100] if name in had else []

    def of_shaders(name: str) -> list[pl.Expr]:
        """These percentages are of the shaders' busy cycles, not of the GPU's."""
        return [own * busy for own in of_gpu(name) for busy in of_gpu("shaders_busy")]

    def of_peak(unit: str, *names: str) -> list[pl.Expr]:
        work = [pl.col(name) for name in names or [unit] if name in had]
        known = work and unit in peaks and "busy" in had
        return [sum(work[1:], work[0]) / (peaks[unit] * pl.col("busy"))] if known else []

    # No counter gives the front end's load, so the larger of two signs of it stands in.
    signs = [*of_gpu("vertex_stall"), *of_shaders("shading_vertices")]
    ways = {
        "alu": of_shaders("alu_capacity") or of_peak("alu"),
        "efu": of_shaders("efus_working"),
        "texture": of_gpu("texture_busy") or of_peak("texture"),
        "geometry": [pl.max_horizontal(signs)] if signs else [],
        "memory": of_peak("memory", "memory_read", "memory_write"),
    }
    return {f"util_{unit}": finite(way[0]).clip(0, 1) for unit, way in ways.items() if way}


def finite(value: pl.Expr) -> pl.Expr:
    return pl.when(value.is_finite()).then(value)
