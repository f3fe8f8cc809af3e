"""Which of the user's files are out of date, and their new bytes. Nothing is written until all are known."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from difflib import unified_diff
from pathlib import Path

from ..errors import InputError, Place
from ..files import refuse_unwritable, write_atomically
from ..model.source import read_source
from .dialects import DIALECTS
from .filling import fillings


@dataclass(frozen=True)
class Change:
    path: Path
    old: bytes | None
    new: bytes

    def difference(self) -> str:
        if self.old is None or self.path.suffix == ".svg":
            return f"{self.path} is {'missing' if self.old is None else 'stale'}"
        old, new = (data.decode().splitlines() for data in (self.old, self.new))
        return "\n".join(unified_diff(old, new, str(self.path), f"{self.path} (refreshed)", n=1, lineterm=""))


def plan(paths: Iterable[Path]) -> tuple[list[Change], list[str]]:
    """The files to write, and notes for the user."""
    changes: dict[Path, Change] = {}
    notes: list[str] = []
    for path in paths:
        found = [change for page in _documents(path) for change in _refreshed(page, notes)]
        if not found:
            notes.append(f"{path} has no marker outside code")
        for change in found:
            if changes.setdefault(change.path.resolve(), change).new != change.new:
                remedy = "Give the block in one of them a --prefix of its own."
                raise InputError("would differ between two documents", remedy, Place(str(change.path)))
    return [change for change in changes.values() if change.old != change.new], notes


def apply(changes: Iterable[Change]) -> None:
    for change in changes:
        write_atomically(change.path, change.new)


def _documents(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path
        return
    for folder, folders, files in os.walk(path):
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name != "node_modules")
        yield from (Path(folder, name) for name in sorted(files) if Path(name).suffix.lower() in DIALECTS)


def _refreshed(path: Path, notes: list[str]) -> list[Change]:
    """A document's figures, then the document; nothing if it has no marker."""
    if not (dialect := DIALECTS.get(path.suffix.lower())):
        remedy = f"Name a file that ends in {', '.join(DIALECTS)}."
        raise InputError("is not a Markdown, MDX or LaTeX file", remedy, Place(str(path)))
    found = list(fillings(read_source(path), dialect, path.parent))
    if not found:
        return []
    old = path.read_bytes()
    lines = old.splitlines(keepends=True)
    for filling in reversed(found):
        block = filling.block
        marker = lines[block.opening]
        ending = marker.removeprefix(marker.rstrip(b"\r\n"))
        filled = filling.lines(filling.output.text, spaced=not dialect.is_latex)
        lines[block.opening + 1 : block.closing] = [line.encode() + ending for line in filled]
    notes += [f"{filling.block.place}: {note}" for filling in found for note in filling.output.notes]
    changes = [_figure(path.with_name(name), svg) for filling in found for name, svg in filling.output.files.items()]
    changes.append(Change(path, old, b"".join(lines)))
    for change in changes:
        refuse_unwritable(change.path, [path for filling in found for path in filling.inputs])
    return changes


def _figure(path: Path, svg: bytes) -> Change:
    """Git may have checked the figure out with CRLF, which leaves it up to date."""
    return Change(path, path.read_bytes().replace(b"\r\n", b"\n") if path.is_file() else None, svg)
