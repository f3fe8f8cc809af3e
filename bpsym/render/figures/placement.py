"""Places the vertices of a ranked graph, each rank in one row, so that few edges cross and most run straight."""

from collections.abc import Hashable, Mapping, Sequence
from itertools import combinations, pairwise
from statistics import fmean

_SWEEPS = 12

Key = Hashable


def placed(rows: list[list[Key]], edges: Sequence[tuple[Key, Key]], extents: Mapping[Key, float]) -> dict[Key, float]:
    """Each vertex's place along its row. Every edge joins a row to the next, and `extents` include the spacing."""
    before: dict[Key, list[Key]] = {key: [] for row in rows for key in row}
    after: dict[Key, list[Key]] = {key: [] for key in before}
    for start, end in edges:
        after[start].append(end)
        before[end].append(start)
    rows = _ordered(rows, before, after)
    places = {
        key: place for row in rows for key, place in zip(row, _apart(row, [0.0] * len(row), extents), strict=True)
    }
    for sweep in range(4 * _SWEEPS):
        for row in rows[:: (-1) ** sweep]:
            wanted = [fmean([places[other] for other in before[key] + after[key]] or [places[key]]) for key in row]
            places.update(zip(row, _apart(row, wanted, extents), strict=True))
    return places


def _ordered(rows: list[list[Key]], before: dict[Key, list[Key]], after: dict[Key, list[Key]]) -> list[list[Key]]:
    """Sweeps to and fro, sorting each row by where its neighbours are, and keeps the order with fewest crossings."""
    order = {key: float(n) for row in rows for n, key in enumerate(row)}

    def crossings() -> int:
        gaps = [[(order[key], order[end]) for key in row for end in after[key]] for row in rows]
        return sum((a - c) * (b - d) < 0 for gap in gaps for (a, b), (c, d) in combinations(gap, 2))

    tried = []
    for sweep in range(_SWEEPS):
        near = before if sweep % 2 else after
        for row in rows[:: -((-1) ** sweep)]:
            wanted = {key: fmean(order[other] for other in near[key]) for key in row if near[key]}
            # A vertex with no neighbour on this side stays where it is.
            movers = iter(sorted((key for key in row if key in wanted), key=wanted.__getitem__))
            row[:] = [next(movers) if key in wanted else key for key in row]
            order.update((key, n) for n, key in enumerate(row))
        tried.append((crossings(), [list(row) for row in rows]))
    return min(tried, key=lambda attempt: attempt[0])[1]


def _apart(row: list[Key], wanted: list[float], extents: Mapping[Key, float]) -> list[float]:
    """Places near those wanted, in order and without overlap: the mean of pushing one way and pushing the other."""
    gaps = [(extents[a] + extents[b]) / 2 for a, b in pairwise(row)]
    up, down = list(wanted), list(wanted)
    for n, gap in enumerate(gaps):
        up[n + 1] = max(up[n + 1], up[n] + gap)
    for n, gap in reversed(list(enumerate(gaps))):
        down[n] = min(down[n], down[n + 1] - gap)
    return [(a + b) / 2 for a, b in zip(up, down, strict=True)]
