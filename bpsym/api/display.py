"""Markdown that needs no file beside it, for notebooks and site builders."""

from base64 import b64encode
from dataclasses import dataclass, field
from itertools import count
from typing import Any
from urllib.parse import quote

from ..model.structure import Model
from ..options import Options
from .document import Output, document

_displays = count(1)


def with_figures(text: str, output: Output) -> str:
    """`text` with each of the output's figures in place of its address."""
    for name, svg in output.files.items():
        text = text.replace(quote(name), "data:image/svg+xml;base64," + b64encode(svg).decode())
    return text


@dataclass(frozen=True)
class Cell:
    """Markdown that a notebook displays."""

    text: str = field(repr=False)

    def _repr_markdown_(self) -> str:
        return self.text


def cell(model: Model, **options: Any) -> Cell:
    """A notebook's cells share one page, so each display gets anchors of its own."""
    defaults = {"heading_level": 2, "prefix": f"bpsym-{next(_displays)}"}
    output = document(model, Options.of(**defaults | options | {"format": "markdown"}), "figure-")
    return Cell(with_figures(output.text, output))
