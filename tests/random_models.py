"""Random models from the whole language, each with its cost written a second time as plain Python on floats."""

import math
import random
from itertools import product

import numpy as np

SIZES = {"A": 2, "B": 3, "T": 4, "K": 2}
SIGMOID = lambda u: 1 / (1 + math.exp(-u))  # noqa: E731
UNARY = {
    "sigmoid({})": SIGMOID,
    "tanh({})": math.tanh,
    "relu({})": lambda u: max(u, 0),
    "softplus({})": lambda u: math.log1p(math.exp(u)),
    "gelu({})": lambda u: u * (1 + math.erf(u / math.sqrt(2))) / 2,
    "silu({})": lambda u: u * SIGMOID(u),
    "sin({})": math.sin,
    "cos({})": math.cos,
    "erf({})": math.erf,
    "abs({})": abs,
    "exp(-({})^2)": lambda u: math.exp(-u * u),
    "log(1 + ({})^2)": lambda u: math.log(1 + u * u),
    "sqrt(2 + ({})^2)": lambda u: math.sqrt(2 + u * u),
    "1 / (1 + exp(-({})))": SIGMOID,
    "leaky({})": lambda u: max(u, 0.1 * u),
    "(1 - {})": lambda u: 1 - u,
}
BINARY = {
    "({} + {})": lambda u, v: u + v,
    "({} - 0.7 * {})": lambda u, v: u - 0.7 * v,
    "({} * {})": lambda u, v: u * v,
    "({} / (1 + ({})^2))": lambda u, v: u / (1 + v * v),
    "min({}, 0.3 + {})": lambda u, v: min(u, 0.3 + v),
    "where({0} > 0.123, {1}, 0.5 * {0})": lambda u, v: v if u > 0.123 else 0.5 * u,
    "(1.5 + sin({}))^({})": lambda u, v: (1.5 + math.sin(u)) ** v,
}
REDUCTIONS = {"sum": sum, "mean": lambda terms: sum(terms) / len(terms), "amax": max}


