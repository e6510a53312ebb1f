import numpy as np
import pytest

from jigo import expr as ex
from jigo.model import bind


@pytest.fixture
def log_joint():
    """A model's log density on a table, at values given in the order of each prior's own plates."""

    def at(model, data, **values):
        joint = bind(model, data).joint
        point = {
            each.value: ex.align(np.asarray(values[each.name], dtype=float), each.axes, each.value.axes)[None]
            for each in joint.unknowns
        }
        return float(ex.evaluate(joint.log_density(), point)[0])

    return at
