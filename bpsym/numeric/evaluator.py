"""A program compiled by `sympy.lambdify`, and the checks on what it is called with."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import sympy

from ..algebra.equations import Equation
from ..engine.steps import Derivation
from ..errors import InputError, suggest
from ..limits import ARRAY_ELEMENTS
from ..model.sizes import length, solve_sizes
from ..model.structure import Model, Role
from ..model.values import to_arrays
from . import kernels
from .operations import Variable
from .printer import Printer, named_sizes
from .program import Program, lower
from .statements import CHECKED, Statement
from .targets import TARGETS


class TooLarge(InputError):
    """The arrays would pass the limit."""


class Plan(NamedTuple):
    """What depends only on the names, shapes and dtypes of a call."""

    program: Program
    function: Callable[..., list[Any]]
    sizes: dict[str, int]
    casts: list[tuple[int, Callable[[np.ndarray], np.ndarray]]]
    order: list[int]  # where each of the function's arrays stands in the call
    constants: tuple[Any, ...]  # the function's other arguments


class Evaluator:
    """Computes the variables that `wanted` picks. What it finds out about one call serves every like call."""

    def __init__(
        self, derivation: Derivation, wanted: Callable[[Program], Sequence[str]], extra: Sequence[Equation] = ()
    ) -> None:
        self.derivation, self.model, self.wanted, self.extra = derivation, derivation.model, wanted, extra
        self.compiled: tuple[Program, Callable[..., list[Any]]] | None = None
        self.plan = lru_cache(maxsize=64)(self._plan)

    @np.errstate(all="ignore")
    def run(self, values: Mapping[str, Any]) -> tuple[Plan, list[Any]]:
        if self.model.defaults:
            values = {**self.model.defaults, **values}
        try:
            arrays = list(map(np.asarray, values.values()))
        except ValueError:  # ragged
            arrays = list(to_arrays(self.model.quantities, values, self.model.source).values())
        plan = self.plan(tuple(values), *[(array.shape, array.dtype) for array in arrays])
        for number, cast in plan.casts:
            arrays[number] = cast(arrays[number])
        return plan, plan.function(*[arrays[number] for number in plan.order], *plan.constants)

    def _plan(self, names: tuple[str, ...], *kinds: tuple[tuple[int, ...], np.dtype]) -> Plan:
        model = self.model
        refuse_wrong_names(model, names)
        sizes = solve_sizes(model, {name: shape for name, (shape, _) in zip(names, kinds, strict=True)})
        if self.compiled is None or self.compiled[0].is_planned:
            program = lower(self.derivation, sizes, self.extra)
            self.compiled = program, _compile(program, self.wanted(program))
        program, function = self.compiled
        kept = sum(math.prod(length(axis, sizes) for axis in quantity.shape) for quantity in model.quantities.values())
        refuse_too_large(model, kept + max((length(passing, sizes) for passing in program.elements), default=0))
        is_label = [model.quantities[name].role is Role.LABEL for name in names]
        dtype = _precision([kind for kind, label in zip(kinds, is_label, strict=True) if not label])
        casts = [
            (number, _cast(model, names[number], own, np.dtype(np.intp) if is_label[number] else dtype))
            for number, (_, own) in enumerate(kinds)
            if own != (np.intp if is_label[number] else dtype)
        ]
        order = [names.index(quantity.name) for quantity in model.given]
        return Plan(program, function, sizes, casts, order, (*(sizes[size.name] for size in named_sizes(model)), dtype))


def refuse_wrong_names(model: Model, names: Sequence[str]) -> None:
    given = [quantity.name for quantity in model.given]
    for name in names:
        if name not in given:
            problem = f"there is a value for `{name}`, which is not an input, a label or a parameter"
            raise InputError(problem, suggest(name, given), model.source.place("values", name))
    if missing := [name for name in given if name not in names]:
        problem = f"there is no value for {', '.join(f'`{name}`' for name in missing)}"
        remedy = "Give every one: under `[values]`, in a file with --values, or from Python as a keyword."
        raise InputError(problem, remedy, model.source.place("values"))


def refuse_too_large(model: Model, elements: int) -> None:
    if elements > ARRAY_ELEMENTS:
        problem = f"these sizes need {elements:,} array elements, and the limit is {ARRAY_ELEMENTS:,}"
        remedy = "Use smaller sizes or mini-batches, or run the module from `bpsym code`."
        raise TooLarge(problem, remedy, model.source.place("sizes"))


def _precision(kinds: Sequence[tuple[tuple[int, ...], np.dtype]]) -> np.dtype:
    """float32 if no array is wider. Whole numbers have no say, nor have scalars beside arrays."""
    floats = [(shape, dtype) for shape, dtype in kinds if dtype.kind == "f"]
    widths = [dtype.itemsize for shape, dtype in floats if shape] or [dtype.itemsize for _, dtype in floats]
    return np.dtype(np.float32 if max(widths, default=8) <= 4 else np.float64)


def _cast(model: Model, name: str, own: np.dtype, dtype: np.dtype) -> Callable[[np.ndarray], np.ndarray]:
    if own.kind in "biu" or own.kind == dtype.kind:
        return lambda array: array.astype(dtype)
    return lambda array: to_arrays(model.quantities, {name: array}, model.source)[name].astype(dtype)


def _compile(program: Program, names: Sequence[str]) -> Callable[..., list[Any]]:
    def require(condition: bool, problem: str) -> None:
        if not condition:
            raise InputError(*program.refusals[problem].args)

    model = program.model
    printer, results = Printer(model, TARGETS["numpy"]), list(map(Variable, names))
    arguments = [*map(printer.doprint, [*(Variable(q.name) for q in model.given), *named_sizes(model)]), "dtype"]
    assignments = list(_freeing(program.computing(names), results, printer))
    return sympy.lambdify(
        list(map(sympy.Symbol, arguments)),
        results,
        modules=[vars(kernels) | {"math": math, "require": require}],
        printer=printer,
        cse=lambda results: (assignments, results),
        use_imps=False,
        docstring_limit=0,
    )


def _freeing(
    statements: Sequence[Statement], results: Sequence[Variable], printer: Printer
) -> Iterable[tuple[Any, Any]]:
    """The assignments, with each array deleted after its last use."""
    last = {variable: number for number, statement in enumerate(statements) for variable in statement.needs}
    dying: dict[int, dict[Variable, None]] = {}
    for target in (statement.target for statement in statements):
        if target in last and target not in (CHECKED, *results):
            dying.setdefault(last[target], {})[target] = None
    for number, statement in enumerate(statements):
        yield printer.assignment(statement)
        yield from ((variable, None) for variable in dying.get(number, ()))
