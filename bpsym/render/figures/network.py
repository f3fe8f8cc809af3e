"""The figure of a layered network: a column of units for each layer, and numbers on the edges."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from math import dist

import numpy as np
from sympy import Expr, Integer

from ...algebra.layers import LAST_LAYER, join_layer, split_layer
from ...algebra.nodes import Size
from ...model.structure import Model
from ...notation.boxes import MINUS, SPACE, Line
from ...notation.names import Notation
from ...notation.numerals import Numeral, number_line
from ...notation.typesetter import Typesetter
from .layered import Layer
from .scene import SMALL_FONT, Arrow, Label, Point, Scene, Shape, text_width

# The most columns and units that are drawn, without numbers and with them.
_COLUMNS, _UNITS = (6, 4), (5, 3)
_DIAMETER, _PITCH, _GAP, _ELIDED_GAP = 27, 36, 78, 52
_LEADING = 8.5  # between the numbers on one edge
_KINDS = ("ink", "backward", "updated")
_DIGITS = 5  # more do not fit on an edge


@dataclass(frozen=True)
class EdgeNumbers:
    """Arrays by parameter. One that is missing is left off the edges."""

    weights: Mapping[str, np.ndarray]
    gradients: Mapping[str, np.ndarray]
    updated: Mapping[str, np.ndarray]
    digits: int = 4  # significant

    def lines(self, name: str, element: tuple[int, ...]) -> dict[str, Line]:
        tables = zip(_KINDS, (self.weights, self.gradients, self.updated), strict=True)
        values = {kind: float(np.asarray(table[name])[element]) + 0.0 for kind, table in tables if name in table}
        return {kind: number_line(Numeral(f"{value:.{min(self.digits, _DIGITS)}g}")) for kind, value in values.items()}


@dataclass(frozen=True)
class _Column:
    layer: Layer
    units: list[Expr | None]  # None stands for those left out
    follows: bool  # the column before it is the layer before it


def network_scene(model: Model, layers: list[Layer], notation: Notation, numbers: EdgeNumbers | None) -> Scene:
    is_any_depth = model.network is not None and model.network.any_depth
    most = 4 if is_any_depth else _COLUMNS[numbers is not None]
    shown = list(range(len(layers)))
    if is_any_depth or len(layers) > most:
        shown = shown[: most // 2] + shown[-(most // 2) :]
    columns = []
    for place, number in enumerate(shown):
        layer = _from_last(layers[number], len(layers)) if is_any_depth and place >= 2 else layers[number]
        width = _width(model, layers, number, numbers) or layer.width
        follows = place > 0 and shown[place - 1] == number - 1 and not (is_any_depth and place == 2)
        columns.append(_Column(layer, _units(width, _UNITS[numbers is not None]), follows))
    return _Drawing(model, notation, numbers, columns).scene


def _from_last(layer: Layer, last: int) -> Layer:
    """A layer of a stand-in network, numbered back from L."""

    def renamed(name: str) -> str:
        stem, number = split_layer(name)
        return name if number is None else join_layer(stem, LAST_LAYER - last + number)

    width = layer.width.xreplace({size: Size(renamed(size.name)) for size in layer.width.atoms(Size)})
    return replace(
        layer, name=renamed(layer.name), width=width, weights=renamed(layer.weights), bias=renamed(layer.bias)
    )


def _width(model: Model, layers: list[Layer], number: int, numbers: EdgeNumbers | None) -> Expr | None:
    """A layer's width as a number, if the weights or the sizes tell it."""
    if numbers is not None:
        layer = layers[max(number, 1)]
        shape = np.shape(numbers.weights[layer.weights])
        sources, targets = (*shape[:: -1 if layer.to_first else 1], 1)[:2]
        return Integer(targets if number else sources)
    width = layers[number].width.xreplace({Size(name): Integer(length) for name, length in model.sizes.items()})
    return width if width.is_Integer else None


def _units(width: Expr, most: int) -> list[Expr | None]:
    if width.is_Integer and width <= most:
        return [Integer(unit + 1) for unit in range(width)]
    return [Integer(1), Integer(2), None, width] if most > 3 else [Integer(1), None, width]


