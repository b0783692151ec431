"""Small synthetic run tables, and shorthand for reading predictions."""

import polars as pl

from framecast.models.devices.catalogue import builtin_catalogue
from framecast.models.notes import log_warnings
from framecast.models.predict.predictions import predictions
from framecast.models.predict.scoring import scored
from framecast.models.predict.targets import Targets
from framecast.models.schemas import RUNS, conform

CATALOGUE = builtin_catalogue()
# 768 lanes at 587 MHz, 44 GB/s, Manhattan 122.225.
PHONE = "Snapdragon 865"
DEFAULTS = {"workload": "game", "device": PHONE, "role": "known"}


def judged(row, target_fps):
    """The columns that loading adds, where a row does not give them. A bare FPS is GPU-bound."""
    fps, cap = row.get("fps"), row.get("fps_cap")
    gpu_share = max(
        (fps or 0) * (row.get("time_ms") or 0) / 1000,
        *(row.get(name, 0) for name in ("gpu_load", "system_share")),
    )
    limits = {
        "cap": fps and cap and 0.98 * cap <= fps <= cap + 1,
        "cpu": row.get("cpu_load", 0) >= 0.9,
        "elsewhere": 0 < gpu_share < 0.9,
        "gpu": fps,
    }
    limit = next((name for name, met in limits.items() if met), None)
    misses = fps and target_fps and (cap if limit == "cap" else fps) < target_fps
    return {"limited_by": limit, "target_fps": target_fps, "verdict": "misses" if misses else None}


def runs(*rows, target_fps=None):
    records = [
        DEFAULTS | {"line": line} | judged(row, target_fps) | row
        for line, row in enumerate(rows, 2)
    ]
    return conform(pl.DataFrame(records, infer_schema_length=None), RUNS)


def logged(found):
    log_warnings(found.notes)
    return found.table


def predicted(*rows, catalogue=CATALOGUE, draws=None, **targets):
    table = runs(*rows, target_fps=targets.get("target_fps"))
    return logged(predictions(table, Targets(**targets), catalogue, draws))


def validated(*rows, split="role", catalogue=CATALOGUE):
    return logged(scored(runs(*rows), catalogue, split))


def one(table, quantity="time_ms", **where):
    (row,) = table.filter(quantity=quantity, **where).iter_rows(named=True)
    return row


def value(table, quantity="time_ms", **where):
    return one(table, quantity, **where)["predicted"]


def width(table, quantity="time_ms", **where):
    row = one(table, quantity, **where)
    return row["high"] / row["low"]


def write(folder, name, text):
    path = folder / name
    path.write_text(text, encoding="utf-8")
    return path
