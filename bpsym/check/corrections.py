"""The right formula for the left side of a wrong one, from the checked derivation."""

from sympy import Expr

from ..algebra.nodes import Entry, Gradient, Partial, entries, rebuild
from ..engine.steps import Derivation, Step
from ..notation.names import Notation
from ..notation.printer import Printer
from ..notation.vocabulary import UNICODE

MOST_LINES = 3


def right_formula(derivation: Derivation, notation: Notation, subject: Expr, whole: bool) -> str:
    """Its step, in matrix form if the claim is about `whole` arrays, then those of the gradients that it uses."""
    printer = Printer(notation, UNICODE)
    results = [step for step in derivation.steps() if not step.key.startswith(("update", "matrix:update"))]
    results.sort(key=lambda step: step.key.startswith("matrix:") != whole)
    lines, wanted = list[str](), [_topic(subject)]
    for topic in wanted:
        step = next((step for step in results if topic is not None and _topic(step.left) == topic), None)
        if step is not None and len(lines) < MOST_LINES:
            lines.append(_line(printer, step))
            used = [_topic(entry) for entry in entries(step.result) if entry.is_gradient]
            wanted += [other for other in dict.fromkeys(used) if other not in wanted]
    return "\nwhere ".join(lines)


def _topic(expr: Expr) -> tuple[str, ...] | None:
    """What a side is about, whatever its subscripts."""
    if isinstance(expr, Gradient):
        return (expr.entry.gradient.name,)
    if isinstance(expr, Partial) and isinstance(expr.of, Entry):
        return expr.of.name, expr.entry.name
    return (expr.name,) if isinstance(expr, Entry) else None


def _line(printer: Printer, step: Step) -> str:
    def spelled_out(expr: Expr) -> Expr:
        """The person may not know our short names for gradients."""
        is_short = isinstance(expr, Entry) and expr.is_gradient
        return Gradient(expr.primal) if is_short else rebuild(expr, [spelled_out(arg) for arg in expr.args])

    return " = ".join(printer.math(spelled_out(side)) for side in (step.left, step.result))
