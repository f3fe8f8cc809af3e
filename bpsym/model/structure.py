"""What a validated model holds."""

from dataclasses import dataclass
from enum import Enum
from functools import cached_property

import numpy as np
from sympy import Expr

from ..algebra.equations import Block, Equation, Loop, flatten, schedule
from ..algebra.indices import lettered, total
from ..algebra.nodes import GRADIENT_MARK, Entry, Holds, Index, Size
from ..errors import Place
from .source import Source
from .syntax import Syntax


class Role(Enum):
    INPUT = "input"
    PARAMETER = "parameter"
    LABEL = "label"
    UPSTREAM = "upstream"  # a layer's given gradient, `grad_y`
    DEFINED = "defined"  # by one of the author's equations
    INTRODUCED = "introduced"  # by bpsym, as a name for part of an equation: `z_h` is the pre-activation of `h`


@dataclass(frozen=True)
class Quantity:
    name: str
    role: Role
    shape: tuple[Expr, ...]  # whole numbers and expressions in `Size`s
    classes: Expr | None = None  # of a label
    first: int = 1  # the number that the data gives a label's first class

    @property
    def is_given(self) -> bool:
        return self.role not in (Role.DEFINED, Role.INTRODUCED)


@dataclass(frozen=True)
class Assumption:
    """A comparison that holds at every value of its free indices."""

    written: Holds
    text: str
    place: Place


@dataclass(frozen=True)
class Constraint:
    """The sizes must make `margin` at least 0, or an equation reads outside an axis."""

    margin: Expr
    problem: str
    place: Place | None


@dataclass(frozen=True)
class Network:
    """Kept from the `[network]` shorthand."""

    widths: tuple[Expr, ...]
    any_depth: bool  # the author asked for L layers: the equations are a stand-in, shown folded and never evaluated


@dataclass(frozen=True)
class Wording:
    """The user's own text for the page."""

    title: str  # may be empty
    meanings: dict[str, str]  # of quantities and sizes


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    wording: Wording
    translations: dict[str, Wording]  # by language; each falls back on `wording`
    quantities: dict[str, Quantity]  # the given ones as declared, then the defined ones
    equations: tuple[Equation, ...]  # in an order of evaluation
    cost: str  # for a layer, an unused name for the cost downstream
    output: str | None  # set for a layer
    wrt: tuple[str, ...]
    padded: frozenset[str]
    assumptions: tuple[Assumption, ...]
    constraints: tuple[Constraint, ...]
    sizes: dict[str, int]  # from `[sizes]`, numeric widths, and sizes named by their digits
    values: dict[str, np.ndarray]  # from `[values]`, as typed; may lack names
    defaults: dict[str, np.ndarray]  # values that a caller may leave out: the shorthand's `lambda`
    symbols: dict[str, str]  # from `[symbols]`, as typed; `notation` vets them
    learning_rate: float | None
    network: Network | None
    source: Source  # `source.place("values", "x")` tells where a key stands
    functions: dict[str, Syntax]  # the user's own; `equations` have them written out
    row_vectors: bool = False  # how vectors lie in matrix form

    @cached_property
    def blocks(self) -> list[Block]:
        return schedule(self.equations)

    @cached_property
    def definitions(self) -> dict[str, Equation]:
        """Each defined quantity's equation, start lines left out."""
        return {equation.name: equation for equation in self.equations if not equation.is_start}

    @cached_property
    def started(self) -> frozenset[str]:
        """The quantities that have a start line."""
        return frozenset(equation.name for equation in self.equations if equation.is_start)

    @cached_property
    def objective(self) -> Equation:
        """The equation of the cost. A layer's is Σ grad_y·y, whose gradient by y is the given one."""
        if self.output is None:
            return self.definitions[self.cost]
        output = self.element(self.output)
        upstream = Entry(f"grad_{self.output}", *output.subscripts)
        return Equation(Entry(self.cost), total(upstream * output, output.subscripts))

    @cached_property
    def given(self) -> list[Quantity]:
        """The quantities whose values come from outside."""
        return [quantity for quantity in self.quantities.values() if quantity.is_given]

    @cached_property
    def updated(self) -> list[str]:
        """The names that gradient descent moves."""
        return [name for name in self.wrt if self.quantities[name].role is Role.PARAMETER]

    @cached_property
    def size_symbols(self) -> list[Size]:
        """Every named size, in a fixed order."""
        lengths = [n for q in self.quantities.values() for n in (*q.shape, q.classes) if n is not None]
        for equation in self.equations:
            lengths += [equation.written, *sorted((i.size for i in equation.written.atoms(Index)), key=str)]
        found = [size for length in lengths for size in sorted(length.atoms(Size), key=str)]
        return list(dict.fromkeys([*found, *map(Size, self.sizes)]))

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset([self.cost, *self.quantities, *(size.name for size in self.size_symbols)])

    @cached_property
    def index_letters(self) -> frozenset[str]:
        return frozenset(i.name for e in self.equations for side in (e.left, e.written) for i in side.atoms(Index))

    @cached_property
    def reserved(self) -> frozenset[str]:
        """The names that an index could take on the page, and may not. They are few, however deep the model."""
        return frozenset(name for name in self.names if len(name) == 1 or name in self.index_letters)

    @cached_property
    def time_sizes(self) -> frozenset[Expr]:
        """The sizes of the axes along which a recurrence runs."""
        return frozenset(loop.time(loop.equations[0]).size for loop in self.blocks if isinstance(loop, Loop))

    def worded(self, language: str) -> Wording:
        return self.translations.get(language, self.wording)

    def shape(self, name: str) -> tuple[Expr, ...]:
        """The shape of a quantity or of its named gradient."""
        return self.quantities[name.removeprefix(GRADIENT_MARK)].shape

    def element(self, name: str) -> Entry:
        """A general element of a quantity, with the author's index letters where there are any."""
        if name in self.definitions:
            return self.definitions[name].left
        read = self._first_reads.get(name)
        own = read.subscripts if read is not None else [Index("i", size) for size in self.shape(name)]
        # A subscript such as t+k-1 lends no letter, and the new one must differ from those in it.
        taken = {index.name for at in own if not isinstance(at, Index) for index in at.atoms(Index)}
        drafts = [
            Index((at.name if isinstance(at, Index) else "s") + "'" * axis, size)
            for axis, (at, size) in enumerate(zip(own, self.shape(name), strict=True))
        ]
        return Entry(name, *lettered(drafts, self.reserved | taken).values())

    @cached_property
    def _first_reads(self) -> dict[str, Entry]:
        return {entry.name: entry for eq in reversed(flatten(self.blocks)) for entry in reversed(eq.reads)}