class _Drawing:
    def __init__(self, model: Model, notation: Notation, numbers: EdgeNumbers | None, columns: list[_Column]) -> None:
        self.model, self.notation, self.numbers, self.scene = model, notation, numbers, Scene()
        gaps = [(before, after) for before, after in pairwise(columns) if after.follows]
        names = [[self._unit_name(column, unit) for unit in column.units if unit is not None] for column in columns]
        self.diameter = max(_DIAMETER, *(text_width(line) + 5 for lines in names for line in lines))
        self.pitch, gap = max(_PITCH, self.diameter + 8), max(_GAP, self.diameter + 45)
        if numbers is not None:
            # A share 1/(n+1) of the way to a column of n units, the edges are evenly spaced, pitch/(n+1) apart.
            parts = 1 + max(min(len(after.units), self._rows(before, after)) for before, after in gaps)
            cards = [lines for before, after in gaps for *_, lines in self._edges(before, after)]
            self.card_width = max(text_width(line, SMALL_FONT) for lines in cards for line in lines.values()) + 3
            self.pitch = max(self.pitch, parts * (max(map(len, cards)) * _LEADING + 5))
            gap = max(130 if len(gaps) > 2 else 160, parts * (self.diameter + self.card_width) / 2 + 2)
        else:
            gap = max(gap, 14 + max(text_width(self._slope(self._name(after.layer.weights))) for _, after in gaps))
        xs = np.cumsum([0, *(gap if column.follows else self.diameter + _ELIDED_GAP / 2 for column in columns[1:])])
        for x, column in zip(xs, columns, strict=True):
            self._draw_units(x, column, "input" if x == 0 else "cost" if x == xs[-1] else "defined")
        for (left, before), (right, after) in pairwise(zip(xs, columns, strict=True)):
            if after.follows:
                self._draw_edges(left, right, before, after)
            else:
                self.scene.labels.append(Label(Point((left + right) / 2, 0), (r"\cdots",)))
        top, bottom = (corner.y for corner in self.scene.frame.corners)
        for (left, right), after in zip(pairwise(xs), columns[1:], strict=True):
            if after.follows:
                self._draw_heading(left, right, top - 4, bottom + 4, after.layer)
        if numbers is not None:
            self._draw_key(Point(xs[-1] / 2, bottom + 12), numbers, columns[1].layer.weights)

    def _name(self, name: str, indices: Line = ()) -> Line:
        return self.notation.written(name).boxes(indices)

    def _unit_name(self, column: _Column, unit: Expr) -> Line:
        is_scalar = column.layer.width == 1 and column.layer.width not in self.model.quantities[column.layer.name].shape
        return self._name(column.layer.name, () if is_scalar else Typesetter(self.notation).line(unit))

    def _slope(self, by: Line) -> Line:
        return (r"\partial", *self._name(self.model.cost), "/", r"\partial", *by)

    def _y(self, column: _Column, row: int) -> float:
        return (row - (len(column.units) - 1) / 2) * self.pitch

    def _rows(self, before: _Column, after: _Column) -> int:
        return len(before.units) + bool(after.layer.bias)

    def _draw_units(self, x: float, column: _Column, kind: str) -> None:
        for row, unit in enumerate(column.units):
            centre = Point(x, self._y(column, row))
            if unit is None:
                self.scene.labels.append(Label(centre, (r"\vdots",)))
            else:
                self._draw_unit(centre, self._unit_name(column, unit), kind, self.diameter)

    def _draw_unit(self, centre: Point, line: Line, kind: str, diameter: float) -> None:
        self.scene.shapes.append(Shape(centre, diameter, diameter, kind, diameter / 2))
        self.scene.labels.append(Label(centre, line))

    def _edges(self, before: _Column, after: _Column) -> list[tuple[int, int, dict[str, Line]]]:
        """Each edge's rows and numbers. The bias is one more row of the column before."""
        layer, edges = after.layer, []
        for target, to in enumerate(after.units):
            for source, unit in enumerate([*before.units, Integer(0)][: self._rows(before, after)]):
                if to is None or unit is None:
                    continue
                lines = {}
                if self.numbers is not None:
                    name = layer.weights if unit else layer.bias
                    element = (to - 1,) if not unit else (to - 1, unit - 1) if layer.to_first else (unit - 1, to - 1)
                    axes = np.ndim(self.numbers.weights[name])
                    kept = element[len(element) - axes :] if layer.to_first or not unit else element[:axes]
                    lines = self.numbers.lines(name, tuple(map(int, kept)))
                edges.append((source, target, lines))
        return edges

    def _draw_edges(self, left: float, right: float, before: _Column, after: _Column) -> None:
        rows, targets = self._rows(before, after), len(after.units)
        if after.layer.bias:
            self._draw_unit(Point(left, self._y(before, rows - 1)), ("1",), "parameter", 0.65 * _DIAMETER)
        for source, target, lines in self._edges(before, after):
            start, end = Point(left, self._y(before, source)), Point(right, self._y(after, target))
            is_bias = source == len(before.units)
            rim = self.diameter / 2 / dist(start, end)
            self.scene.arrows.append(Arrow.straight(start, end.towards(start, rim), "bias" if is_bias else "weight"))
            if lines:
                self._draw_card(start.towards(end, 1 / (targets + 1) if targets <= rows else rows / (rows + 1)), lines)

    def _draw_card(self, centre: Point, lines: dict[str, Line]) -> None:
        self.scene.shapes.append(Shape(centre, self.card_width, len(lines) * _LEADING + 2, "numbers", 2))
        for row, (kind, line) in enumerate(lines.items()):
            self.scene.labels.append(
                Label(centre.moved(y=(row - (len(lines) - 1) / 2) * _LEADING), line, kind, SMALL_FONT)
            )

    def _draw_heading(self, left: float, right: float, top: float, bottom: float, layer: Layer) -> None:
        """The parameters above the gap, with the forward pass; their gradient below it, with the backward pass."""
        middle = (left + right) / 2
        names = self._name(layer.weights) + ((",", SPACE, *self._name(layer.bias)) if layer.bias else ())
        self.scene.labels.append(Label(Point(middle, top - 8), names))
        self.scene.arrows.append(Arrow.straight(Point(middle - 25, top), Point(middle + 25, top), "forward"))
        if self.numbers is None:
            self.scene.arrows.append(Arrow.straight(Point(middle + 25, bottom), Point(middle - 25, bottom), "backward"))
            self.scene.labels.append(
                Label(Point(middle, bottom + 11), self._slope(self._name(layer.weights)), "backward")
            )

    def _draw_key(self, centre: Point, numbers: EdgeNumbers, weights: str) -> None:
        """What the numbers on an edge are, in their order and colours."""
        weight = replace(self.notation.written(weights), sub="", sup="").boxes()
        rate = self._name(self.notation.rate) if self.notation.rate else (r"\alpha",)
        lines = (weight, self._slope(weight), (*weight, MINUS, *rate, SPACE, *self._slope(weight)))
        tables = (numbers.weights, numbers.gradients, numbers.updated)
        key = {kind: line for kind, line, table in zip(_KINDS, lines, tables, strict=True) if table}
        self.card_width = max(text_width(line, SMALL_FONT) for line in key.values()) + 6
        self._draw_card(centre, key)
