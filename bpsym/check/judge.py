"""Whether a link holds: by value, on fresh draws, in any one of its readings."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from math import prod

import numpy as np
from sympy import Expr

from ..algebra.forms import product
from ..algebra.nodes import Entry, Gradient, Index, Partial, Reduction, walk
from ..errors import InputError
from ..limits import CLAIM_TERMS
from ..model.sizes import sizes_fit
from ..model.structure import Model
from .compare import Comparer, Counterexample
from .draw import Draws, own_sizes
from .interpreter import Interpreter, Unfit
from .reading.choices import every_way
from .reading.links import Link, Reading, read_link
from .reading.meaning import ClaimScope, Misfit
from .sizes import largest_grid
from .verdicts import HOLDS, SKIPPED, WRONG

DRAWS, MOST_DRAWS = 3, 6  # more than the first number only while some branch has not been taken
MOST_READINGS = 48
RATE = 0.7


@dataclass(frozen=True)
class Finding:
    verdict: str
    reason: str = ""
    link: Link | None = None
    reading: Reading | None = None  # None where the shapes do not fit
    counterexample: Counterexample | None = None
    remedy: str = ""  # for what cannot be read, in the syntax of equations


class Judge:
    def __init__(self, model: Model, rate: str) -> None:
        self.model, self.rate, self.scope = model, rate, ClaimScope.about(model, rate)
        self._draws: dict[int, list[Comparer]] = {}
        self._comparers(0)  # a model that cannot be drawn is refused at once

    def judge(self, links: Iterable[Link]) -> Finding:
        """The first reading that holds; or else the first that has a value, or at least a meaning."""
        findings = []
        for finding in islice(self._findings(links), MOST_READINGS):
            if finding.verdict == HOLDS:
                return finding
            findings.append(finding)
        return min(findings, key=lambda f: (f.verdict != WRONG, f.reading is None, bool(f.reading and f.reading.clash)))

    def plainly_holds(self, link: Link) -> bool:
        """In one of its first few readings."""
        readings = every_way(partial(read_link, self.model, self.scope, link), 3)
        return any(self.test(r).verdict == HOLDS for r in readings if isinstance(r, Reading) and not r.clash)

    def test(self, reading: Reading) -> Finding:
        try:
            with np.errstate(all="ignore"):
                return replace(self._test(reading), reading=reading)
        except Unfit as unfit:
            return Finding(SKIPPED, str(unfit))

    def _findings(self, links: Iterable[Link]) -> Iterator[Finding]:
        for link in links:
            for reading in every_way(partial(read_link, self.model, self.scope, link), MOST_READINGS):
                if isinstance(reading, InputError):
                    verdict = WRONG if isinstance(reading, Misfit) else SKIPPED
                    yield Finding(verdict, reading.problem, link, remedy=reading.remedy)
                else:
                    yield replace(self.test(reading), link=link)

    def _test(self, reading: Reading) -> Finding:
        sides = [product(reading.where, side) for side in (reading.left, reading.right)]
        inner = (node.of for side in sides for node in walk(side) if isinstance(node, Partial))
        if any(
            isinstance(n, Gradient | Partial) or isinstance(n, Entry) and n.is_gradient
            for of in inner
            for n in walk(of)
        ):
            raise Unfit("second derivatives are not checked")
        is_defined = False
        for comparer in self._comparers(self._counted_to(sides)):
            lengths = [comparer.reference.length(index.size) for index in reading.indices]
            if (
                min(lengths, default=1) < 1
                or prod(lengths) * max(_terms(comparer.reference, s) for s in sides) > CLAIM_TERMS
            ):
                raise Unfit(f"it has more than the limit of {CLAIM_TERMS:,} terms, even at small sizes")
            if found := comparer.compare(sides[0], sides[1], reading.indices, where_finite=True).counterexample:
                return Finding(WRONG, reading.clash, counterexample=_lettered(found, reading))
            is_meant, *values = (comparer.table(expr, reading.indices) for expr in (reading.where, *sides))
            is_defined |= bool((is_meant * np.isfinite(sum(values))).any())
        if reading.clash:
            return Finding(WRONG, reading.clash)
        return Finding(HOLDS) if is_defined else Finding(SKIPPED, "it has no finite value wherever it was tried")

    def _counted_to(self, sides: list[Expr]) -> int:
        """The largest number that stands for a position on a named axis, as in x_1 w_1 + x_2 w_2; 0 if under 2."""
        most = 0
        for entry in (node for side in sides for node in walk(side) if isinstance(node, Entry)):
            starts = [e.left.subscripts for e in self.model.equations if e.is_start and e.name == entry.primal.name]
            for axis, size in enumerate(self.scope.quantities[entry.name].shape):
                at = entry.subscripts[axis]
                at = at.size if isinstance(at, Index) else at
                if at.is_Integer and at < 1 and all(start[axis] != at for start in starts):
                    raise Unfit(f"`{entry.primal.name}` has no position {at}: the model counts from 1")
                most = max(most, int(at)) if at.is_Integer and not size.is_Integer else most
        return most if most > 1 else 0

    def _comparers(self, counted_to: int) -> list[Comparer]:
        """Draws at unequal sizes; or, for a formula that counts positions, at the sizes that it is written for."""
        if counted_to not in self._draws:
            fixed = self._sizes_up_to(counted_to) if counted_to else None
            draws, comparers = Draws(self.model, 1, fixed), list[Comparer]()
            while len(comparers) < (DRAWS if draws.saw_every_branch else MOST_DRAWS):
                comparers.append(Comparer(next(draws).given_also(self.rate, np.array(RATE))))
            self._draws[counted_to] = comparers
        return self._draws[counted_to]

    def _sizes_up_to(self, count: int) -> dict[str, int]:
        alike = {size.name: count for size in self.model.size_symbols}
        for sizes in (alike | own_sizes(self.model), alike):
            if sizes_fit(self.model, sizes) and largest_grid(self.model, sizes) ** 2 <= CLAIM_TERMS:
                return sizes
        raise Unfit("it counts positions by number, at sizes that are unknown or too large to try")


def _terms(interpreter: Interpreter, expr: Expr) -> int:
    """How many values are computed at once for one element of `expr`."""
    inner = max((_terms(interpreter, arg) for arg in expr.args), default=1)
    if isinstance(expr, Reduction):
        lengths = [interpreter.length(index.size) for index in expr.indices]
        if min(lengths) < 1:
            raise Unfit("a sum in it has no terms")
        return inner * prod(lengths)
    return inner * inner if isinstance(expr, Partial) else inner


def _lettered(found: Counterexample, reading: Reading) -> Counterexample:
    """With the person's letters for indices, and words for the axes of whole arrays."""
    axes = {1: ["element"], 2: ["row", "column"]}.get(reading.axes, [f"axis {n + 1}" for n in range(reading.axes)])
    return replace(found, at=dict(zip([*reading.letters, *axes], found.at.values(), strict=False)))
