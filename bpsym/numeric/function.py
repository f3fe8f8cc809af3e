"""The derived gradients as a fast function of arrays."""

from collections.abc import Callable
from math import isfinite
from typing import Any

import numpy as np

from ..engine.steps import Derivation
from .evaluator import Evaluator
from .faults import fault, is_finite
from .program import refuse_unspecified

Function = Callable[..., tuple[Any, dict[str, np.ndarray]]]


def lambdify(derivation: Derivation) -> Function:
    """A function from the given arrays, as keywords, to the cost (None for a layer) and the gradients by name."""
    model = derivation.model
    refuse_unspecified(model)
    run = Evaluator(derivation, lambda program: program.results).run
    is_layer, wrt = model.output is not None, model.wrt

    def cost_and_gradients(**values: Any) -> tuple[Any, dict[str, np.ndarray]]:
        _, results = run(values)
        # A sum of squares is the quickest test. It may overflow by itself, so the exact one has the last word.
        if not all(map(isfinite, map(np.vdot, results, results))) and not all(map(is_finite, results)):
            raise fault(derivation, values)
        return None if is_layer else results[0][()], dict(zip(wrt, map(np.asarray, results[1:]), strict=True))

    return cost_and_gradients
