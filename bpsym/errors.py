"""The two ways in which bpsym says no: bad input, and a check that failed."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from unicodedata import east_asian_width

EXCERPT = 60  # characters shown on each side of the caret


@dataclass(frozen=True)
class Place:
    """A spot in the user's text. Lines and columns count from 1; 0 means unknown."""

    file: str
    line: int = 0
    column: int = 0
    text: str = ""  # the whole source line

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file

    def excerpt(self) -> list[str]:
        """The source line, and a caret under the column."""
        if not self.text.strip():
            return []
        text = "".join(letter if letter.isprintable() else " " for letter in self.text)
        spot = max(self.column - 1, 0)
        start = max(spot - EXCERPT, 0)
        indent = sum(2 if east_asian_width(letter) in "WF" else 1 for letter in text[start:spot])
        return ["    " + text[start : spot + EXCERPT].rstrip(), "    " + " " * indent + "^"]


class InputError(ValueError):
    """Input that bpsym refuses: where, what, and the remedy. The command line exits with status 2."""

    def __init__(self, problem: str, remedy: str = "", place: Place | None = None) -> None:
        super().__init__(problem, remedy, place)
        self.problem, self.remedy, self.place = problem, remedy, place

    def __str__(self) -> str:
        lines = [f"{self.place}: {self.problem}", *self.place.excerpt()] if self.place else [self.problem]
        return "\n".join([*lines, self.remedy] if self.remedy else lines)


class CheckError(Exception):
    """A derived step disagrees with the numerical reference. The command line exits with status 1."""


def suggest(word: str, known: Iterable[str], otherwise: str = "") -> str:
    """A remedy for a misspelt word: the nearest known one, or else `otherwise`, or else the list."""
    known = list(known)
    nearest = [name for name in known if name.lower() == word.lower()] or get_close_matches(word, known, 1)
    if nearest:
        return f"Did you mean `{nearest[0]}`?"
    return otherwise or f"Choose from: {', '.join(known)}."
