"""`bpsym check`: our own derivation, or somebody's formulas, against the numerical reference."""

import json

import click

from .eval import json_option


@click.command("check")
@click.argument("model_name", metavar="MODEL")
@json_option
def command(model_name: str, as_json: bool) -> None:
    """Check every step of the derivation numerically."""
    from ..check.steps import check_steps
    from ..engine.derive import derive
    from ..model.load import load

    result = check_steps(derive(load(model_name)), numbers=True)
    click.echo(json.dumps(result.to_json(), ensure_ascii=False) if as_json else str(result))
    if not result.passed:
        raise SystemExit(1)
