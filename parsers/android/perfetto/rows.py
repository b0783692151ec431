"""Many messages of one type as columns, with no Python object for each of their numbers.

Protobuf reads messages that are joined end to end as one, and appends to a repeated field. So with
every field declared as repeated, one parse gives each field's values in all the messages. Where
only some messages have a field, a mark between the messages tells whose each value is.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError
from numpy.typing import NDArray

from framecast.parsers.android.perfetto import Damage
from framecast.parsers.android.perfetto.schema import TRACE, Field, fields_in, messages

Ints = NDArray[np.int64]

# Values that no field holds, and the column's type. 0xFF is neither a message nor UTF-8.
_MARKS: dict[str, tuple[Any, type]] = {
    "int64": (-0x5A17_C3E9_6D0B_4F21, np.int64),
    "double": (-1.2345678912345e-300, np.float64),
    "float": (-(2.0**-101), np.float64),
    "bytes": (b"\xff", object),
}
_FIELDS = {name: {each.name: each for each in fields_in(text)} for name, text in TRACE.items()}
_LONGEST_NAME = 300
# The fields of each type that needed marks last time. Starting with them saves a parse, and a
# tenth of the time; it changes no result.
_UNEVEN: dict[str, tuple[str, ...]] = {}


def _plain(field: Field) -> str:
    return "bytes" if field.type in TRACE else field.type


_NESTED = messages(TRACE)
_FLAT = messages(
    {
        name: ", ".join(f"{each.name}* {each.number} {_plain(each)}" for each in fields.values())
        for name, fields in _FIELDS.items()
    }
)


class Rows:
    """A damaged message is counted, and reads as an empty one.

    `parent` is the row that each came from, and `packet` its place in the batch.
    """

    def __init__(
        self,
        type_: str,
        items: Sequence[bytes],
        damage: Damage,
        parent: Ints | None = None,
        packet: Ints | None = None,
    ):
        self.items, self.damage = items, damage
        self.parent = np.arange(len(items)) if parent is None else parent
        self.packet = self.parent if packet is None else packet
        self._type, self._fields = type_, _FIELDS[type_]
        self._columns: dict[str, tuple[Ints, NDArray[Any]]] | None = None

    def __len__(self) -> int:
        return len(self.items)

    def each(self, name: str) -> tuple[Ints, NDArray[Any]]:
        """The rows that hold the field, and its values."""
        if self._columns is None:
            try:
                self._columns = self._parse()
            except DecodeError:
                self.items = [item if self._is_sound(item) else b"" for item in self.items]
                self._columns = self._parse()
        return self._columns.get(name) or (np.empty(0, np.int64), self._array(name, []))

    def get(self, name: str, default: Any = 0) -> NDArray[Any]:
        """A value for each row. With a `default` of NaN, integers come as floats."""
        rows, values = self.each(name)
        dtype = np.float64 if isinstance(default, float) else values.dtype
        column = np.full(len(self), default, dtype)
        column[rows] = values
        return column

    def texts(self, name: str) -> tuple[Ints, list[str]]:
        """Each row's place in a list of the field's distinct values."""
        values = self.get(name, b"").tolist()
        places = {value: place for place, value in enumerate(dict.fromkeys(values))}
        return np.fromiter(map(places.__getitem__, values), np.int64), list(map(text, places))

    def child(self, name: str) -> "Rows":
        rows, values = self.each(name)
        return Rows(self._fields[name].type, values.tolist(), self.damage, rows, self.packet[rows])

    def messages(self, name: str) -> Iterator[tuple[int, Any]]:
        """The row and the whole message, for a field that is rare and nested."""
        rows, values = self.each(name)
        for row, item in zip(rows.tolist(), values, strict=True):
            try:
                yield row, _NESTED[self._fields[name].type].FromString(item)
            except DecodeError:
                self.damage.places += 1

    def _parse(self) -> dict[str, tuple[Ints, NDArray[Any]]]:
        if not self.items:
            return {}
        marked = _UNEVEN.get(self._type, ())
        while True:
            data = _mark(self._type, *marked).join(self.items)
            found = {
                f.name: values for f, values in _FLAT[self._type].FromString(data).ListFields()
            }
            unmarked = [name for name in found if name not in marked]
            uneven = [n for n in unmarked if len(found[n]) != len(self) or self._fields[n].repeats]
            if not uneven:
                break
            marked = (*marked, *uneven)
        columns = {
            name: (np.arange(len(self)), self._array(name, found[name])) for name in unmarked
        }
        for name in marked:
            values = self._array(name, found.get(name, []))
            places = np.flatnonzero(values != _MARKS[_plain(self._fields[name])][0])
            if len(values) - len(places) != len(self) - 1:
                raise DecodeError("a message runs on into the next")
            columns[name] = places - np.arange(len(places)), values[places]
        _UNEVEN[self._type] = tuple(sorted(name for name in marked if columns[name][0].size))
        return columns

    def _array(self, name: str, values: Any) -> NDArray[Any]:
        dtype = _MARKS[_plain(self._fields[name])][1]
        return np.array(values[:] if dtype is object else values, dtype)

    def _is_sound(self, item: bytes) -> bool:
        if self.damage.is_hopeless:
            return False
        try:
            fields = _FLAT[self._type].FromString(item).ListFields()
            if not any(_MARKS[_plain(self._fields[f.name])][0] in values for f, values in fields):
                return True
        except DecodeError:
            pass
        self.damage.places += 1
        return False


@lru_cache
def _mark(type_: str, *names: str) -> bytes:
    values = {name: [_MARKS[_plain(_FIELDS[type_][name])][0]] for name in names}
    return bytes(_FLAT[type_](**values).SerializeToString())


def text(name: bytes) -> str:
    return name[:_LONGEST_NAME].decode(errors="replace").strip("\0 ")


def groups(*columns: Ints) -> Iterator[tuple[tuple[int, ...], Ints]]:
    """Each distinct combination of the columns' values, and its rows in order."""
    if not columns[0].size:
        return
    varying = [column for column in columns if (column != column[0]).any()]
    order = np.lexsort(varying) if varying else np.arange(columns[0].size)
    changes = np.flatnonzero(sum(np.diff(column[order]) != 0 for column in varying))
    for rows in np.split(order, changes + 1):
        yield tuple(int(column[rows[0]]) for column in columns), rows
