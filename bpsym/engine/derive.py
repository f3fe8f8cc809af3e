"""From a model to its derivation: the sweep from the cost back, cut into a section per layer."""

from collections.abc import Iterator
from dataclasses import replace

from sympy import Expr, S

from ..algebra.equations import Equation, Loop
from ..algebra.forms import keeping_brackets, plain, product, series, terms_of
from ..algebra.matrices import ALL, MatMul, Transposed
from ..algebra.nodes import Entry, Factors, Gradient, entries, names, reads_gradient, walk
from ..algebra.sums import pull
from ..model.structure import Model, Role
from .matrix import matrix_form
from .order import is_settled, joined
from .recognise import match
from .steps import Derivation, Link, Part, Reason, Result, Rule, Section, Step, forward_key, gradient_key, start_name
from .sweep import Sweep

RATES = {"alpha": "α", "eta": "η", "rho": "ρ", "learning_rate": ""}


@keeping_brackets()
def derive(model: Model) -> Derivation:
    sweep = Sweep(model)
    layers = list(_layers(sweep))
    backward = _needed(sweep)
    named = {name for _, steps in layers for step in steps for link in step.links for name in names(link.expr)}
    sections, summary = [], []
    for (targets, steps), part in zip(layers, _parts(sweep, layers), strict=True):
        steps = [_with_name(step) if _is_named(step, named) else step for step in steps]
        results = [_result(model, step) for step in steps if step.key.removeprefix("gradient:") in backward]
        written_out = [
            _result(model, s) for s in steps if s.reason.rule is Rule.WRITTEN_OUT and reads_gradient(s.result)
        ]
        matrices = [result.matrix for result in (*results, *written_out) if result.matrix is not None]
        sections.append(Section(part, targets, tuple(steps), tuple(matrices)))
        summary += [Result(_summed_up(r.index), r.matrix and _summed_up(r.matrix)) for r in results]
    rate = Entry(next(n for n, letter in RATES.items() if not model.names & {n, letter} or not letter))
    return Derivation(
        model=model,
        forward=tuple(_result(model, _definition(model, equation)) for equation in model.equations),
        assumptions=tuple(
            Step(f"assumption:{number}", Reason(Rule.ASSUMED), assumption.written, (Link(S.One),))
            for number, assumption in enumerate(model.assumptions)
        ),
        sections=tuple(sections),
        summary=tuple(summary),
        updates=tuple(_result(model, _update(model.element(name), rate)) for name in model.updated),
        backward=tuple(backward.values()),
        error_terms=sweep.graph.error_terms,
        rate=rate,
    )


def _layers(sweep: Sweep) -> Iterator[tuple[tuple[str, ...], list[Step]]]:
    """The sweep's steps. A layer ends where the gradients of some names in `wrt` come within reach."""
    model, graph = sweep.model, sweep.graph
    equations = [model.objective, *graph.equations]
    last_read = {name: equation for equation in equations for name in names(equation.right)}
    unfinished = {equation for block in model.blocks if isinstance(block, Loop) for equation in block.equations[1:]}
    due: dict[Equation | None, list[str]] = {}
    for name in sorted(model.wrt, key=lambda name: (name not in model.updated, -len(model.shape(name)))):
        due.setdefault(last_read.get(name), []).append(name)
    steps: list[Step] = []
    targets: list[str] = []
    for equation in [*equations, None]:  # None stands for the names that nothing reads
        steps += sweep.derive(equation.left) if equation and equation is not model.objective else []
        targets += due.get(equation, [])
        if targets and equation not in unfinished:
            for name in targets:
                steps += sweep.derive(model.element(name))
                steps += _written_out(sweep, steps[-1], name == targets[0])
            yield tuple(targets), steps
            steps, targets = [], []


