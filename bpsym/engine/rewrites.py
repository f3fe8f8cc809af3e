"""Rewrites that need no knowledge of the model, and the measure by which one form is simpler than another."""

from functools import lru_cache
from itertools import permutations

from sympy import Add, Expr, Mul, S

from ..algebra.indices import substitute
from ..algebra.nodes import Entry, Holds, Index, Reduction, entries, rebuild, walk
from ..algebra.sums import is_delta, multiply_out

LONGEST_COLLECTED = 60


@lru_cache(maxsize=1 << 16)
def weight(expr: Expr) -> float:
    """Roughly the number of symbols that a reader takes in."""
    if isinstance(expr, Entry) or isinstance(expr, Holds) and expr.on_positions:
        return 1
    if expr.is_Atom:
        return 0 if expr in (1, -1) else 0.0625 if expr.is_Number else 0.25
    if isinstance(expr, Reduction):
        return 1 + weight(expr.body)
    if expr.is_Pow:
        extra = 0 if expr.exp == -1 else 0.25 if expr.exp in (S.Half, -S.Half) else 1
        return weight(expr.base) + weight(expr.exp) + extra
    return sum(weight(arg) for arg in expr.args if isinstance(arg, Expr)) + (
        0 if expr.is_Mul else 0.125 if expr.is_Add else 1
    )


def powers(expr: Expr) -> dict[Expr, Expr]:
    """A product as bases with numeric exponents, its number left out."""
    split = (f.as_base_exp() if f.is_Pow and f.exp.is_Number else (f, S.One) for f in Mul.make_args(expr))
    return {base: exponent for base, exponent in split if not (base.is_Number and exponent == 1)}


def divisors(expr: Expr) -> list[Expr]:
    return [base for base, exponent in powers(expr).items() if exponent < 0]


def cancel(expr: Expr) -> Expr:
    """b (x/b + y) = x + b y: a factor moves into a bracket where it meets its own reciprocal."""
    expr = _on_diagonal(rebuild(expr, [cancel(arg) for arg in expr.args]))
    if expr.is_Mul:
        for bracket in (factor for factor in expr.args if factor.is_Add):
            below = {base for term in bracket.args for base in divisors(term)}
            moved = Mul(*(base**n for base, n in powers(expr).items() if n > 0 and base in below and entries(base)))
            if moved != 1:
                return expr / moved / bracket * Add(*(term * moved for term in bracket.args))
    return expr


def _on_diagonal(expr: Expr) -> Expr:
    """[i = j] a_ij / a_ii = [i = j]: beside a delta, one index may stand for the other."""
    for delta in filter(is_delta, Mul.make_args(expr)):
        for old, new in permutations((delta.left, delta.right)):
            if isinstance(old, Index) and isinstance(new, Index) and old.size == new.size:
                moved = delta * substitute(expr / delta, {old: new})
                if weight(moved) < weight(expr):
                    return moved
    return expr


def factor(expr: Expr) -> Expr:
    """a b + a c = a (b + c), wherever that is shorter."""
    if isinstance(expr, Entry | Holds):
        return expr
    expr = rebuild(expr, [factor(arg) for arg in expr.args])
    if not expr.is_Add:
        return expr
    tables = [powers(term) for term in expr.args]
    # A factor may be undefined where a comparison beside it is 0, so it stays beside it.
    guarded = any(isinstance(base, Holds) and not base.on_positions for table in tables for base in table)
    common = S.One
    for base in tables[0]:
        exponents = [table.get(base, S.Zero) for table in tables]
        if min(exponents) > 0 or max(exponents) < 0:
            part = base ** min(exponents, key=abs)
            common *= part if not guarded or isinstance(part, Entry) or not entries(part) else 1
    numbers = [term.as_coeff_Mul()[0] for term in expr.args]
    if len(set(map(abs, numbers))) == 1:
        common *= max(numbers)
    factored = common * Add(*(term / common for term in expr.args))
    return factored if weight(factored) < weight(expr) else expr


def collect(expr: Expr) -> Expr:
    """Multiply out, collect and factor again, if terms cancel on the way."""
    read = [node for node in walk(expr) if isinstance(node, Entry)]
    if not expr.has(Add) or len({entry.name for entry in read}) == len(read) or weight(expr) > LONGEST_COLLECTED:
        return expr
    collected = factor(multiply_out(expr))
    return collected if weight(collected) < weight(expr) - 0.9 else expr
