"""Random recurrences, against a plain loop and finite differences of it, in NumPy and in machine code."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special

from jigo import JigoError, expr as ex
from jigo.compiler import Kernel, compile_kernel
from jigo.compiler.layout import KernelLayout


class Case:
    """A scalar and a vector are carried. Each step is a random formula of them, of inputs and of fixed unknowns."""

    def __init__(self, seed, steps, width):
        rng = self.rng = np.random.default_rng(seed)
        self.time, self.kind = ex.Axis("time", steps), ex.Axis("kind", width)
        time, kind = self.time, self.kind
        self.axes = {"a": (), "b": (kind,), "u": (time,), "v": (time, kind), "m": (kind, kind.twin)}
        self.unknowns = {name: ex.unknown(name, axes) for name, axes in self.axes.items()}
        self.point = {name: rng.normal(size=ex.shape_of(axes)) / 2 for name, axes in self.axes.items()}
        self.data, self.order = rng.normal(size=(steps, width)), rng.permutation(width)
        self.reverse, self.lagged = rng.integers(2, size=2).astype(bool).tolist()
        self.formulas = [self._formula(3, is_vector) for is_vector in (False, True)]
        self.starts = [rng.choice(["a", "1"]), rng.choice(["a", "b", "1"])]
        self.weights = [rng.normal(size=steps), rng.normal(size=(steps, width))]

    def _formula(self, depth, is_vector):
        rng = self.rng
        if not depth or rng.random() < 0.1:
            return (rng.choice(["s", "s", "a", "u", "1"] + ["w", "w", "w", "w", "b", "v", "d"] * is_vector),)
        name = rng.choice(["+", "*", "squash", "where", "mean", "first"] + ["mix", "shuffle"] * is_vector)
        is_vector = is_vector or name in ("mean", "first")
        return name, *(self._formula(depth - 1, is_vector) for _ in range(1 + (name in ("+", "*", "where"))))

    def _value(self, formula, given, along):
        name, *args = formula[0], *(self._value(each, given, along) for each in formula[1:])
        if not args:
            return given[name]
        rules = {
            "+": lambda x, y: 0.6 * x + 0.3 * y,
            "*": lambda x, y: ex.logistic(x) * y,
            "squash": lambda x: 2 * ex.logistic(x) - 1,
            "where": lambda x, y: ex.where(given["u"] > 0, x, y),
        }
        return (rules | along)[name](*args)

    def nodes(self):
        kind, given = self.kind, self.unknowns | {"1": ex.ONE, "d": ex.known(self.data, (self.time, self.kind))}
        along = {
            "mean": lambda x: ex.total(x, kind) / kind.size,
            "first": lambda x: ex.take(x, kind, 0),
            "mix": lambda x: ex.matvec(given["m"], x, kind) / kind.size,
            "shuffle": lambda x: ex.take(x, kind, ex.known(self.order, [kind])),
        }

        def step(before):
            return [self._value(each, given | {"s": before[0], "w": before[1]}, along) for each in self.formulas]

        return ex.scan(step, [given[name] for name in self.starts], self.time, self.reverse, self.lagged)

    def looped(self, point):
        ones, given = np.ones(self.kind.size), point | {"1": 1.0}
        along = {
            "mean": np.mean,
            "first": lambda x: (x * ones)[0],
            "mix": lambda x: point["m"] @ (x * ones) / len(ones),
            "shuffle": lambda x: (x * ones)[self.order],
        }
        state, found = [given[name] for name in self.starts], [np.empty(each.shape) for each in self.weights]
        for t in range(self.time.size)[:: -1 if self.reverse else 1]:
            now = given | {"s": state[0], "w": state[1], "u": point["u"][t], "v": point["v"][t], "d": self.data[t]}
            before, state = state, [self._value(each, now, along) for each in self.formulas]
            found[0][t], found[1][t] = before if self.lagged else state
        return found

    def score(self, point):
        return sum((weight * each).sum() for weight, each in zip(self.weights, self.looped(point), strict=True))


# In registers; in memory, with the steps the longer axis; and in memory, with the steps the shorter.
@pytest.mark.parametrize(("steps", "width"), [(1, 2), (19, 3), (23, 18), (5, 37)])
@pytest.mark.parametrize("seed", range(8))
def test_random_scans_match_a_loop_and_its_finite_differences(seed, steps, width):
    case = Case([seed, steps], steps, width)
    nodes, axes = case.nodes(), [(case.time,), (case.time, case.kind)]
    unknowns, values = list(case.unknowns.values()), {case.unknowns[k]: v[None] for k, v in case.point.items()}
    for found, expected in zip(ex.evaluate_all(nodes, values, axes), case.looped(case.point), strict=True):
        assert_allclose(found[0], expected, atol=1e-13)

    weighted = zip(nodes, case.weights, axes, strict=True)
    score = sum(ex.total(x * ex.known(weight, over), *over) for x, weight, over in weighted)
    value, gradient = compile_kernel(score, unknowns)(np.concatenate([np.ravel(v) for v in case.point.values()]))
    assert value == pytest.approx(case.score(case.point), abs=1e-11)
    in_numpy = ex.evaluate_all(ex.gradient(score, unknowns), values, list(case.axes.values()))
    assert_allclose(gradient, np.concatenate([each.ravel() for each in in_numpy]), atol=1e-11)
    for (name, at), slope in zip(case.point.items(), in_numpy, strict=True):
        direction = case.rng.normal(size=at.shape)
        up, down = (case.score(case.point | {name: at + h * direction}) for h in (1e-6, -1e-6))
        assert (slope[0] * direction).sum() == pytest.approx((up - down) / 2e-6, abs=1e-6)


@pytest.mark.parametrize("width", [1, 2, 8])
@pytest.mark.parametrize(("steps", "series"), [(128, 1), (131, 3), (300, 40)])
@pytest.mark.parametrize("reverse", [False, True])
def test_affine_steps_that_share_a_vector(reverse, steps, series, width):
    rng, time, store = np.random.default_rng(0), ex.Axis("time", steps), ex.Axis("store", series)
    unknowns = a, b, start = ex.unknown("a", [time]), ex.unknown("b", [time, store]), ex.unknown("start", [store])
    point = [rng.uniform(-1.2, 1.2, ex.shape_of(x.axes)) for x in unknowns]
    [y] = ex.scan(lambda before: [b - (before[0] + 1) * a], [start], time, reverse)

    def score(a, b, y):
        total = 0
        for t in range(steps)[:: -1 if reverse else 1]:
            total += ((y := b[t] - (y + 1) * a[t]) ** 2).sum()
        return total

    value, gradient = compile_kernel(ex.total(y * y, store, time), unknowns, width)(np.concatenate(point, None))
    direction = [rng.normal(size=each.shape) for each in point]
    along = score(*(each + 1e-20j * step for each, step in zip(point, direction, strict=True))).imag / 1e-20
    assert (value, gradient @ np.concatenate(direction, None)) == pytest.approx((score(*point), along), rel=1e-11)


def carried_over(steps, series=()):
    time = ex.Axis("time", steps)
    decay, spend = ex.unknown("decay", series), ex.known(np.ones(steps), [time])
    return ex.scan(lambda before: [decay * before[0] + ex.exp(decay * spend)], [0], time)[0], decay, time


@pytest.mark.parametrize("series", [(), (ex.Axis("store", 40),)])
def test_the_code_does_not_depend_on_the_number_of_steps(series):
    def signature(steps):
        stock, decay, _ = carried_over(steps, series)
        value = ex.total(stock, *stock.axes)
        return KernelLayout([value, *ex.gradient(value, [decay])], [decay], 4).signature()

    assert signature(200) == signature(20_000)


def test_what_does_not_depend_on_the_carry_is_outside_the_loop():
    stock, *_ = carried_over(10)
    assert [x.op for x in stock.op.recurrence.nodes if x.args] == [ex.multiply, ex.add]
    assert ex.rebuild(stock, stock.args) is stock


def test_an_argument_may_gain_an_axis():
    (stock, decay, time), outcome = carried_over(6), ex.Axis("outcome", 3)
    [each] = ex.at_outcomes([stock], {decay: outcome.positions / 4})
    assert_allclose(ex.array(each, [outcome, time]), ex.evaluate(stock, {decay: np.arange(3) / 4}))


def test_a_few_series_are_scanned_without_the_rest():
    store, few = ex.Axis("store", 40), ex.Axis("store", 2)
    (stock, decay, time), index = carried_over(6, [store]), ex.known([7, 3], [few])
    [placed] = ex.scan(lambda before: [before[0] * decay + (before[0] < store.positions)], [0], time)
    values = {decay: np.linspace(0, 1, 40)[None]}
    for x, some in zip((stock, placed), ex.restrict([stock, placed], store, index), strict=True):
        assert_allclose(ex.evaluate(some, values, [few, time]), ex.evaluate(x, values, [store, time])[:, [7, 3]])
        assert isinstance(some.op, ex.Scan) == (x is stock)


def test_scans_of_several_positions_share_a_loop_and_keep_apart():
    stock, decay, _ = carried_over(50)
    other = ex.unknown("other")
    found = Kernel(ex.ZERO, [stock, *ex.substitute([stock], {decay: other})], [decay, other])(np.array([0.3, 0.8]))[1]
    assert_allclose(found.reshape(2, 50), ex.evaluate(stock, {decay: np.array([0.3, 0.8])}))


@pytest.mark.parametrize("size", [5, 40, 3000])
def test_running_sums_and_lags(size):
    rng, axis, kind = np.random.default_rng(0), ex.Axis("time", size), ex.Axis("kind", 2)
    x, values = ex.unknown("x", [axis, kind]), rng.normal(size=(3, size, 2))
    assert_allclose(ex.evaluate(ex.cumulative(x, axis), {x: values}), values.cumsum(1), atol=1e-11)
    assert_allclose(ex.array(ex.cumulative(ex.known(values[0], x.axes), axis)), values[0].cumsum(0), atol=1e-11)
    lagged = np.concatenate([np.full((3, 2, 2), 7), values[:, :-2]], 1)
    assert_allclose(ex.evaluate(ex.lag(x, axis, 2, fill=7), {x: values}), lagged)
    assert ex.work([ex.cumulative(x, axis)]) < 100 * size


def test_a_running_sum_within_a_step():
    time, kind = ex.Axis("time", 4), ex.Axis("kind", 40)
    x, values = ex.unknown("x", [kind]), np.random.default_rng(0).normal(size=40)
    [nested] = ex.scan(lambda before: [ex.logistic(ex.cumulative(before[0], kind))], [x], time)

    def last(v):
        for _ in range(4):
            v = special.expit(v.cumsum())
        return v[1]

    value, gradient = compile_kernel(ex.take(ex.take(nested, time, 3), kind, 1), [x])(values)
    assert value == pytest.approx(last(values))
    assert_allclose(gradient, [(last(values + e) - last(values - e)) / 2e-6 for e in 1e-6 * np.eye(40)], atol=1e-8)


def test_the_side_of_a_step_that_is_not_taken_leaves_the_gradient_finite():
    time, a = ex.Axis("time", 3), ex.unknown("a")
    x = ex.known([4.0, -1.0, 9.0], [time])
    [y] = ex.scan(lambda before: [ex.where(x > 0, before[0] + ex.sqrt(a * x), before[0])], [0], time)
    assert compile_kernel(ex.take(y, time, 2), [a])(np.ones(1))[1] == pytest.approx([2.5])


def test_the_range_of_a_variance_that_feeds_itself():
    time, (a, b) = ex.Axis("time", 100), map(ex.unknown, "ab")
    [variance] = ex.scan(lambda before: [a + b * before[0]], [1], time)
    supports = {a: ex.Range(np.array(0.0), np.array(np.inf), True), b: ex.Range(np.array(0.0), np.array(1.0), True)}
    assert ex.value_range(variance, supports, coarse=True)[:2] == (0, np.inf)
    assert ex.value_range(ex.substitute([variance], {b: -b})[0], supports, coarse=True)[0] == -np.inf


def test_a_step_cannot_look_along_its_own_axis():
    time = ex.Axis("time", 4)
    with pytest.raises(JigoError, match="only the step before"):
        ex.scan(lambda before: [ex.total(before[0], time)], [ex.unknown("a")], time)
