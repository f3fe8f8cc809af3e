"""Assignments of array operations: dropping those that nothing needs, and naming what several share."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count

from sympy import Basic, Expr, Tuple

from ..algebra.equations import Equation
from .operations import Op, Variable, is_op, variables

LONGEST_LINE = 8  # operations; a longer part gets a name of its own
VIEWS = ("T", "mT", "index")  # cost nothing, so they are repeated rather than named
CHECKED = Variable(":")  # the target of a statement that only checks


@dataclass(frozen=True)
class Statement:
    """`target = value`. A "store" writes into its target and keeps the rest of it."""

    target: Variable
    value: "Expr | Recurrence"
    equation: Equation | None = None  # the one that it works on, as it was derived
    is_backward: bool = False

    @property
    def needs(self) -> frozenset[Variable]:
        if isinstance(self.value, Recurrence):
            return variables(self.value.length).union(*(statement.needs for statement in self.value.body))
        return variables(self.value)


@dataclass(frozen=True)
class Recurrence:
    """The value of a statement whose target is the range of times, and which runs a body at each."""

    clock: Variable
    length: Expr
    ascending: bool
    body: tuple[Statement, ...]


def flattened(statements: Iterable[Statement]) -> Iterator[Statement]:
    """Every plain statement, those in loops included."""
    for statement in statements:
        yield from statement.value.body if isinstance(statement.value, Recurrence) else [statement]


def pruned(statements: Sequence[Statement], live: set[Variable]) -> list[Statement]:
    """The statements that the live variables need. `live` gains all that they read."""
    kept = []
    for statement in reversed(statements):
        if isinstance(loop := statement.value, Recurrence):
            size = -1
            while size < len(live):
                size, body = len(live), pruned(loop.body, live)
            if body:
                kept.append(replace(statement, value=replace(loop, body=tuple(body))))
        elif statement.target in live or statement.target == CHECKED:
            live |= statement.needs
            kept.append(statement)
    return kept[::-1]


def shared(statements: Sequence[Statement]) -> list[Statement]:
    """The same program with each operation done once, and outside its loop if time does not change it."""
    return _Sharing(statements).result


class _Sharing:
    def __init__(self, statements: Sequence[Statement]) -> None:
        self.uses: Counter[Basic] = Counter()
        for statement in flattened(statements):
            self._count(statement.value)
        self.names: dict[Basic, Variable] = {}
        self.numbers = count(1)
        self.result: list[Statement] = []
        self.body: list[Statement] = []
        self.varying: set[Variable] = set()  # with the time of the loop in hand
        for statement in statements:
            if isinstance(loop := statement.value, Recurrence):
                self.body, self.varying = [], {loop.clock, *(inner.target for inner in loop.body)}
                for inner in loop.body:
                    self._assign(inner, self.body)
                self.result.append(replace(statement, value=replace(loop, body=tuple(self.body))))
                self.varying = set()
            else:
                self._assign(statement, self.result)

    def _count(self, node: Basic) -> None:
        self.uses[node] += 1
        if self.uses[node] == 1 or _is_view(node):
            for arg in node.args if isinstance(node, Op | Tuple) else ():
                self._count(arg)

    def _assign(self, statement: Statement, block: list[Statement]) -> None:
        value, _ = self._rewritten(statement.value, statement, is_root=True)
        if isinstance(value, Op) and not is_op(value, "store") and statement.target != CHECKED:
            self.names[statement.value] = statement.target
        block.append(replace(statement, value=value))

    def _rewritten(self, node: Basic, statement: Statement, is_root: bool = False) -> tuple[Basic, int]:
        """The node with names in place of its shared parts, and how many operations it still holds."""
        if node in self.names:
            return self.names[node], 0
        if not isinstance(node, Op | Tuple):
            return node, 0
        varies = not self.varying.isdisjoint(variables(node))
        parts = [self._rewritten(arg, statement) for arg in node.args]
        args, length = [arg for arg, _ in parts], sum(size for _, size in parts) + isinstance(node, Op)
        for number, (old, new) in enumerate(zip(node.args, args, strict=True)):
            if varies and isinstance(new, Op) and self.varying.isdisjoint(variables(old)):
                args[number] = self._named(old, new, statement)
        value = node.func(*args)
        is_shared = self.uses[node] > 1 and not _is_view(node)
        if (
            isinstance(node, Op)
            and (is_shared or length > LONGEST_LINE)
            and not (is_root and varies == bool(self.varying))
        ):
            return self._named(node, value, statement), 0
        return value, length

    def _named(self, node: Basic, value: Expr, statement: Statement) -> Variable:
        if node not in self.names:
            self.names[node] = Variable(f"v:{next(self.numbers)}")
            block = self.result if self.varying.isdisjoint(variables(node)) else self.body
            block.append(replace(statement, target=self.names[node], value=value))
        return self.names[node]


def _is_view(node: Basic) -> bool:
    """Whether a node only looks at an array anew; a look-up by an array of positions copies."""
    return isinstance(node, Op) and node.name in VIEWS and not any(map(_is_positions, node.operands[1:]))


def _is_positions(part: Basic) -> bool:
    return isinstance(part, Op) or any(not variable.name.startswith("t:") for variable in variables(part))
