"""A derivation as data. Documents, numbers, generated code and checks all read these records."""

from dataclasses import dataclass
from enum import Enum

from sympy import Expr

from ..algebra.equations import Equation
from ..algebra.nodes import Entry
from ..model.structure import Model


class Rule(Enum):
    """Why a step or a link holds. The comments give a `Reason`'s subjects, and what it cites."""

    # What opens a step.
    DEFINITION = "definition"  # (entry): one of the author's equations
    INTRODUCED = "introduced"  # (entry): a name of ours for part of the author's equation
    ASSUMED = "assumed"  # an assumption
    COST = "cost"  # (entry): only the cost reads it, so differentiate the cost; cites the cost
    ONE_PATH = "one_path"  # (entry, reader): it reaches the cost only through this one element
    APPEARS = "appears"  # (parameter, reader): it appears in this one element and in no other
    FAN_OUT = "fan_out"  # (entry, reader, *indices): it feeds the reader at every value of the indices, so sum
    PATHS = "paths"  # (entry, *readers): one term for each reader; the cost itself may be one
    UNUSED = "unused"  # (entry): the cost does not depend on it
    LOCAL = "local"  # (reader, entry): the local derivative, worked out first; cites the reader's equation
    SLOPE = "slope"  # (call): the slope of an activation, worked out once
    FACT = "fact"  # (sum): a sum that has a constant value
    WRITTEN_OUT = "written_out"  # (error term): the result with it written out; cites its step
    MATRIX = "matrix"  # the same for all elements at once; cites the step in index form
    TRANSPOSE = "transpose"  # (matrix): as MATRIX, where a sum runs over its other index
    OUTER = "outer"  # as MATRIX, where a column times a row gives every product
    UPDATE = "update"  # (parameter, rate): gradient descent

    # What leads to a link. None stands on a link that the step's opening already explains.
    DIFFERENTIATE = "differentiate"  # by the rules of scalar calculus
    PRODUCT = "product"  # the product rule, with its parts' derivatives still to be found
    QUOTIENT = "quotient"  # the same with a divisor
    SPLIT = "split"  # a sum of two kinds of term is two sums
    MERGE = "merge"  # nested sums are one, over the positions at which the bracket is 1
    CONTRACT = "contract"  # (*comparisons): only the term in which the bracket is 1 remains, at these positions
    SINGLE = "single"  # the limits of a sum leave one term
    PULL = "pull"  # what does not depend on a sum's index moves out of it
    RECOGNISE = "recognise"  # (*entries): the forward pass has computed this; cites their equations
    SUBSTITUTE = "substitute"  # (*entries): put in their formulas; cites their steps
    CANCEL = "cancel"  # common factors cancel
    COLLECT = "collect"  # multiply out and collect terms
    TURN = "turn"  # a minus sign moves into a bracket
    FACTOR = "factor"  # take out a common factor
    REWRITE = "rewrite"  # the same, written so that the activation shows
    USE_ASSUMPTION = "use_assumption"  # (comparison); cites it
    USE_FACT = "use_fact"  # (comparison); cites its step

    # Remarks on a step.
    USE_SLOPE = "use_slope"  # (call): with this activation's slope; cites its step
    USE_LOCAL = "use_local"  # with the local derivatives just found; cites their steps
    ERROR_TERM = "error_term"  # (gradient): the first δ, which is called the error term
    BAR = "bar"  # (gradient): the first bar, which is short for the cost's derivative
    BOUNDARY = "boundary"  # (*gradients): these lie past the end of time, and are 0
    DIRECT = "direct"  # (partial): the cost's own use of the entry, with the other paths held fixed
    BRACKET = "bracket"  # (comparison): the first bracket, which is 1 where it holds and else 0
    KINK = "kink"  # (call): the convention at its kink; `sign` and `step` are explained here
    TIES = "ties"  # how a maximum is differentiated: its largest elements share the gradient equally
    SUMMED = "summed"  # (entry, *indices): among several paths, one is a sum over many readers
    PADDING = "padding"  # (entry): it reads as 0 outside its axes
    ONES = "ones"  # the first vector of ones


@dataclass(frozen=True)
class Reason:
    rule: Rule
    subjects: tuple[Expr, ...] = ()
    cites: tuple[str, ...] = ()  # keys of earlier steps


@dataclass(frozen=True)
class Link:
    """`= expr`: one more side of a chain of equalities."""

    expr: Expr
    reason: Reason | None = None


@dataclass(frozen=True)
class Step:
    """`left = links[0] = links[1] ...`, at every value of the free indices, in the order and letters shown.

    An assumption has the single link `1` and its comparison as `left`. An update is an assignment, not an equality.
    """

    key: str  # unique: "forward:z2", "slope:sigmoid", "gradient:z2", "matrix:gradient:z2"
    reason: Reason
    left: Expr
    links: tuple[Link, ...]
    remarks: tuple[Reason, ...] = ()
    quantity: str = ""  # whose equation or gradient this is, or leads to
    layers: tuple[Expr, Expr] | None = None  # in a folded derivation: the first and last value of the layer mark l

    @property
    def result(self) -> Expr:
        return self.links[-1].expr

    @property
    def sides(self) -> list[Expr]:
        return [self.left, *(link.expr for link in self.links)]


@dataclass(frozen=True)
class Result:
    """An equation in index form and, where it has one, in matrix form."""

    index: Step
    matrix: Step | None


class Part(Enum):
    """Where in the model a section stands, for its heading."""

    OUTPUT = "output"  # the last layer of a layered network
    HIDDEN = "hidden"  # between two hidden layers
    INPUT = "input"  # from the input to the first hidden layer
    TIME = "time"  # back through a recurrence
    OTHER = "other"


@dataclass(frozen=True)
class Section:
    part: Part
    targets: tuple[str, ...]  # the names in `wrt` whose gradients it reaches; may be empty
    steps: tuple[Step, ...]  # in index form
    matrices: tuple[Step, ...]  # its results in matrix form, where they have one
    layers: tuple[Expr, Expr] | None = None  # as in `Step`


@dataclass(frozen=True, eq=False, repr=False)
class Derivation:
    model: Model
    forward: tuple[Result, ...]  # the model's equations in order; the cost's has `quantity == model.cost`
    assumptions: tuple[Step, ...]
    sections: tuple[Section, ...]  # from the output back
    summary: tuple[Result, ...]  # the backward pass: one link each, and only the gradients that it needs
    updates: tuple[Result, ...]
    backward: tuple[Equation, ...]  # what is evaluated: each is a side of a step, and defines a named gradient
    error_terms: frozenset[str]  # the quantities whose named gradient is δ; the others' have a bar
    rate: Entry  # the learning rate in the updates

    def steps(self) -> list[Step]:
        """Every step that a page may show."""
        results = [*self.forward, *self.summary, *self.updates]
        in_sections = [step for section in self.sections for step in (*section.steps, *section.matrices)]
        return [*self.assumptions, *in_sections, *(s for r in results for s in (r.index, r.matrix) if s is not None)]


def forward_key(equation: Equation) -> str:
    return f"forward:{start_name(equation)}"


def gradient_key(entry: Entry) -> str:
    return f"gradient:{entry.name}"


def start_name(equation: Equation) -> str:
    """What an equation defines: `h`, or `h:0` for a start line."""
    fixed = [str(at).replace(" ", "") for at in equation.left.subscripts if at not in equation.indices]
    return ":".join([equation.left.primal.name, *fixed])
