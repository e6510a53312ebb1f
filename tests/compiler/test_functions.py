"""Compiled functions against mpmath, in units of the last place, at every width."""

import ctypes
import itertools
from functools import cache

import mpmath as mp
import numpy as np
import pytest

from jigo import expr as ex
from jigo.compiler import machine, special  # noqa: F401
from jigo.compiler.ir import IRFunction, Lanes
from jigo.expr.incomplete import BETA_OPS, GAMMA_OPS
from jigo.expr.special import log_ndtr_derivative

WIDTHS = (1, 2, 4, 8)
EDGES = [0.0, -0.0, 5e-324, -5e-324, 1e-310, 2.3e-308, 1, -1, 2, -2, 3, -3, 0.5, -0.5, 709.78, 709.79, -745.1, -745.2]
EDGES += [1e308, -1e308, np.finfo(float).max, np.inf, -np.inf, np.nan]


def emit(formula, inputs, width):
    """A loop that applies the formula to `width` places at a time, and its number of results."""
    code = IRFunction()

    def step(state):
        place = state[0].lane(0)

        def address(array, row):
            start = code.pure(f"add i64 {code.pure(f'mul i64 %n, {row}')}, {place}")
            return code.pure(f"getelementptr double, ptr {array}, i64 {start}")

        loads = [code.value(f"load <{width} x double>, ptr {address('%x', i)}, align 8") for i in range(inputs)]
        results.extend(formula(*(Lanes(code, name, width) for name in loads)))
        for row, result in enumerate(results):
            code.effect(f"store {code.lanes(result, width).real}, ptr {address('%y', row)}, align 8")
        return [state[0].binary("add", width)]

    results = []
    code.repeat([code.lanes(0, 1, "i64")], lambda state: code.pure(f"icmp slt i64 {state[0].lane(0)}, %n"), step)
    code.effect("ret void")
    return code.module("void @f(ptr %x, ptr %y, i64 %n)"), len(results)


def run(formula, width, *args):
    text, outputs = emit(formula, len(args), width)
    loaded = machine.Loaded(machine.assemble(text))
    size = len(args[0])
    x = np.array([np.resize(np.asarray(arg, float), size + -size % width) for arg in args])
    y = np.empty((outputs, x.shape[1]))
    signature = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int64)
    signature(loaded.address("f"))(x.ctypes.data, y.ctypes.data, x.shape[1])
    return y[:, :size]


@pytest.fixture(params=[*WIDTHS, "no fma"])
def width(request, monkeypatch):
    if request.param != "no fma":
        return request.param
    cpu, features = machine.host()
    if "+fma" not in features.split(","):
        pytest.skip("the host's fused multiply-add cannot be switched off")
    monkeypatch.setattr(machine, "host", lambda: (cpu, features + ",-fma"))
    return 4


def exact(function, *args):
    """The function to twice a double's precision, as two arrays."""
    with mp.workdps(50):
        values = [function(*map(mp.mpf, point)) for point in zip(*args, strict=True)]
        return np.array([(float(value), float(value - float(value))) for value in values]).T


def ulps(actual, reference, floor=0.0):
    high, low = reference
    return np.max(np.abs(actual - high - low) / np.spacing(np.maximum(np.abs(high), floor)))


def between(low, high, size=400):
    return np.random.default_rng(size).uniform(low, high, size)


def decades(low, high, size=400):
    return 10 ** between(low, high, size)


SIGNED = np.r_[between(-745, 709.7), between(-40, 40), between(-2, 2), decades(-320, 0), -decades(-20, 0)]
ELEMENTARY = {
    ex.exp: (mp.exp, [SIGNED], 1.5),
    ex.expm1: (mp.expm1, [SIGNED], 2),
    ex.log: (mp.log, [np.r_[decades(-323, 308), between(0.3, 3), 1 + decades(-16, 0), 1 - decades(-16, 0)]], 2),
    ex.log1p: (mp.log1p, [np.r_[decades(-323, 308), between(-1, 3), -decades(-20, 0), decades(-16, 0) - 1]], 2),
    ex.logistic: (lambda x: 1 / (1 + mp.exp(-x)), [SIGNED], 3),
    ex.softplus: (lambda x: mp.log1p(mp.exp(x)), [SIGNED], 3),
    ex.logaddexp: (lambda a, b: mp.log(mp.exp(a) + mp.exp(b)), [decades(-3, 3), between(-30, 30)[::-1]], 3),
}
BASES = np.r_[decades(-320, 308), between(0.5, 2), 1 + decades(-15, 0)]
ELEMENTARY[ex.power] = (mp.power, [BASES, between(-740, 709, 1200) / np.log(BASES)], 2)


@cache
def reference(op):
    function, args, _ = ELEMENTARY[op]
    return exact(function, *args)


@pytest.mark.parametrize("op", ELEMENTARY, ids=repr)
def test_elementary_functions_are_accurate_and_follow_numpy_at_the_edges(op, width):
    _, args, allowed = ELEMENTARY[op]
    edges = np.array(list(itertools.product(EDGES, repeat=len(args)))).T
    (actual,) = run(lambda *x: [op(*x)], width, *np.c_[args, edges])
    inside, at_edges = np.split(actual, [len(args[0])])
    assert ulps(inside, reference(op)) <= allowed
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(at_edges, op(*edges), rtol=1e-15, atol=1e-308 if op is ex.logistic else 0)


