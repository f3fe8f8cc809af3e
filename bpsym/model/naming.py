"""Names for the parts of an equation that a textbook would name: a pre-activation, an inner softmax or product."""

from collections.abc import Collection
from itertools import chain, count

from sympy import Expr

from ..algebra.equations import Equation
from ..algebra.forms import factors_of
from ..algebra.functions import Call, is_call
from ..algebra.indices import canonical, free_indices, lettered, substitute, unshadow
from ..algebra.layers import split_layer
from ..algebra.nodes import Entry, Holds, Index, Total, entries, rebuild
from ..errors import InputError, Place
from ..limits import AXES
from .constants import vetted
from .elaborate import Elaborator
from .scope import Scope
from .structure import Quantity, Role
from .syntax import Syntax
from .tensors import Tensor


def finished(left: Entry, written: Expr, taken: Collection[str], place: Place | None) -> Equation:
    """An equation with every index lettered for the page."""
    if len(left.subscripts) > AXES:
        raise InputError(f"this has more than the limit of {AXES} axes", "Sum over some first.", place)
    letters = lettered([index for index in left.subscripts if isinstance(index, Index)], taken)
    around = {*taken, *(index.name for index in letters.values())}
    return Equation(substitute(left, letters), unshadow(substitute(vetted(written, place), letters), around), place)


class NamingElaborator(Elaborator):
    """Reads the right side of one equation, and splits off the parts that get names as equations of their own."""

    def __init__(self, scope: Scope, statement: Syntax, known: dict[Expr, str], taken: set[str]) -> None:
        super().__init__(scope)
        self.statement, self.known, self.taken = statement, known, taken
        self.introduced: list[Equation] = []
        self._made: list[Index] = []

    def index(self, letter: str, size: Expr) -> Index:
        self._made.append(super().index(letter, size))
        return self._made[-1]

    def named(self, tensor: Tensor, letter: str, syntax: Syntax) -> Tensor:
        if self.guarded or letter == "p" and syntax is self.statement.parts[1]:
            return tensor
        tensor = tensor._replace(expr=self.unnested(tensor.expr))
        free = free_indices(tensor.expr)
        indices = [index for index in self._made if index in free and index not in tensor.axes] + list(tensor.axes)
        form = canonical(
            substitute(tensor.expr, {index: Index(f"${n}", index.size) for n, index in enumerate(indices)})
        )
        if form not in self.known:
            name = self.known[form] = self._fresh(letter)
            self.taken.add(name)
            self.scope.quantities[name] = Quantity(name, Role.INTRODUCED, tuple(index.size for index in indices))
            self.introduced.append(finished(Entry(name, *indices), tensor.expr, self.taken, self.statement.place))
        return tensor._replace(expr=Entry(self.known[form], *indices))

    def unnested(self, expr: Expr, is_inside: bool = False) -> Expr:
        """Name each weighted sum or activation inside a sum, power or logarithm: a step then takes one derivative."""
        if any(isinstance(factor, Holds) for factor in factors_of(expr)):  # it may be undefined where that is 0
            return expr
        if is_inside and isinstance(expr, Total) and _is_weighted_sum(expr):
            return self.named(Tensor(expr), "u", self.statement).expr
        if is_inside and isinstance(expr, Call) and expr.builtin.activation and entries(expr):
            return self.named(Tensor(expr), "a", self.statement).expr
        is_inside |= isinstance(expr, Total) or is_call(expr, "log") or bool(expr.is_Pow and expr.exp.is_positive)
        return rebuild(expr, [self.unnested(arg, is_inside) for arg in expr.args])

    def _fresh(self, letter: str) -> str:
        """`z2` beside `a2`, `z_h` beside `h`."""
        owner = self.statement.parts[0].text
        layer = split_layer(owner)[1]
        first = [] if layer is None else [f"{letter}{layer}"]
        more = (f"{letter}_{owner}_{n}" for n in count(2))
        return next(n for n in chain(first, (f"{c}_{owner}" for c in letter + "vw"), more) if n not in self.taken)


def _is_weighted_sum(total: Total) -> bool:
    return sum(bool(entries(factor)) for factor in factors_of(total.body)) > 1
