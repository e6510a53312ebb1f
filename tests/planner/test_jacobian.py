import numpy as np

from jigo import expr as ex
from jigo.distributions.gaussian_form import Residual
from jigo.planner.block.jacobian import jacobian


def test_the_design_gives_the_weighted_residuals():
    rng = np.random.default_rng(0)
    store, day, term, rows = ex.Axis("store", 3), ex.Axis("day", 5), ex.Axis("term", 2), ex.Axis("row", 40)
    level, b = ex.unknown("level", [store, day]), ex.unknown("b", [term])
    sd, phi, c = ex.unknown("sd", [store]), ex.unknown("phi"), ex.unknown("c")
    of_store, of_day = (ex.known(rng.integers(axis.size, size=40), [rows]) for axis in (store, day))
    x, y = ex.known(rng.normal(size=(40, 2)).clip(0), [rows, term]), ex.known(rng.normal(size=40), [rows])
    mean = ex.take(ex.take(level, store, of_store), day, of_day) + phi * ex.dot(x, b, term) + c * y * y
    residuals = [
        (Residual(level - phi * ex.lag(level, day), 1 / (sd * sd), (day,)), (store,)),
        (Residual(y - mean, y * y / ex.take(sd, store, of_store)), (rows,)),
        (Residual(ex.total(b, term) - 2, ex.constant(9)), ()),
    ]
    found = jacobian(residuals, [level, b])

    values = {each: rng.uniform(0.5, 2, (4, *ex.shape_of(each.axes))) for each in (level, b, sd, phi, c)}
    want = [ex.evaluate(r.value * ex.sqrt(r.precision), values, (*batch, *r.axes)) for r, batch in residuals]
    want = np.hstack([each.reshape(4, -1) for each in want])
    multipliers, block = found.multipliers_at(values), np.hstack([values[level].reshape(4, -1), values[b]])
    assert np.allclose(found.design.residuals(multipliers, block), want)
    assert np.allclose(found.design.at(multipliers[0]) @ np.append(block[0], 1), want[0])
    assert found.design.matrix.data.all()
