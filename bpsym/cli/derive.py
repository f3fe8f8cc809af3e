"""`bpsym derive`: the derivation as a document."""

import re
import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..errors import InputError
from ..options import ENDINGS, Options, command_line

if TYPE_CHECKING:
    from ..model.structure import Model

NETWORK_KEYS = ("layers", "activation", "cost", "bias", "batch", "l2")
WIDEST_TEXT = 120  # columns


@click.command("derive")
@click.argument("model", required=False)
@click.option("-o", "--output", metavar="FILE", help="Write here; Markdown's figures go beside it.")
@click.option(
    "--layers", metavar="N,N,...", help="A layered network in place of MODEL: its widths, or L for any depth."
)
@click.option("--activation", metavar="NAME,...", help="With --layers: one, or one for each layer; g leaves it open.")
@click.option("--cost", metavar="NAME", help="With --layers: squared_error or cross_entropy.")
@click.option("--bias", metavar="KIND", help="With --layers: unit, shared or none.")
@click.option("--batch", metavar="SIZE", help="With --layers: the number of samples, or a name such as m.")
@click.option("--l2", type=float, metavar="NUMBER", help="With --layers: the strength of the weight decay.")
@click.option("--learning-rate", type=float, metavar="NUMBER", help="With --layers: for the worked example.")
def command(model: str | None, output: str | None, learning_rate: float | None, **given: Any) -> None:
    """Derive the gradients of MODEL, a file or a bundled example, step by step."""
    network = {key: value for key in NETWORK_KEYS if (value := given.pop(key)) is not None}
    on_terminal = output is None and sys.stdout.isatty()
    if given["format"] is None:
        given["format"] = "text" if on_terminal else ENDINGS.get(Path(output or "").suffix.lower())
    if on_terminal and given["format"] == "text" and given["width"] is None:
        given["width"] = max(min(shutil.get_terminal_size().columns - 2, WIDEST_TEXT), 40)
    options = Options.of(**given)
    if on_terminal and options.format in ("pdf", "docx"):
        raise InputError(f"a terminal cannot show {options.format}", f"Add `-o derivation.{options.format}`.")

    from ..api.document import document
    from ..files import write_atomically

    result = document(_model(model, network, learning_rate), options, f"{Path(output).stem}-" if output else None)
    for note in result.notes:
        click.echo(f"note: {note}", err=True)
    if output is None:
        click.echo(result.data, nl=False)
        return
    inputs = [Path(path) for path in (model, given["values"]) if path]
    inputs += options.templates.rglob("*.j2") if options.templates else []
    write_atomically(Path(output), result.data, inputs)
    for name, data in result.files.items():
        write_atomically(Path(output).with_name(name), data, inputs)


command.params += command_line()


def _model(name: str | None, network: dict[str, Any], learning_rate: float | None) -> "Model":
    from ..model.build import build
    from ..model.load import load
    from ..model.source import LOOKALIKES, Source

    if name is not None:
        if network or learning_rate is not None:
            option = next(iter(network), "learning-rate")
            raise InputError(f"--{option} describes a network in place of MODEL", "Set it in the model's file instead.")
        return load(name)
    if "layers" not in network:
        raise InputError(
            "there is nothing to derive", "Give a model file, an example such as `mazur`, or --layers 2,3,2."
        )
    for key in {"layers", "activation", "batch"}.intersection(network):
        pieces = [piece.strip() for piece in network[key].translate(LOOKALIKES).split(",")]
        items = [int(piece) if re.fullmatch(r"-?[0-9]{1,30}", piece) else piece for piece in pieces]
        network[key] = items if items[1:] else items[0]
    rate = {} if learning_rate is None else {"learning_rate": learning_rate}
    return build({"network": network, **rate}, Source("--layers"))
