"""The layer mark in a name: `Theta2` is Theta of layer 2, and `Theta@l-1` is Theta of the layer before any layer l."""

import re

from sympy import Expr, Integer, S, Symbol

ANY_LAYER, LAST_LAYER = Symbol("l"), Symbol("L")


def split_layer(name: str) -> tuple[str, Expr | None]:
    """A name's stem and its layer, if it has one. The size `s_2` has the stem `s_`."""
    if found := re.fullmatch(r"(.+)@([lL])([+-]\d+)?", name):
        return found[1], Symbol(found[2]) + int(found[3] or 0)
    if found := re.fullmatch(r"(.*[^0-9])(0|[1-9][0-9]{0,5})", name):
        return found[1], Integer(int(found[2]))
    return name, None


def join_layer(stem: str, layer: Expr) -> str:
    offset, letter = layer.as_coeff_Add()
    if letter is S.Zero:
        return f"{stem}{offset}"
    return f"{stem}@{letter}{int(offset):+d}" if offset else f"{stem}@{letter}"