@pytest.mark.parametrize("op", [ex.maximum, ex.minimum], ids=repr)
def test_extremes_pass_nan_on(op, width):
    edges = np.array(list(itertools.product(EDGES, repeat=2))).T
    np.testing.assert_array_equal(run(lambda a, b: [op(a, b)], width, *edges)[0], op(*edges))


def test_the_logistic_family_shares_one_exponential():
    def family(a, b):
        x = a - b
        return [ex.softplus(x), ex.softplus(-x), ex.logistic(x), ex.logistic(-x), ex.logaddexp(a, b)]

    text, _ = emit(family, 2, 4)
    assert (text.count(" shl "), text.count(" fdiv ")) == (1, 2)


def stirling(a):
    return mp.loggamma(a) - (a - 0.5) * mp.log(a) + a - mp.log(2 * mp.pi) / 2


def stirling_derivative(a):
    return mp.digamma(a) - mp.log(a) + 0.5 / a


POSITIVE = np.r_[decades(-300, 300), between(0, 10), between(0.9, 2.1), decades(0, 4)]
NORMAL = np.r_[between(-40, 37), between(-3, 3), -decades(0, 12)]
# The op, its function, the points, the error allowed, and the size below which that error is absolute.
SPECIAL = [
    (ex.lgamma, mp.loggamma, POSITIVE, 4, 0),
    (ex.digamma, mp.digamma, POSITIVE, 4, 0),
    (ex.stirling, stirling, 8 * decades(0, 14), 3, 0),
    (ex.stirling, stirling, np.r_[decades(-9, 0), between(0, 8)], 3, 8),
    (ex.stirling_derivative, stirling_derivative, 8 * decades(0, 14), 4, 0),
    (ex.stirling_derivative, stirling_derivative, np.r_[decades(-9, 0), between(0, 8)], 4, 2),
    (ex.log1pmx, lambda a: mp.log1p(a) - a, np.r_[between(-1, 3), decades(-20, 9), -decades(-20, 0)], 4, 0),
    (ex.log_ndtr, lambda a: mp.log(mp.ncdf(a)) if a < 0 else mp.log1p(-mp.ncdf(-a)), NORMAL, 4, 0),
    (log_ndtr_derivative, lambda a: mp.npdf(a) / mp.ncdf(a), NORMAL, 4, 0),
]


@cache
def special_reference(case):
    return exact(*SPECIAL[case][1:3])


@pytest.mark.parametrize("case", range(len(SPECIAL)), ids=[repr(op) for op, *_ in SPECIAL])
def test_special_functions_are_accurate_and_follow_numpy_at_the_edges(case, width):
    op, _, points, allowed, floor = SPECIAL[case]
    edges = np.array([0, 1, 2, 1e308, np.inf, np.nan])
    if op in (ex.log1pmx, ex.log_ndtr, log_ndtr_derivative):
        edges = np.r_[edges, -edges]
    inside, at_edges = np.split(run(lambda x: [op(x)], width, np.r_[points, edges])[0], [len(points)])
    assert ulps(inside, special_reference(case), floor) <= allowed
    np.testing.assert_allclose(at_edges, op(edges), rtol=1e-13)


def tail_arguments(ops):
    """Shapes of every size, from the mean out to the far tails, mixed in each register with the edges."""
    random = np.random.default_rng(0)
    a, b = 10 ** random.uniform(-3, 7, (2, 500))
    z = random.normal(size=500) * random.choice([1, 3, 30], 500)
    if ops is GAMMA_OPS:
        inside = [a, a * np.exp(z / np.sqrt(a + 1))]
        edges = list(itertools.product([0, 2, -1, np.inf, np.nan], repeat=2))
    else:
        logit = np.log(a / b) + z * np.minimum(np.sqrt(1 / a + 1 / b), 1)
        inside = [a, b, ex.logistic(logit), ex.logistic(-logit)]
        edges = [(a, b, x, 1 - x) for a, b, x in itertools.product([0, 0.5, 1, -1, np.inf, np.nan], repeat=3)]
    return random.permutation(np.c_[inside, np.transpose(edges)], axis=1)


@pytest.mark.parametrize("ops", [GAMMA_OPS, BETA_OPS], ids=["gamma", "beta"])
def test_incomplete_functions_and_their_derivatives_match_numpy(ops, width):
    # tests/expr/test_special.py holds the NumPy side to mpmath.
    args = tail_arguments(ops)
    actual = run(lambda *x: [op(*x) for op in ops], width, *args)
    np.testing.assert_allclose(actual, [op(*args) for op in ops], rtol=1e-10, atol=1e-290)


def test_a_tail_and_its_derivatives_share_their_loops():
    alone, _ = emit(lambda *x: [ex.log_beta_lower(*x)], 4, 4)
    together, _ = emit(lambda *x: [op(*x) for op in BETA_OPS], 4, 4)
    assert together.count(" phi ") == alone.count(" phi ")
