"""`bpsym embed`: derivations between the markers of the user's own documents."""

from pathlib import Path

import click


@click.command("embed")
@click.argument("paths", metavar="FILE...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--check", is_flag=True, help="Write nothing; show what is stale, and exit with status 1 if anything is.")
def command(paths: tuple[Path, ...], check: bool) -> None:
    """Refresh the derivations in Markdown, MDX and LaTeX files.

    \b
    A folder stands for the documents in it. The markers are:
      <!-- bpsym: MODEL [derive's options] -->   <!-- /bpsym -->   Markdown
      {/* bpsym: MODEL [derive's options] */}    {/* /bpsym */}    MDX
      % bpsym: MODEL [derive's options]          % /bpsym          LaTeX
    Each stands on a line of its own, and the text between them is replaced.
    """
    from ..embed.refresh import apply, plan

    changes, notes = plan(paths)
    for note in notes:
        click.echo(f"note: {note}", err=True)
    if not check:
        apply(changes)
    for change in changes:
        click.echo(change.difference() if check else f"wrote {change.path}", err=not check)
    if check and changes:
        click.echo("Out of date. Run `bpsym embed` without --check.", err=True)
        raise SystemExit(1)
