"""Compiled functions against mpmath, in units of the last place, at every width."""

import ctypes
import itertools
from functools import cache

import mpmath as mp
import numpy as np
import pytest

from jigo import expr as ex
from jigo.compiler import machine, special  # noqa: F401
from jigo.compiler.ir import Function, Lanes

WIDTHS = (1, 2, 4, 8)
EDGES = [0.0, -0.0, 5e-324, -5e-324, 1e-310, 2.3e-308, 1, -1, 2, -2, 3, -3, 0.5, -0.5, 709.78, 709.79, -745.1, -745.2]
EDGES += [1e308, -1e308, np.finfo(float).max, np.inf, -np.inf, np.nan]


def emit(formula, inputs, width):
    """A loop that applies the formula to `width` places at a time, and its number of results."""
    code = Function()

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
    loaded = machine.Loaded(machine.assemble(text), "f")
    size = len(args[0])
    x = np.array([np.resize(np.asarray(arg, float), size + -size % width) for arg in args])
    y = np.empty((outputs, x.shape[1]))
    signature = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int64)
    signature(loaded.address)(x.ctypes.data, y.ctypes.data, x.shape[1])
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
