"""Which equations read which quantities, and so which gradients there are to derive."""

from itertools import pairwise

from ..algebra.equations import Equation
from ..algebra.functions import Call
from ..algebra.nodes import Entry, Total, names, walk
from ..model.structure import Model, Role


class Graph:
    def __init__(self, model: Model) -> None:
        self.model = model
        equations = [e for e in model.equations if e.name != model.cost]
        defining: dict[str, list[str]] = {}
        self._reading: dict[str, list[str]] = {}
        for equation in [*equations, model.objective]:
            for name in names(equation.right):
                defining.setdefault(equation.name, []).append(name)
                self._reading.setdefault(name, []).append(equation.name)
        self.live = _reached([model.cost], defining) & _reached(list(model.wrt), self._reading)

        # The equations on a way from `wrt` to the cost, last to first; the cost's own use of a name comes last.
        self.equations = [e for e in reversed(equations) if e.name in self.live and self.live & set(names(e.right))]
        self.readers: dict[str, list[Equation]] = {}
        for equation in [*self.equations, model.objective]:
            for name in names(equation.right):
                self.readers.setdefault(name, []).append(equation)
        self.error_terms = frozenset(e.name for e in self.equations if self._is_pre_activation(e))

    def is_stack(self, terms: list[str]) -> bool:
        """Whether these error terms are layers on top of each other, the first of them just under the cost."""
        top = {name for reader in self._reading[terms[0]] for name in (reader, *self._reading.get(reader, ()))}
        is_chain = all(upper in _reached([lower], self._reading, upper) for upper, lower in pairwise(terms))
        return is_chain and self.model.cost in top

    def _is_pre_activation(self, equation: Equation) -> bool:
        """A weighted input that only goes into an activation or a softmax. Its gradient is the error term δ."""
        roles = [self.model.quantities[name].role for name in names(equation.right)]
        readers = self.readers[equation.name]
        if Role.PARAMETER not in roles or len(readers) > 1 or equation.right.has(Call) or equation.is_start:
            return False
        right = readers[0].right
        calls = [node for node in walk(right) if isinstance(node, Call) and equation.name in names(node)]
        if any(node.builtin.activation for node in calls):
            return True
        if readers[0] is self.model.objective:
            return False
        return (
            equation.right.has(Total) and names(right) == [equation.name] and (bool(calls) or isinstance(right, Entry))
        )


def _reached(start: list[str], edges: dict[str, list[str]], goal: str | None = None) -> set[str]:
    found, pending = set(start), list(start)
    while pending and goal not in found:
        new = set(edges.get(pending.pop(), [])) - found
        found |= new
        pending += new
    return found
