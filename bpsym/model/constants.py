"""Numbers in equations: exact, real, and small enough to compute with."""

from fractions import Fraction

from sympy import Expr, Pow, Rational, S

from ..algebra.forms import factors_of, plain
from ..errors import InputError, Place
from ..limits import EXPONENT, NUMBER_DIGITS
from .syntax import Syntax


def number(syntax: Syntax) -> Expr:
    digits, _, exponent = syntax.text.lower().partition("e")
    if len(digits) > NUMBER_DIGITS or len(exponent) > 4:
        raise _too_large(syntax.place)
    return vetted(Rational(*Fraction(syntax.text).as_integer_ratio()), syntax.place)


def power(base: Expr, exponent: Expr, place: Place) -> Expr:
    """`base ^ exponent`. SymPy works constant powers out at once, so their size is bounded first."""
    value = plain(exponent)
    if value.is_number:
        has_constant = any(factor.is_number for factor in factors_of(plain(base)))
        if abs(value) > EXPONENT or has_constant and value.is_Rational and value.q > EXPONENT:
            problem = f"this power is past the limit: at most {EXPONENT:,}, and roots of constants likewise"
            raise InputError(problem, "Declare the exponent under [inputs] and give it a value.", place)
        exponent = value
    return vetted(Pow(base, exponent), place)


def vetted(expr: Expr, place: Place | None) -> Expr:
    value = plain(expr)
    if value.has(S.ComplexInfinity, S.NaN):
        raise InputError("this divides by zero", "Check the divisor.", place)
    if value.has(S.ImaginaryUnit) or any(p.base.is_negative and p.exp.is_integer is False for p in value.atoms(Pow)):
        raise InputError("this is a root of a negative number", "Check the sign.", place)
    if any(max(abs(n.p), n.q) > 10**NUMBER_DIGITS for n in value.atoms(Rational)):
        raise _too_large(place)
    return expr


def _too_large(place: Place | None) -> InputError:
    return InputError(f"this number has more than the limit of {NUMBER_DIGITS} digits", "Use a smaller one.", place)
