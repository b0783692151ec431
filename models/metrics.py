"""The metric catalogue: what each profiler metric is called and what it means."""

import re
import tomllib
import unicodedata
from functools import cache
from importlib.resources import files

import msgspec


class Metric(msgspec.Struct, frozen=True):
    id: str
    unit: str
    names: tuple[str, ...]
    explanation: str
    gives: tuple[str, ...] = ()
    # It counts the GPU's work, and is no setting, frame or figure of the whole device.
    is_counter: bool = msgspec.field(default=False, name="counter")


@cache
def metrics() -> dict[str, Metric]:
    text = (files("framecast.models") / "data" / "metrics.toml").read_text(encoding="utf-8")
    return {
        id_: msgspec.convert(row | {"id": id_}, Metric) for id_, row in tomllib.loads(text).items()
    }


def _spelling(name: str) -> str:
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", name)).casefold()


@cache
def _ids() -> dict[str, str]:
    return {
        _spelling(name): metric.id
        for metric in metrics().values()
        for name in (metric.id, *metric.names)
    }


def metric_id(name: str) -> str | None:
    """The id of the metric that an export calls `name`, in any case or spacing."""
    return _ids().get(_spelling(name))
