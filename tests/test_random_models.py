import numpy as np
import pytest
from random_models import RandomModel

from bpsym.check.steps import check_steps
from bpsym.engine.derive import derive
from bpsym.model.build import build
from bpsym.model.source import Source
from bpsym.numeric.function import lambdify


@pytest.mark.parametrize("seed", [*range(60), 184, 563])
def test_a_random_model_has_the_gradients_of_central_differences(seed):
    made = RandomModel(seed)
    derivation = derive(build(made.spec(), Source("<random>")))
    cost, gradients = lambdify(derivation)(**made.values())
    assert cost == pytest.approx(made.cost(made.given), rel=1e-10)
    for name in made.given:
        np.testing.assert_allclose(gradients[name], made.gradient(name), rtol=1e-5, atol=1e-6, err_msg=name)
    assert check_steps(derivation).passed