class RandomModel:
    """A formula is a pair: its text, and a function of the arrays and the indices' values."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.shapes, self.given, self.lines, self.stages, self.padded = (
            {},
            {},
            ["leaky(u) = max(u, 0.1 * u)"],
            [],
            set(),
        )
        for name in "wvc":
            self.declare(name, self.random.choices("ABT", k=self.random.choice([0, 1, 1, 2, 2])))
        for number in range(self.random.randint(1, 3)):
            self.random.choice([self.plain, self.plain, self.softmax, self.recurrence, self.whole])(f"q{number}")
        last = list(self.shapes)[-1]
        indices = dict(zip("ij", self.shapes[last], strict=False))
        text, value = self.combine(self.element(last, list(indices)), self.formula(indices, 1))
        self.define("J", {}, self.reduce("sum", indices, (text, value)) if indices else (text, value))

    def declare(self, name, shape):
        self.shapes = {name: list(shape), **self.shapes}
        numbers = np.random.default_rng(self.random.getrandbits(32))
        self.given[name] = numbers.uniform(-1, 1, [SIZES[size] for size in shape])

    def define(self, name, indices, formula):
        self.lines.append(f"{name}[{','.join(indices)}] = {formula[0]}".replace("[]", ""))
        self.shapes[name] = list(indices.values())

        def stage(arrays):
            arrays[name] = {
                at: formula[1](arrays, dict(zip(indices, at, strict=True))) for at in positions(indices.values())
            }

        self.stages.append(stage)

    def element(self, name, subscripts):
        def value(arrays, at):
            known = {**SIZES, **at, "y": {1: 2, 2: 2, 3: 1}}
            return arrays[name].get(tuple(eval(subscript, {}, known) for subscript in subscripts), 0.0)

        return f"{name}[{','.join(subscripts)}]".replace("[]", ""), value

    def subscript(self, name, size, indices):
        alike = [index for index, its in indices.items() if its == size]
        labelled = [index for index, its in indices.items() if its == "B"]
        roll = self.random.random()
        if roll < 0.2 and size == "A" and labelled:
            return f"y[{self.random.choice(labelled)}]"
        if roll < 0.35 and indices and name in self.given:
            self.padded.add(name)
            first, second = self.random.choices(list(indices), k=2)
            return self.random.choice(
                [f"{first}-1", f"{first}+{second}-1", f"2*{first}+{second}-3", f"{size}-{first}+1"]
            )
        return self.random.choice(alike) if alike else self.random.choice(["1", size])

    def formula(self, indices, depth):
        roll = self.random.random()
        if depth == 0:
            name = self.random.choice(list(self.shapes))
            return self.element(name, [self.subscript(name, size, indices) for size in self.shapes[name]])
        if roll < 0.3:
            form, inner = self.random.choice(list(UNARY)), self.formula(indices, depth - 1)
            return form.format(inner[0]), lambda *at: UNARY[form](inner[1](*at))
        if roll < 0.6:
            return self.combine(self.formula(indices, depth - 1), self.formula(indices, depth - 1))
        if roll < 0.7 and len(indices) > 1:
            (first, second), inner = self.random.sample(list(indices), 2), self.formula(indices, depth - 1)
            return (
                f"where({first} <= {second}, {inner[0]}, 0)",
                lambda a, at: inner[1](a, at) * (at[first] <= at[second]),
            )
        bound = {self.random.choice("ikm"): self.random.choice("ABTK")}
        body = self.combine(self.formula(indices | bound, depth - 1), self.formula(indices | bound, 0))
        return self.reduce(self.random.choice(["sum", "sum", "mean", "amax"]), bound, body)

    def combine(self, first, second):
        form = self.random.choice(list(BINARY))
        return form.format(first[0], second[0]), lambda *at: BINARY[form](first[1](*at), second[1](*at))

    def reduce(self, kind, bound, body):
        def value(arrays, at):
            places = positions(bound.values())
            return REDUCTIONS[kind]([body[1](arrays, at | dict(zip(bound, place, strict=True))) for place in places])

        return f"{kind}({body[0]}, {', '.join(f'({index}, {size})' for index, size in bound.items())})", value

    def plain(self, name):
        indices = dict(zip("ij", self.random.choices("ABT", k=self.random.randint(0, 2)), strict=False))
        self.define(name, indices, self.formula(indices, 2))

    def softmax(self, name):
        indices = {"i": self.random.choice("ABT"), "j": self.random.choice("ABT")}
        self.define(f"s{name}", indices, self.formula(indices, 1))
        self.whole_stage(name, f"softmax(s{name})", indices.values(), lambda a: normalised(np.exp(a(f"s{name}"))))

    def whole(self, name):
        source = self.random.choice([other for other, shape in self.shapes.items() if shape] or [None])
        if source is None:
            return self.plain(name)
        size = self.random.choice("AB")
        self.declare(f"M{name}", [size, self.shapes[source][-1]])
        self.declare(f"b{name}", [size])
        shape, text = [*self.shapes[source][:-1], size], f"tanh({source} @ M{name}.T + b{name})"
        return self.whole_stage(name, text, shape, lambda a: np.tanh(a(source) @ a(f"M{name}").T + a(f"b{name}")))

    def whole_stage(self, name, text, shape, compute):
        self.lines.append(f"{name} = {text}")
        self.shapes[name] = list(shape)

        def stage(arrays):
            whole = compute(lambda n: np.reshape(list(arrays[n].values()), [SIZES[size] for size in self.shapes[n]]))
            arrays[name] = by_position(whole)

        self.stages.append(stage)

    def recurrence(self, name):
        indices, ahead = {"t": "T", "j": self.random.choice("AB")}, self.random.choice([-1, -1, 1])
        start, drive = self.formula({"j": indices["j"]}, 0), self.formula(indices, 1)
        self.declare(f"U{name}", [indices["j"]] * 2)
        before, weight = self.element(name, [f"t{ahead:+d}", "k"]), self.element(f"U{name}", ["j", "k"])
        mixed = self.reduce(
            "sum", {"k": indices["j"]}, (f"{weight[0]} * {before[0]}", lambda *at: weight[1](*at) * before[1](*at))
        )
        text, value = self.combine(mixed, drive)
        self.lines += [f"{name}[{'0' if ahead < 0 else 'T+1'},j] = {start[0]}", f"{name}[t,j] = tanh({text})"]
        self.shapes[name] = list(indices.values())

        def stage(arrays):
            units, edge = range(1, SIZES[indices["j"]] + 1), 0 if ahead < 0 else SIZES["T"] + 1
            state = arrays[name] = {(edge, j): start[1](arrays, {"j": j}) for j in units}
            for t, j in product(range(1, SIZES["T"] + 1)[::-ahead], units):
                state[t, j] = math.tanh(value(arrays, {"t": t, "j": j}))
            arrays[name] = {at: state[at] for at in positions(indices.values())}

        self.stages.append(stage)

    def spec(self):
        return {
            "equations": "\n".join(self.lines),
            "parameters": {name: self.shapes[name] for name in self.given},
            "labels": {"y": {"shape": ["B"], "classes": "A", "first": 1}},
            "shapes": {name: shape for name, shape in self.shapes.items() if name not in self.given},
            "padded": sorted(self.padded),
            "sizes": SIZES,
        }

    def values(self):
        return {**self.given, "y": np.array([2, 2, 1])}

    def cost(self, given):
        arrays = {name: by_position(array) for name, array in given.items()}
        for stage in self.stages:
            stage(arrays)
        return arrays["J"][()]

    def gradient(self, name, step=1e-6):
        """Central differences."""
        slopes = np.zeros_like(self.given[name])
        for at in np.ndindex(slopes.shape):
            nudge = np.zeros_like(slopes)
            nudge[at] = step
            above, below = (self.cost({**self.given, name: self.given[name] + sign * nudge}) for sign in (1, -1))
            slopes[at] = (above - below) / (2 * step)
        return slopes


def positions(sizes):
    return product(*(range(1, SIZES[size] + 1) for size in sizes))


def by_position(array):
    return {tuple(n + 1 for n in at): float(value) for at, value in np.ndenumerate(array)}


def normalised(array):
    return array / array.sum(axis=-1, keepdims=True)
