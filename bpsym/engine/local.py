"""The derivative of one right side by one entry. SymPy differentiates; the indices are ours."""

from functools import cache, lru_cache

from sympy import Add, Dummy, Expr, Mul, Pow, S, log, powsimp

from ..algebra.forms import factors_of, plain, product, series
from ..algebra.functions import call
from ..algebra.indices import free_indices, rebind, total
from ..algebra.nodes import Entry, Holds, Maximum, Node, Partial, Total, names, rebuild
from ..algebra.ranges import equal
from .steps import Link, Reason, Rule


def derivative(expr: Expr, target: Entry) -> Expr:
    """∂expr/∂target with every other entry held fixed. A read of the target gives a Kronecker delta per axis."""
    if isinstance(expr, Holds) or target.name not in names(expr):
        return S.Zero
    if isinstance(expr, Entry):
        return Mul(*map(equal, expr.subscripts, target.subscripts))
    if isinstance(expr, Total | Maximum):
        inner = rebind(expr, free_indices(target))
        slope = derivative(inner.body, target)
        if isinstance(expr, Total) or slope == 0:
            return total(slope, inner.indices)
        wins = Holds("==", inner.body, expr)  # the largest elements share the gradient equally
        return total(wins * slope, inner.indices) / Total(wins, *inner.indices)
    leaves: dict[Expr, Dummy] = {}
    scalar = _with_symbols(expr, leaves)
    slopes = [(symbol, derivative(leaf, target)) for leaf, symbol in leaves.items()]
    back = {symbol: leaf for leaf, symbol in leaves.items()}
    return Add(*(_diff(scalar, symbol).xreplace(back) * slope for symbol, slope in slopes if slope != 0))


def by_parts(written: Expr, target: Entry) -> Link | None:
    """The product or quotient rule with the parts' derivatives left open, if several factors read the target."""
    factors = factors_of(written)
    varying = [n for n, factor in enumerate(factors) if not isinstance(factor, Holds) and target.name in names(factor)]
    if len(varying) < 2:
        return None
    terms, rule = [], Rule.PRODUCT
    for number in sorted(varying, key=lambda n: _is_reciprocal(factors[n])):
        part, rest = factors[number], Mul(*map(plain, factors[:number] + factors[number + 1 :]))
        if _is_reciprocal(part):
            part, rest, rule = part.base, -rest * plain(part) ** 2, Rule.QUOTIENT
        terms.append(product(rest, derivative(part, target) if isinstance(part, Entry) else Partial(part, target)))
    return Link(series(*terms), Reason(rule))


def _is_reciprocal(factor: Expr) -> bool:
    return bool(factor.is_Pow and factor.exp == -1)


def _with_symbols(expr: Expr, leaves: dict[Expr, Dummy]) -> Expr:
    """`expr` as a scalar formula, with a symbol for each entry, reduction and comparison."""
    if isinstance(expr, Node):
        return leaves.setdefault(expr, _symbol(len(leaves)))
    return rebuild(expr, [_with_symbols(arg, leaves) for arg in expr.args])


@cache
def _symbol(number: int) -> Dummy:
    """The same in every formula, so that like layers share one derivative."""
    return Dummy()


@lru_cache(maxsize=1 << 12)
def _diff(scalar: Expr, symbol: Dummy) -> Expr:
    slope = scalar.diff(symbol)
    if all(power.exp.is_Number for power in scalar.atoms(Pow)):
        return slope
    # SymPy gives p u^p / u, which is undefined at 0, and its own logarithm.
    return powsimp(slope, combine="exp", deep=True).replace(log, lambda u: call("log", u))
