"""From a model and the reader's options to a finished document. Every route to a page leads through here."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

from ..check.draw import friendly_values
from ..check.steps import TOLERANCE, check_steps
from ..engine.derive import derive
from ..engine.fold import fold
from ..engine.steps import Derivation, Step
from ..errors import InputError, suggest
from ..model.structure import Model, Role
from ..model.values import read_values, to_arrays
from ..notation.orientation import oriented
from ..options import Options
from ..render.compose import Material, compose, finish, new_writer, wanted_sections
from ..render.formats import lay_out
from ..render.page import Verdict
from ..render.parts.backward import lone_step
from ..render.pictures import Pictures

CACHED_MODELS = 64
_DEFAULTS = Options()


@dataclass(frozen=True)
class Output:
    data: bytes
    files: dict[str, bytes] = field(default_factory=dict)  # the figures that it points at, by relative path
    notes: tuple[str, ...] = ()  # for the user: what was left out, and why

    @property
    def text(self) -> str:
        return self.data.decode()


def document(model: Model, options: Options = _DEFAULTS, figures: str | None = None) -> Output:
    """The checked derivation as a page. Raises `CheckError` rather than show a step that fails.

    Markdown keeps its figures in files, whose paths start with `figures`; without it, the page has none.
    """
    material = _checked(_as_shown(model, options.notation, options.parameters))
    notes: list[str] = []
    if "example" in wanted_sections(options) and (values := _values(model, options, notes)) is not None:
        from ..numeric.evaluation import evaluate

        turned = oriented(replace(model, values=values), options.notation).values
        material = replace(material, evaluation=evaluate(material.derivation, turned))
    is_packed = options.format == "docx"  # its figures go into the file itself
    pictures = Pictures("" if is_packed else figures)
    data = lay_out(compose(material, options, pictures), options, pictures.files)
    return Output(data, {} if is_packed else pictures.files, tuple(notes))


@lru_cache(CACHED_MODELS)
def derived(model: Model) -> Derivation:
    return derive(model)


def model_markdown(model: Model, options: Options = _DEFAULTS) -> str:
    """The model's equations, symbols and cost."""
    return document(model, replace(options, sections=("network", "cost"))).text


def step_markdown(derivation: Derivation, step: Step, options: Options = _DEFAULTS) -> str:
    """One step, with its prose."""
    writer = new_writer(derivation, options)
    lone_step(writer, derivation, step)
    return lay_out(finish(writer), options, {}).decode()


@lru_cache(CACHED_MODELS)
def _as_shown(model: Model, notation: str, parameters: tuple[str, ...]) -> Model:
    """The model turned as the notation has it, and differentiated by the chosen names only."""
    known = [q.name for q in model.given if q.role in (Role.PARAMETER, Role.INPUT)]
    if parameters and model.network and model.network.any_depth:
        raise InputError("a network of any depth has no single parameters to choose", "Give its widths instead.")
    for name in parameters:
        if name not in known:
            raise InputError(f"the model has no parameter or input `{name}`", suggest(name, known))
    return oriented(replace(model, wrt=parameters) if parameters else model, notation)


@lru_cache(CACHED_MODELS)
def _checked(model: Model) -> Material:
    derivation = derived(model)
    report = check_steps(derivation)
    report.require()
    return Material(derivation, fold(derivation), Verdict(report.steps, report.equalities, TOLERANCE))


def _values(model: Model, options: Options, notes: list[str]) -> dict[str, Any] | None:
    """The numbers of the worked example, or None if there is to be none. `--values` overrides `[values]` by name."""
    if options.seed is not None:
        return dict(friendly_values(model, options.seed))
    values = dict(model.values)
    if isinstance(options.values, Mapping):
        values |= to_arrays(model.quantities, options.values, model.source)
    elif options.values is not None:
        values |= read_values(model, options.values)
    missing = ", ".join(f"`{q.name}`" for q in model.given if q.name not in values and q.name not in model.defaults)
    if not missing:
        return values
    problem, remedy = (
        f"the worked example lacks values for {missing}",
        "Give them in [values] or --values, or use --seed.",
    )
    if options.values is not None or options.figure or "example" in options.sections:
        raise InputError(problem, remedy, model.source.place("values"))
    if any(array.ndim for array in values.values()):  # a lone constant, such as ε, asks for no example
        notes.append(f"{problem}, so it is left out. {remedy}")
    return None
