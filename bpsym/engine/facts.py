"""Facts that shorten a formula: the author's assumptions, and sums that the forward equations make constant."""

from collections.abc import Callable

from sympy import Expr

from ..algebra.forms import plain
from ..algebra.indices import canonical, free_indices, substitute
from ..algebra.nodes import Entry, Factors, Holds, Reduction, Total, entries, names, reads_gradient, rebuild
from ..algebra.sums import contract, multiply_out, outer_index, pull
from ..model.structure import Model
from .recognise import match
from .rewrites import weight
from .steps import Link, Reason, Rule

MOST_UNFOLDED = 2  # definitions looked through
LONGEST_UNFOLDED = 12


def replace_parts(expr: Expr, replace: Callable[[Expr], Expr | None]) -> Expr:
    """`expr` with the outermost parts replaced for which `replace` gives something."""
    new = None if expr.is_Atom else replace(expr)
    return new if new is not None else rebuild(expr, [replace_parts(arg, replace) for arg in expr.args])


class Facts:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.proofs: dict[str, tuple[Expr, list[Link]]] = {}  # by the key of the step that will show each
        self._keys: dict[Expr, str | None] = {}
        self._rank = {name: rank for rank, name in enumerate(model.definitions)}

    def assumed(self, expr: Expr) -> Link | None:
        for number, assumption in enumerate(self.model.assumptions):
            fact = assumption.written
            short, long = sorted([plain(fact.left), plain(fact.right)], key=weight)
            if fact.relation == "==" and (new := _replace(expr, long, short)) != expr and weight(new) < weight(expr):
                return Link(new, Reason(Rule.USE_ASSUMPTION, (fact,), (f"assumption:{number}",)))
        return None

    def derived(self, expr: Expr) -> Link | None:
        used: list[str] = []

        def constant(part: Expr) -> Expr | None:
            if not isinstance(part, Total) or used:
                return None
            known = (key for key, (total, _) in self.proofs.items() if match(total, part) is not None)
            if (key := next(known, None) or self._prove(part)) is None:
                return None
            used.append(key)
            return self.proofs[key][1][-1].expr

        new = replace_parts(expr, constant)
        if not used:
            return None
        total, links = self.proofs[used[0]]
        return Link(new, Reason(Rule.USE_FACT, (Holds("==", total, links[-1].expr),), (used[0],)))

    def _prove(self, total: Total) -> str | None:
        if (form := canonical(total)) not in self._keys:
            self._keys[form] = None
            if links := self._unfold(total):
                key = self._keys[form] = f"fact:{len(self.proofs)}"
                self.proofs[key] = total, links
        return self._keys[form]

    def _unfold(self, total: Total) -> list[Link] | None:
        """The steps to a constant, by putting in the latest definitions one after another."""
        if reads_gradient(total) or weight(total) > LONGEST_UNFOLDED:
            return None
        expr = multiply_out(total)
        links = [Link(expr, Reason(Rule.COLLECT))] if expr != total else []
        for _ in range(MOST_UNFOLDED):
            name = max((name for name in names(expr) if name in self._rank), key=self._rank.__getitem__, default=None)
            equation = self.model.definitions.get(name or "")
            if equation is None or weight(equation.right) > LONGEST_UNFOLDED:
                return None
            reads = [entry for entry in entries(expr) if entry.name == name]
            if any(match(equation.left, entry) is None for entry in reads):
                return None
            shown = expr.xreplace({entry: Factors(equation.at(entry, equation.written)) for entry in reads})
            links.append(Link(shown, Reason(Rule.SUBSTITUTE, (equation.left,), (f"forward:{name}",))))
            expr = multiply_out(pull(plain(shown)))
            if (contracted := multiply_out(contract(expr, outer_index))) != expr:
                links += [Link(expr, Reason(Rule.COLLECT)), Link(contracted, Reason(Rule.CONTRACT))]
                expr = contracted
            if fact := self.assumed(expr):
                links += [Link(expr, Reason(Rule.COLLECT)), fact]
                expr = multiply_out(fact.expr)
            if not expr.has(Entry, Reduction) and expr.free_symbols <= set(self.model.size_symbols):
                return [*links, Link(expr, Reason(Rule.CANCEL))]
        return None


def _replace(expr: Expr, pattern: Expr, value: Expr) -> Expr:
    def instance(part: Expr) -> Expr | None:
        at = match(pattern, part)
        return None if at is None or not set(free_indices(value)) <= set(at) else substitute(value, at)

    return replace_parts(expr, instance)
