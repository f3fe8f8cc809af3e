"""A model from a file, a bundled example or text."""

from pathlib import Path

from ..errors import InputError, Place, suggest
from ..examples import example_names, example_path
from .build import build
from .source import Source, parse_toml, read_source
from .structure import Model


def load(model: str | Path) -> Model:
    """The model in a TOML file or, where there is no such file, the bundled example of that name."""
    if Path(model).is_file():
        source = read_source(model)
    elif str(model) in example_names():
        source = Source(str(model), read_source(example_path(str(model))).text)
    else:
        remedy = suggest(str(model), example_names(), "Check the path; `bpsym examples` lists the examples.")
        raise InputError("is neither a file nor a bundled example", remedy, Place(str(model)))
    return build(parse_toml(source), source)


def loads(text: str, name: str = "<model>") -> Model:
    """The model in TOML text; `name` stands for the file in messages."""
    source = Source(name, text.removeprefix("\ufeff").replace("\r\n", "\n"))
    return build(parse_toml(source), source)
