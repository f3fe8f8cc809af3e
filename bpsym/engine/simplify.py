"""From a formula to its textbook form, one named rewrite at a time."""

from collections.abc import Callable, Mapping

from sympy import Add, Expr, Mul

from ..algebra.equations import Equation
from ..algebra.forms import is_subtracted, plain
from ..algebra.nodes import Entry, Factors, Gradient, Holds, Total, entries, walk
from ..algebra.sums import contract, decided, multiply_out, outer_index, pull, split_at_deltas
from ..model.structure import Model
from . import rewrites
from .facts import Facts
from .order import Order
from .recognise import Recogniser, match
from .rewrites import weight
from .steps import Link, Reason, Rule, gradient_key

MOST_REWRITES = 12
LONGEST_SUBSTITUTED = 40
WORTH_SUBSTITUTING = 0.75  # of the length before anything cancels
WORTH_A_STATISTIC = 0.95


class Simplifier:
    def __init__(self, model: Model, order: Order) -> None:
        self.order, self.facts = order, Facts(model)
        self._recognise = Recogniser(model)

    def links(self, expr: Expr, contracting: bool = True) -> list[Link]:
        """Each link is the one before, rewritten; none if `expr` is already as simple as we can make it."""
        links: list[Link] = []
        solved: list[Holds] = []
        if contracting and (contracted := contract(expr, outer_index, solved)) != expr:
            if (split := split_at_deltas(expr)) != expr:
                links.append(Link(pull(split), Reason(Rule.SPLIT)))
            links.append(Link(pull(decided(contracted)), Reason(Rule.CONTRACT if solved else Rule.MERGE)))
        for _ in range(MOST_REWRITES):
            expr = links[-1].expr if links else expr
            if (link := self._rewrite(expr)) is None:
                break
            links.append(link)
        return links

    def settled(self, shown: Expr, length: float) -> list[Link]:
        """The links after formulas were put in, to a total weight of `length`: what cancels goes first."""
        bare = decided(plain(shown))
        if weight(bare) < length - 0.9:
            return [Link(pull(bare), Reason(Rule.CANCEL)), *self.links(pull(bare))]
        first = [Link(bare), *filter(None, [self.recognised(bare)])]
        return first + self.links(first[-1].expr)

    def recognised(self, expr: Expr) -> Link | None:
        found: list[Entry] = []
        new = self._recognise(expr, found)
        found = list({entry.name: entry for entry in reversed(found)}.values())
        return (
            Link(new, Reason(Rule.RECOGNISE, tuple(found), tuple(f"forward:{e.name}" for e in found)))
            if found
            else None
        )

    def substituted(self, expr: Expr, rank: int, formulas: Mapping[str, Equation]) -> list[Link]:
        """Put in the formulas of the gradients in `expr` if much cancels then: first a layer's statistics, which have
        fewer axes than `rank`, then all of them.
        """
        known = [entry for entry in entries(expr) if can_substitute(entry, formulas)]
        statistics = [entry for entry in known if len(entry.subscripts) < rank]
        for group in filter(None, dict.fromkeys([tuple(statistics), tuple(known)])):
            values = {entry: formulas[entry.name].at(entry, formulas[entry.name].written) for entry in group}
            length = weight(expr) + sum(weight(plain(values[node])) - 1 for node in walk(expr) if node in values)
            if length > LONGEST_SUBSTITUTED:
                continue
            shown = expr.xreplace({entry: Factors(value) for entry, value in values.items()})
            links = [Link(shown, substitution(group)), *self.settled(shown, length)]
            worth = WORTH_SUBSTITUTING if group != tuple(statistics) else WORTH_A_STATISTIC
            if weight(links[-1].expr) <= max(weight(expr) + 0.5, worth * length):
                return links + self.substituted(links[-1].expr, rank, formulas)
        return []

    def _rewrite(self, expr: Expr) -> Link | None:
        def by(rule: Rule, rewrite: Callable[[Expr], Expr]) -> Link | None:
            new = rewrite(expr)
            return None if new == expr else Link(new, Reason(rule))

        return (
            by(Rule.PULL, pull)
            or by(Rule.CANCEL, lambda e: decided(rewrites.cancel(e)))
            or self.recognised(expr)
            or self._fact(expr)
            or by(Rule.COLLECT, self._split)
            or by(Rule.FACTOR, rewrites.factor)
            or by(Rule.COLLECT, rewrites.collect)
            or by(Rule.TURN, self._turned)
        )

    def _fact(self, expr: Expr) -> Link | None:
        return self.facts.assumed(expr) or self.facts.derived(expr)

    def _split(self, expr: Expr) -> Expr:
        """Σ (p - y) = Σ p - Σ y, where a fact tells one of those."""
        if not any(total.body.is_Add for total in expr.atoms(Total)) or weight(expr) > LONGEST_SUBSTITUTED:
            return expr
        return split if self._fact(split := multiply_out(expr)) else expr

    def _turned(self, expr: Expr) -> Expr:
        """-(y - p) is p - y, unless the difference is the author's."""
        varying = [factor for factor in Mul.make_args(expr) if entries(factor)]
        if len(varying) != 1 or not is_subtracted(expr) or not (bracket := varying[0]).is_Add:
            return expr
        if self.order.is_authors(bracket) or not any(map(is_subtracted, bracket.args)):
            return expr
        return -expr / bracket * Add(*(-term for term in bracket.args))


def can_substitute(entry: Entry, formulas: Mapping[str, Equation]) -> bool:
    """Whether a gradient's formula can stand for this entry: it lies on its axes, and no window is involved."""
    formula = formulas.get(entry.name)
    if formula is None or match(formula.left, entry) is None:
        return False
    limits = (node for node in walk(formula.right) if isinstance(node, Holds) and node.on_positions)
    return not any(side.is_Add or side.is_Mul for limit in limits for side in (limit.left, limit.right))


def substitution(gradients: tuple[Entry, ...]) -> Reason:
    once = {entry.name: entry for entry in reversed(gradients)}.values()
    return Reason(Rule.SUBSTITUTE, tuple(Gradient(e.primal) for e in once), tuple(gradient_key(e.primal) for e in once))