def _written_out(sweep: Sweep, step: Step, is_first: bool) -> list[Step]:
    """The output layer's result in forward quantities alone, and a result with several paths in the author's names."""
    terms = [
        entry for entry in entries(step.result) if entry.primal.name in sweep.graph.error_terms and entry.is_gradient
    ]
    if len(terms) != 1 or not is_first or sweep.model.time_sizes:
        return []
    (term,) = terms
    formula = sweep.formulas[term.primal.name]
    is_ours = sweep.model.quantities[term.primal.name].role is Role.INTRODUCED and step.reason.rule is Rule.PATHS
    if reads_gradient(formula.right) and not is_ours or match(formula.left, term) is None:
        return []
    result = step.result.xreplace({term: formula.at(term, formula.written)})
    result = result.replace(lambda part: isinstance(part, Factors), lambda part: joined(*part.args))
    result = series(*(term if is_settled(term) else pull(plain(term)) for term in terms_of(result)))
    reason = Reason(Rule.WRITTEN_OUT, (term,), (gradient_key(term.primal),))
    return [sweep.lemmas.step(f"written_out:{step.quantity}", reason, step.left, [Link(result)], step.quantity)]


def _needed(sweep: Sweep) -> dict[str, Equation]:
    """The gradients that the results read, directly or not, in the sweep's order."""
    by_name: dict[str, list[Equation]] = {}
    for formula in sweep.formulas.values():
        by_name.setdefault(formula.name, []).append(formula)
    needed = set(sweep.model.wrt)
    pending = [sweep.formulas[name] for name in needed]
    while pending:
        for entry in pending.pop().reads:
            for formula in by_name.get(entry.name, []):
                if start_name(formula) not in needed and formula.may_define(entry):
                    needed.add(start_name(formula))
                    pending.append(formula)
    return {name: formula for name, formula in sweep.formulas.items() if name in needed}


def _parts(sweep: Sweep, layers: list[tuple[tuple[str, ...], list[Step]]]) -> list[Part]:
    terms = [{step.quantity for step in steps} & sweep.graph.error_terms for _, steps in layers]
    is_layered = len(layers) > 1 and not sweep.model.time_sizes and all(len(own) == 1 for own in terms)
    if is_layered and sweep.graph.is_stack([term for (term,) in terms]):
        return [Part.OUTPUT, *[Part.HIDDEN] * (len(layers) - 2), Part.INPUT]
    late = [any(remark.rule is Rule.BOUNDARY for step in steps for remark in step.remarks) for _, steps in layers]
    return [Part.TIME if is_late else Part.OTHER for is_late in late]


def _is_named(step: Step, named: set[str]) -> bool:
    return step.key.startswith("gradient:") and step.left.entry.gradient.name in named


def _with_name(step: Step) -> Step:
    """δ = ∂E/∂z = ..., for a gradient that other steps use by name."""
    return replace(step, left=step.left.entry.gradient, links=(Link(step.left), *step.links))


def _definition(model: Model, equation: Equation) -> Step:
    rule = Rule.INTRODUCED if model.quantities[equation.name].role is Role.INTRODUCED else Rule.DEFINITION
    link = Link(equation.written)
    return Step(forward_key(equation), Reason(rule, (equation.left,)), equation.left, (link,), quantity=equation.name)


def _update(parameter: Entry, rate: Entry) -> Step:
    link = Link(series(parameter, product(S.NegativeOne, rate, Gradient(parameter))))
    reason = Reason(Rule.UPDATE, (parameter, rate))
    return Step(f"update:{parameter.name}", reason, parameter, (link,), quantity=parameter.name)


def _summed_up(step: Step) -> Step:
    return replace(step, key=f"summary:{step.key}", links=(Link(step.result),))


def _result(model: Model, step: Step) -> Result:
    sides = matrix_form(model, step.left, step.result)
    if sides is None:
        return Result(step, None)
    left, right = sides
    reason = _matrix_reason(right, step.key) if step.key.startswith("gradient:") else step.reason
    return Result(step, Step(f"matrix:{step.key}", reason, left, (Link(right),), quantity=step.quantity))


def _matrix_reason(right: Expr, key: str) -> Reason:
    def axes(factor: Expr) -> int:
        return max((entry.subscripts.count(ALL) for entry in entries(factor)), default=0)

    for factors in (node.args for node in walk(right) if isinstance(node, MatMul)):
        for factor in factors:
            if isinstance(factor, Transposed) and isinstance(factor.args[0], Entry) and axes(factor) == 2:
                return Reason(Rule.TRANSPOSE, factor.args, (key,))
        if [axes(factor) for factor in factors] == [1, 1]:
            return Reason(Rule.OUTER, (), (key,))
    return Reason(Rule.MATRIX, (), (key,))
