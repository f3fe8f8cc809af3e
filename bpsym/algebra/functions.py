"""The table of element-wise functions. A new activation is one entry with a `definition`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sympy import Expr, Function, FunctionClass, S, pi, sqrt

from .nodes import Holds


@dataclass(frozen=True)
class Builtin:
    name: str
    latex: str
    slopes: Callable[..., tuple[Expr, ...]]  # one derivative per argument, with the convention at any kink
    definition: Callable[[Expr], Expr] | None = None  # in simpler functions; None for a primitive
    activation: bool = False  # a layer's nonlinearity: its argument gets a name, and its slope a step of its own
    usual: Callable[[Expr], Expr] | None = None  # how a page introduces it, if not by `definition`
    arity: int = 1
    typed: bool = True  # False where only bpsym writes it
    unspecified: bool = False  # stands for any function: `definition` is a stand-in for checks, never shown


class Call(Function):
    """A function of the table, applied. Each entry has a subclass, which SymPy differentiates by `slopes`."""

    builtin: Builtin
    is_number = False

    def fdiff(self, argindex: int = 1) -> Expr:
        return self.builtin.slopes(*self.args)[argindex - 1]

    @classmethod
    def _should_evalf(cls, arg: Expr) -> int:
        return -1

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return call, (self.builtin.name, *self.args)


def call(name: str, *args: Expr) -> Expr:
    return _CLASSES[name](*args)


def is_call(expr: Expr, name: str) -> bool:
    return isinstance(expr, Call) and expr.builtin.name == name


def exp(u: Expr) -> Expr:
    return call("exp", u)


def sigmoid(u: Expr) -> Expr:
    return call("sigmoid", u)


def _step(u: Expr) -> Expr:
    """step(cu) = step(u) for c > 0."""
    return call("step", u.as_content_primitive()[1] if u.is_Mul else u)


def _normal_cdf(u: Expr) -> Expr:
    return (1 + call("erf", u / sqrt(2))) / 2


_TABLE = [
    Builtin("exp", r"\exp", lambda u: (exp(u),)),
    Builtin("log", r"\log", lambda u: (1 / u,)),
    Builtin("sin", r"\sin", lambda u: (call("cos", u),)),
    Builtin("cos", r"\cos", lambda u: (-call("sin", u),)),
    Builtin("erf", r"\mathrm{erf}", lambda u: (2 / sqrt(pi) * exp(-(u**2)),)),
    Builtin("abs", r"\mathrm{abs}", lambda u: (call("sign", u),)),
    Builtin("max", r"\max", lambda u, v: (_step(u - v), _step(v - u)), arity=2),
    Builtin("min", r"\min", lambda u, v: (_step(v - u), _step(u - v)), arity=2),
    Builtin("sign", r"\mathrm{sign}", lambda u: (S.Zero,), typed=False),  # -1, 0 or 1
    Builtin("step", r"\mathrm{step}", lambda u: (S.Zero,), typed=False),  # 0, 1/2 or 1: a tie is shared
    Builtin(
        "sigmoid",
        r"\sigma",
        lambda u: (sigmoid(u) * (1 - sigmoid(u)),),
        lambda u: 1 / (1 + exp(-u)),
        activation=True,
    ),
    Builtin(
        "tanh",
        r"\tanh",
        lambda u: (1 - call("tanh", u) ** 2,),
        lambda u: (exp(u) - exp(-u)) / (exp(u) + exp(-u)),
        activation=True,
    ),
    Builtin(
        "relu",
        r"\mathrm{ReLU}",
        lambda u: (Holds(">", u, 0),),
        lambda u: Holds(">", u, 0) * u,
        activation=True,
        usual=lambda u: call("max", 0, u),
    ),
    Builtin(
        "softplus",
        r"\mathrm{softplus}",
        lambda u: (sigmoid(u),),
        lambda u: call("log", 1 + exp(u)),
        activation=True,
    ),
    Builtin(
        "gelu",
        r"\mathrm{GELU}",
        lambda u: (_normal_cdf(u) + u * exp(-(u**2) / 2) / sqrt(2 * pi),),
        lambda u: u * _normal_cdf(u),
        activation=True,
    ),
    Builtin(
        "silu",
        r"\mathrm{SiLU}",
        lambda u: (sigmoid(u) * (1 + u * (1 - sigmoid(u))),),
        lambda u: u * sigmoid(u),
        activation=True,
    ),
    Builtin(
        "g",
        "g",
        lambda u: (call("g'", u),),
        lambda u: call("sin", u) + u / 2,
        activation=True,
        typed=False,
        unspecified=True,
    ),
    Builtin("g'", "g'", lambda u: (S.NaN,), lambda u: call("cos", u) + S.Half, typed=False, unspecified=True),
]

BUILTINS = {builtin.name: builtin for builtin in _TABLE}
_CLASSES = {name: FunctionClass(name, (Call,), {"builtin": builtin}) for name, builtin in BUILTINS.items()}
