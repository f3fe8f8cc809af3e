"""`bpsym examples`."""

import tomllib

import click

from ..errors import InputError, suggest
from ..examples import example_names, example_path


@click.command("examples")
@click.argument("name", required=False)
def command(name: str | None) -> None:
    """List the bundled examples, or print one as a file to start from."""
    texts = {example: example_path(example).read_text(encoding="utf-8") for example in example_names()}
    if name is None:
        for example, text in texts.items():
            click.echo(f"{example:<22}{tomllib.loads(text)['title']}")
    elif name in texts:
        click.echo(texts[name], nl=False)
    else:
        raise InputError(f"`{name}` is not a bundled example", suggest(name, texts))
