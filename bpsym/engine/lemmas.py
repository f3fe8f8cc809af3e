"""The steps that a gradient's step cites: an activation's slope, a local derivative, a fact. Each is shown once."""

from collections.abc import Iterable
from dataclasses import replace

from sympy import Expr, Mul

from ..algebra.equations import Equation
from ..algebra.forms import plain
from ..algebra.functions import Call
from ..algebra.indices import free_indices, lettered, substitute
from ..algebra.nodes import Entry, Holds, Index, Maximum, Partial, Reduction, entries, names, walk
from ..algebra.sums import any_index, contract, outer_index
from ..model.structure import Model
from .local import by_parts, derivative
from .order import Order
from .paths import Path
from .rewrites import weight
from .simplify import Simplifier
from .steps import Link, Reason, Rule, Step, forward_key, start_name

OBVIOUS = 5  # a local derivative up to this weight needs no step of its own


class Lemmas:
    def __init__(self, model: Model, simplifier: Simplifier, order: Order) -> None:
        self.model, self.simplifier, self.order = model, simplifier, order
        self._shown: set[str] = set()

    def step(self, key: str, reason: Reason, left: Expr, links: Iterable[Link], quantity: str) -> Step:
        """A step with its sides in order, none the same as the one before."""
        kept: list[Link] = []
        for link in links:
            side = self.order.shown(link.expr, left)
            if not kept or side != kept[-1].expr:
                kept.append(
                    Link(side, link.reason and self._shown_reason(link.reason, kept[-1].expr if kept else left, side))
                )
        return Step(key, reason, left, tuple(kept), quantity=quantity)

    def for_path(self, path: Path, target: Entry, name: str, is_alone: bool) -> tuple[list[Step], list[Reason]]:
        """The steps that must come before this path is used, and the remarks that cite them."""
        steps, remarks = [], []
        reading = [
            node
            for node in walk(path.equation.right)
            if isinstance(node, Call | Maximum) and target.name in names(node)
        ]
        for node in reading:
            if isinstance(node, Maximum):
                remarks.append(Reason(Rule.TIES))
                continue
            shown, key = self.order.shown(node, path.equation.left), f"slope:{node.builtin.name}"
            if node.builtin.activation and not node.builtin.unspecified and isinstance(node.args[0], Entry):
                steps += [self._slope(key, node, path.equation, target.name)] if self._is_new(key) else []
                remarks.append(Reason(Rule.USE_SLOPE, (shown,), (key,)))
            if node.builtin.name in ("relu", "abs", "max", "min"):
                remarks.append(Reason(Rule.KINK, (shown,)))
        is_own_step = path.equation is self.model.objective and (is_alone or self.model.output)
        if not is_own_step and self._needs_step(path, reading):
            steps += self.facts(path.working, target.name)
            key = f"local:{start_name(path.equation)}:{name}"
            reason = Reason(Rule.LOCAL, (path.reader, target), (forward_key(path.equation),))
            rule = by_parts(self._at_reader(path, target), target) if len(path.working) > 1 else None
            links = [*filter(None, [rule]), *path.working]
            step = self.step(key, reason, Partial(path.reader, target), links, target.name)
            own = [remark for remark in remarks if remark.rule is Rule.TIES]
            own += [Reason(Rule.DIRECT, (step.left,))] if path.equation is self.model.objective else []
            steps.append(replace(step, remarks=tuple(own)))
            remarks.append(Reason(Rule.USE_LOCAL, (), (key,)))
        return steps, remarks

    def facts(self, links: Iterable[Link], quantity: str) -> list[Step]:
        """The facts that these links are the first to use."""
        steps = []
        for key in (link.reason.cites[0] for link in links if link.reason and link.reason.rule is Rule.USE_FACT):
            if self._is_new(key):
                total, proof = self.simplifier.facts.proofs[key]
                letters = lettered(free_indices(total), self.model.reserved)
                left = self._alone(total)
                proof = [replace(link, expr=substitute(link.expr, letters)) for link in proof]
                steps.append(self.step(key, Reason(Rule.FACT, (left,)), left, proof, quantity))
        return steps

    def _at_reader(self, path: Path, target: Entry) -> Expr:
        """The right side that a path differentiates, with its sums' indices clear of the target's."""
        written = path.equation.at(path.reader, path.equation.written)
        return self.order.shown(written, Partial(path.reader, target))

    def _is_new(self, key: str) -> bool:
        return not (key in self._shown or self._shown.add(key))  # type: ignore[func-returns-value]

    def _alone(self, expr: Expr) -> Expr:
        """`expr` lettered to stand by itself."""
        expr = substitute(expr, lettered(free_indices(expr), self.model.reserved))
        return self.order.shown(expr, expr)

    def _shown_reason(self, reason: Reason, before: Expr, after: Expr) -> Reason:
        """The reason that leads from one side to the next, in the letters of those sides."""
        if reason.rule is Rule.RECOGNISE:
            found = {entry.name for entry in reason.subjects}
            if new := [entry for entry in entries(after) if entry.name in found and entry not in entries(before)]:
                return replace(reason, subjects=tuple(new))
        if reason.rule is Rule.CONTRACT:
            solved: list[Holds] = []
            for choose in (outer_index, any_index):
                if not solved:
                    contract(plain(before), choose, solved)
            return replace(reason, subjects=tuple(dict.fromkeys(solved)))
        return replace(reason, subjects=tuple(map(self._alone, reason.subjects)))

    def _needs_step(self, path: Path, reading: list[Expr]) -> bool:
        is_shifted = path.limits != 1 or path.past_the_end
        is_activation = len(reading) == 1 and isinstance(reading[0], Call) and reading[0].builtin.activation
        if is_shifted or is_activation and len(path.working) <= 2:
            return False
        has_delta = any(isinstance(f, Holds) and f.on_positions for f in Mul.make_args(path.slope))
        return len(path.working) > 1 or has_delta or path.slope.has(Reduction) or weight(path.slope) > OBVIOUS

    def _slope(self, key: str, applied: Call, equation: Equation, quantity: str) -> Step:
        """From the function's definition to its slope, and on to the forward output where that is in it."""
        builtin, (argument,) = applied.builtin, applied.args
        is_whole = equation.right == applied and argument.subscripts == equation.left.subscripts
        if not all(isinstance(at, Index) for at in argument.subscripts) or len(entries(argument)) > 1:
            argument = self.model.element(argument.name)
        assert builtin.definition is not None
        applied, definition, (slope,) = applied.func(argument), builtin.definition(argument), builtin.slopes(argument)
        links = [
            Link(Partial(definition, argument)),
            *filter(None, [by_parts(definition, argument)]),
            Link(derivative(definition, argument), Reason(Rule.DIFFERENTIATE)),
            Link(self.order.arranged(slope).xreplace({applied: definition}), Reason(Rule.REWRITE)),
            is_whole and self.simplifier.recognised(slope) or Link(slope),
        ]
        left = Partial(equation.left if is_whole else applied, argument)
        return self.step(key, Reason(Rule.SLOPE, (applied,)), left, links, quantity)
