"""Sets a label's letters one by one, for SVG, which has no mathematics."""

from dataclasses import dataclass, replace

from ...notation.boxes import Box, Fenced, Line, Scripts, Styled
from ...notation.glyphs import ACCENTS, GREEK
from ...notation.vocabulary import LATEX, UNICODE

_SPACING = dict(zip("\u0302\u0303\u0304\u0306\u0307\u0308\u030c\u20d7\u20d6", "ˆ˜¯˘˙¨ˇ→←", strict=True))
_SHORT = {
    *"acegmnopqrsuvwxyz",
    *(rf"\{name}" for name in ["alpha", "gamma", "epsilon", "eta", "mu", "nu", "pi", "rho", "sigma", "tau", "omega"]),
}
_SCRIPT = 0.75


@dataclass(frozen=True)
class Run:
    """Text that is centred on `x`, on the baseline `y`, and stretched to `width` if that is set."""

    text: str
    x: float
    y: float
    size: float
    italic: bool = False
    width: float = 0


def runs(line: Line, x: float, y: float, size: float) -> list[Run]:
    """A line centred on `x`."""
    placed, width = _set(line, size)
    return _moved(placed, x - width / 2, y)


def _set(line: Line, size: float) -> tuple[list[Run], float]:
    """A line that starts at the origin, and its width."""
    placed: list[Run] = []
    edge = 0.0
    for box in line:
        own, width = _box(box, size)
        placed += _moved(own, edge, 0)
        edge += width
    return placed, edge


def _box(box: Box, size: float) -> tuple[list[Run], float]:
    match box:
        case Scripts(base, sub, sup):
            placed, width = _set(base, size)
            (below, low), (above, high) = _set(sub, _SCRIPT * size), _set(sup, _SCRIPT * size)
            placed += _moved(below, width, (0.32 if sup else 0.2) * size) + _moved(
                above, width + 0.05 * size, -0.44 * size
            )
            return placed, width + max(low, high + 0.05 * size)
        case Styled(command, body) if command in ACCENTS:
            placed, width = _set(body, size)
            is_short = all(run.text in map(_character, _SHORT) for run in placed)
            lift = min(run.y for run in placed) - (0 if is_short else 0.22 * size)
            sign = _SPACING[ACCENTS[command]]
            return [*placed, Run(sign, width / 2 + 0.06 * size, lift - 0.3 * size * (sign in "→←"), size)], width
        case Fenced(body, left, right):
            return _set((left, *body, right), size)
    text, width = _character(box), LATEX.width((box,)) * size
    is_letter = isinstance(box, str) and (len(box) == 1 and box.isalpha() or box in GREEK and box[1].islower())
    return [Run(text, width / 2, 0, size, is_letter, width if len(text) > 1 else 0)] if text else [], width


def _character(box: Box) -> str:
    return UNICODE.write((box,)).strip()


def _moved(placed: list[Run], x: float, y: float) -> list[Run]:
    return [replace(run, x=run.x + x, y=run.y + y) for run in placed]
