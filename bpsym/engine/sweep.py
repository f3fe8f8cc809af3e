"""The chain rule for one quantity: over the equations that read it, their gradient times the local derivative."""

from dataclasses import replace

from sympy import Expr, S

from ..algebra.equations import Equation
from ..algebra.forms import factors_of, plain, product, series, terms_of
from ..algebra.indices import free_indices
from ..algebra.nodes import Entry, Gradient, Partial, Terms, Total, entries, names, reads_gradient
from ..algebra.sums import any_index, contract, single_terms
from ..model.structure import Model, Role
from .graph import Graph
from .lemmas import Lemmas
from .order import Order, is_settled, joined
from .paths import Path, trace
from .rewrites import weight
from .simplify import Simplifier, can_substitute, substitution
from .steps import Link, Reason, Rule, Step, forward_key, start_name

CONSTANT = 1.5  # a scalar gradient up to this weight, such as λ/2m, is put in at once


class Sweep:
    def __init__(self, model: Model) -> None:
        self.model, self.graph, self.order = model, Graph(model), Order(model)
        self.simplifier = Simplifier(model, self.order)
        self.lemmas = Lemmas(model, self.simplifier, self.order)
        self.formulas: dict[str, Equation] = {}  # of every gradient so far, by `start_name`
        self._open: dict[str, Equation] = {}  # those that later steps may put in, by the gradient's name

    def derive(self, target: Entry) -> list[Step]:
        """The lemmas for the gradient by `target`, and then its step."""
        name = start_name(Equation(target, S.Zero))
        traced = (trace(self.model, self.simplifier, e, target) for e in self.graph.readers.get(target.name, []))
        paths = sorted((path for path in traced if path is not None), key=self._is_constant)
        steps: list[Step] = []
        remarks = self._remarks(target, paths)
        for path in paths:
            if self._is_constant(path) and self._open[path.reader.gradient.name].right == 0:
                continue
            lemmas, cited = self.lemmas.for_path(path, target, name, is_alone=len(paths) == 1)
            steps, remarks = steps + lemmas, remarks + cited

        links = _without_idle(self._working(target, paths), self.order)
        formula = self._record(name, target, links[-1].expr)
        # A stride is evaluated as a scatter, and read more easily as a sum between limits.
        if (solved := contract(formula.right, any_index)) != formula.right:
            links.append(Link(solved, Reason(Rule.CONTRACT)))
            if (single := single_terms(solved)) != solved:
                links.append(Link(single, Reason(Rule.SINGLE)))
        if self.model.output == target.name and [path.equation for path in paths] == [self.model.objective]:
            self._open.pop(formula.name, None)
            return steps

        steps += self.lemmas.facts(links, target.name)
        step = self.lemmas.step(f"gradient:{name}", self._opening(target, paths), Gradient(target), links, target.name)
        return [*steps, replace(step, remarks=tuple(dict.fromkeys(remarks)))]

    def _working(self, target: Entry, paths: list[Path]) -> list[Link]:
        at_once = [
            path for path in paths if self._is_constant(path) or len(paths) == 1 and self._is_inlined(target, path)
        ]
        links = self._chain(target, paths, at_once)
        further = self.simplifier.substituted(links[-1].expr, len(target.subscripts), self._open)
        if further and len(paths) == 1 and can_substitute(paths[0].reader.gradient, self._open):
            sooner = self._chain(target, paths, paths)  # what cancels in the end may cancel at the start
            if weight(sooner[-1].expr) <= weight(further[-1].expr):
                return sooner
        return links + further

    def _chain(self, target: Entry, paths: list[Path], at_once: list[Path]) -> list[Link]:
        """The chain rule, the same with each factor's value, and then its simplification."""
        objective = self.model.objective
        if [path.equation for path in paths] == [objective] and self.model.output is None:
            own = series(*(term for term in terms_of(objective.written) if target.name in names(term)))
            return [*([] if isinstance(own, Entry) else [Link(Partial(own, target))]), *paths[0].working]
        rule, values = [], []
        for path in paths:
            slope, upstream = self.order.arranged(path.slope), path.reader.gradient
            if path.equation is objective:
                rule.append(slope if self.model.output else Partial(objective.left, target))
                values.append(slope)
                continue
            rule.append(path.term(product(Gradient(path.reader), Partial(path.reader, target), path.limits)))
            if path in at_once:
                upstream = self._open[upstream.name].at(upstream, self._open[upstream.name].written)
            values.append(S.Zero if 0 in (upstream, slope) else path.term(joined(upstream, slope, path.limits)))
        shown = Terms(*values) if values[1:] else series(*values)  # a term that is 0 stays in sight
        length = sum(weight(plain(factor)) for value in values for factor in _factors(value))
        put_in = substitution(tuple(path.reader.gradient for path in at_once)) if at_once else None
        return [Link(series(*rule)), Link(shown, put_in), *self.simplifier.settled(shown, length)]

    def _is_constant(self, path: Path) -> bool:
        """Whether the reader's gradient is 0, or a short scalar such as λ/2m that needs no name."""
        if not can_substitute(path.reader.gradient, self._open):
            return False
        formula = self._open[path.reader.gradient.name].right
        return not free_indices(formula) and weight(formula) <= CONSTANT and not reads_gradient(formula)

    def _is_inlined(self, target: Entry, path: Path) -> bool:
        """Textbooks write δ straight from the next layer's δ, with no name for the activation's gradient."""
        if (
            target.name not in self.graph.error_terms
            or path.summed
            or not can_substitute(path.reader.gradient, self._open)
        ):
            return False
        formula = self._open[path.reader.gradient.name].right
        is_ours = self.model.quantities[target.name].role is Role.INTRODUCED and not self.model.time_sizes
        is_only_use = len(self.graph.live.intersection(names(path.equation.right))) == 1
        return is_only_use and not (reads_gradient(formula) and (formula.is_Add or is_ours))

    def _remarks(self, target: Entry, paths: list[Path]) -> list[Reason]:
        padded = [entry.name for path in paths for entry in entries(path.slope) if entry.name in self.model.padded]
        remarks = [Reason(Rule.PADDING, (self.model.element(name),)) for name in padded]
        if late := tuple(path.reader.gradient for path in paths if path.past_the_end):
            remarks.append(Reason(Rule.BOUNDARY, late))
        if len(paths) > 1 and (summed := [index for path in paths for index in path.summed]):
            remarks.append(Reason(Rule.SUMMED, (target, *summed)))
        if len(paths) > 1 and not self.model.output and any(path.equation is self.model.objective for path in paths):
            remarks.append(Reason(Rule.DIRECT, (Partial(Entry(self.model.cost), target),)))
        return remarks

    def _record(self, name: str, target: Entry, result: Expr) -> Equation:
        formula = self.formulas[name] = Equation(target.gradient, self.order.shown(result, target))
        if not formula.is_start and (target.name not in self.graph.error_terms or result == 0):
            self._open[formula.name] = formula
        return formula

    def _opening(self, target: Entry, paths: list[Path]) -> Reason:
        if not paths:
            return Reason(Rule.UNUSED, (target,))
        cites = tuple(forward_key(p.equation) for p in paths if p.equation.name in self.model.definitions)
        if len(paths) > 1:
            return Reason(Rule.PATHS, (target, *(path.reader for path in paths)), cites)
        (path,) = paths
        if path.equation is self.model.objective:
            return Reason(Rule.COST, (target,), cites)
        if path.summed:
            return Reason(Rule.FAN_OUT, (target, path.reader, *path.summed), cites)
        is_weight = self.model.quantities[target.name].role is Role.PARAMETER and path.reader.subscripts
        return Reason(Rule.APPEARS if is_weight else Rule.ONE_PATH, (target, path.reader), cites)


def _factors(shown: Expr) -> list[Expr]:
    return [*_factors(shown.body), Entry("sum")] if isinstance(shown, Total) else factors_of(shown)


def _without_idle(links: list[Link], order: Order) -> list[Link]:
    """Drop a link that only tidies the one before, unless the chain would end on an untidy one."""
    kept = [link for number, link in enumerate(links) if link.reason or number < 2]
    if kept[-1] is links[-1] or is_settled(order.arranged(kept[-1].expr)):
        return kept
    return [*(kept if kept[-1].reason else kept[:-1]), links[-1]]
