"""The Jinja2 templates: ours, and the user's, which override them by name."""

from functools import lru_cache
from pathlib import Path
from traceback import extract_tb
from typing import Any

from jinja2 import ChoiceLoader, FileSystemLoader, PrefixLoader, StrictUndefined, TemplateSyntaxError, select_autoescape
from jinja2.sandbox import ImmutableSandboxedEnvironment

from .errors import InputError, Place

_PACKAGE = Path(__file__).parent
# A wheel holds the folder inside the package, a checkout beside it.
TEMPLATES = _PACKAGE / "templates" if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent / "templates"


@lru_cache
def environment(folder: Path | None = None) -> ImmutableSandboxedEnvironment:
    """Looks in `folder` first. `bpsym/NAME` is always ours, so a user's template can extend what it replaces."""
    ours = FileSystemLoader(TEMPLATES)
    loaders = [ours, PrefixLoader({"bpsym": ours})]
    if folder is not None:
        theirs = FileSystemLoader(folder, encoding="utf-8-sig")
        if not any((folder / name).is_file() for name in ours.list_templates()):
            remedy = f"Give a folder with one of these files: {', '.join(ours.list_templates())}."
            raise InputError("holds no template that bpsym knows", remedy, Place(str(folder)))
        loaders.insert(0, theirs)
    return ImmutableSandboxedEnvironment(
        loader=ChoiceLoader(loaders),
        autoescape=select_autoescape(["html.j2", "svg.j2"], default_for_string=False),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )


def render(name: str, folder: Path | None = None, /, **context: Any) -> str:
    """A filled template. Whatever goes wrong in one of the user's is bad input."""
    try:
        return environment(folder).get_template(name).render(context)
    except InputError:
        raise
    except Exception as error:
        if folder is None:
            raise
        problem = error.message if isinstance(error, TemplateSyntaxError) else error
        frames = [frame for frame in extract_tb(error.__traceback__) if frame.filename.endswith(".j2")]
        place = Place(frames[-1].filename, frames[-1].lineno or 0) if frames else Place(str(folder / name))
        raise InputError(f"this template fails: {problem}", "Correct it, or remove it to use ours.", place) from None
