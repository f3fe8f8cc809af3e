"""Syntax trees as text, and with one part changed."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from ...algebra.nodes import GRADIENT_MARK
from ...model.syntax import Syntax

Edit = Callable[[Syntax], Iterable[tuple[str, Syntax]]]  # other versions of one node, each with what it changes


def edited(syntax: Syntax, edit: Edit) -> Iterator[tuple[str, Syntax]]:
    """Every tree that differs by one edit of one value, outer ones first. Subscripts and limits are not values."""
    yield from edit(syntax)
    values = {"entry": 0, "derivative": 0, "ones": 0, "element": 1}.get(syntax.kind, len(syntax.parts))
    values = 1 if syntax.kind == "call" and syntax.text in ("sum", "mean", "amax") else values
    for number in range(values):
        yield from ((what, with_part(syntax, number, new)) for what, new in edited(syntax.parts[number], edit))


def with_part(syntax: Syntax, number: int, part: Syntax) -> Syntax:
    return replace(syntax, parts=(*syntax.parts[:number], part, *syntax.parts[number + 1 :]))


def everywhere(syntax: Syntax, change: Callable[[Syntax], Syntax]) -> Syntax:
    """The tree with `change` applied to each node, inner ones first."""
    return change(replace(syntax, parts=tuple(everywhere(part, change) for part in syntax.parts)))


def shown(syntax: Syntax, cost: str = "") -> str:
    """In the syntax of equations, for a message."""
    parts = [shown(part, cost) for part in syntax.parts]
    held = [f"({s})" if p.kind in ("sum", "signed", "compare") else s for s, p in zip(parts, syntax.parts, strict=True)]
    match syntax.kind:
        case "name" | "entry":
            name = syntax.text.removeprefix(GRADIENT_MARK).rstrip("′")
            text = f"{name}[{','.join(parts)}]" if parts else name
            return f"grad({text})" if syntax.text.startswith(GRADIENT_MARK) else text
        case "derivative":
            return f"grad({parts[1]})" if parts[0] == cost else f"diff({parts[0]}, {parts[1]})"
        case "sum" | "product" | "compare":
            signs = [syntax.text] if syntax.kind == "compare" else syntax.text
            return held[0] + "".join(
                f" {sign} {part}".replace("   ", " ") for sign, part in zip(signs, held[1:], strict=True)
            )
        case "signed":
            return syntax.text + held[0]
        case "power" | "transpose" | "element":
            base = f"({parts[0]})" if syntax.parts[0].kind == "product" else held[0]
            return base + {"power": "^" + held[-1], "transpose": ".T"}.get(syntax.kind, f"[{','.join(parts[1:])}]")
        case "call" | "slope" | "ones" | "group":
            return {"slope": syntax.text + "'", "ones": "ones"}.get(syntax.kind, syntax.text) + f"({', '.join(parts)})"
    return "..".join(parts) or syntax.text or ":"
