"""What a result says beside its figures. Code decides by a note's code or level, never its text."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from framecast.models.errors import log

# A warning casts doubt on the figures, and goes to standard error. An assumption stands in for
# something that nobody stated, so it follows a run into all that is made from it.
# A basis says how one quantity was found.
Level = Literal["warning", "assumption", "note", "basis"]


@dataclass(frozen=True)
class Note:
    """`code` names the kind, as in `few-samples`."""

    code: str
    level: Level
    text: str

    def about(self, subject: object) -> "Note":
        """The note with the file or group that it concerns in front."""
        return replace(self, text=f"{subject}: {self.text}")


def warning(code: str, text: str) -> Note:
    """`text` is a clause, since it follows "warning:" and a file's name."""
    return Note(code, "warning", text)


def assumption(code: str, text: str) -> Note:
    return Note(code, "assumption", text)


def note(code: str, text: str) -> Note:
    return Note(code, "note", text)


def warnings_in(notes: Iterable[Note]) -> list[Note]:
    return [each for each in dict.fromkeys(notes) if each.level == "warning"]


def remarks_in(notes: Iterable[Note]) -> list[Note]:
    """The assumptions and the plain notes, each once."""
    return [each for each in dict.fromkeys(notes) if each.level != "warning"]


def log_warnings(notes: Iterable[Note]) -> None:
    for each in warnings_in(notes):
        log.warning("%s", each.text)


def basis(quantity: str, text: str) -> Note:
    return Note(quantity, "basis", text)
