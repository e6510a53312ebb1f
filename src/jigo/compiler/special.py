"""The special functions on vector registers. Importing this registers the rule of every op.

Each pair of tables is the numerator and denominator that interpolate, in mpmath, the function in its
comment at the Chebyshev nodes of u on [0, 1]. All their terms are positive, so nothing cancels.
"""

from collections.abc import Callable, Sequence
from functools import partial

from jigo import expr as ex
from jigo.compiler.elementary import at_most, exp_of_sum, leading
from jigo.compiler.ir import Lanes
from jigo.expr import LOG_SQRT_2PI, Op, Value
from jigo.expr.incomplete import BETA_OPS, GAMMA_OPS, beta_tail, gamma_tails
from jigo.expr.series import polynomial
from jigo.expr.special import FORMULAS, STIRLING_FROM, log_ndtr_derivative, stirling_derivative_series, stirling_series

# lgamma(1 + t)/(t(t − 1)), for t = 8ᵘ − 1.
_LGAMMA = (
    (
        0.5772156649015329, 1.7880326294350601, 2.181823936254949, 1.3401363865224298,
        0.4407550219858492, 0.07673129987440297, 0.00659876627417328, 0.00024135628018942984,
        2.6705170004649376e-06, 1.7220294843490225e-09,
    ),
    (
        1.0, 3.5225724483837304, 5.00732318928034, 3.7001894807958498,
        1.5302685560120772, 0.35666227616952323, 0.045104686565977416, 0.002835634558788555,
        7.461619229458866e-05, 5.51236911917317e-07,
    ),
)  # fmt: skip
# digamma(1 + t)/(t − root), likewise. The root is in two parts.
_ROOT_HIGH, _ROOT_LOW = 0.46163214496836236, -1.5522348162858677e-17
_DIGAMMA = (
    (
        1.2503801375034054, 2.085444068788907, 1.2952581834284473, 0.3844163463013534,
        0.05766236244133183, 0.004223031873164067, 0.00013249859950920665, 1.2741095507126115e-06,
        6.501181060585137e-10,
    ),
    (
        1.0, 2.351394860815027, 2.041388382837627, 0.8592332000766066,
        0.19015587990874225, 0.0221621729388569, 0.0012768392000221866, 3.108358143664592e-05,
        2.1629133231459606e-07,
    ),
)  # fmt: skip
# φ(t)/Φ(−t) − t, for t = 5u/(1 − u).
_HAZARD = (
    (
        0.7978845608028654, 1.1670750108060857, 0.8599842136662443, 0.4126578698809131,
        0.14140008665680123, 0.035972381154714864, 0.0068704273496123175, 0.0009743058958379169,
        9.86819889127016e-05, 6.51084253857773e-06, 2.1675000611156925e-07,
    ),
    (
        1.0, 1.9181411868635523, 1.8147888289128802, 1.1056163907546084,
        0.4790302647111288, 0.15455795258948898, 0.03788192789731182, 0.007066490827327384,
        0.0009873275809155924, 9.911548892492289e-05, 6.510842538577733e-06, 2.1675000611156925e-07,
    ),
)  # fmt: skip


def _ratio(t: Lanes, tables: Sequence[Sequence[float]]) -> Lanes:
    return polynomial(t, tables[0]) / polynomial(t, tables[1])


def _lgamma(a: Lanes) -> Lanes:
    # Below 1, Γ(a) = Γ(1 + a)/a.
    small, log = a < 1, ex.log(a)
    t = ex.where(small, a, a - 1)
    near = t * (a - ex.where(small, 1, 2)) * _ratio(t, _LGAMMA) - ex.where(small, log, 0)
    far = (a - 0.5) * (log - 1) + (LOG_SQRT_2PI - 0.5 + stirling_series(a))
    return ex.where(a < STIRLING_FROM, near, far)


def _digamma(a: Lanes) -> Lanes:
    small, inverse = a < 1, 1 / a
    t = ex.where(small, a, a - 1)
    near = (t - _ROOT_HIGH - _ROOT_LOW) * _ratio(t, _DIGAMMA) - ex.where(small, inverse, 0)
    far = ex.log(a) + (stirling_derivative_series(a) - 0.5 * inverse)
    return ex.where((a >= 0) & (a < STIRLING_FROM), near, far)


def _normal_tail(a: Lanes) -> tuple[Lanes, Lanes]:
    """The density φ(a), and its ratio to the smaller tail."""
    t = at_most(abs(a), 40)
    # a² in two parts, as its rounding error would be magnified.
    high = leading(t, 26)
    density = exp_of_sum(-0.5 * high * high, -0.5 * (t - high) * (t + high)) * 0.3989422804014327
    return density, abs(a) + _ratio(at_most(abs(a), 1e10), _HAZARD)


def _log_ndtr(a: Lanes) -> Lanes:
    density, hazard = _normal_tail(a)
    log = ex.log1p(ex.where(a < 0, hazard - 1, -(density / hazard)))
    return ex.where(a < 0, -0.5 * a * a - LOG_SQRT_2PI - log, log)


def _log_ndtr_derivative(a: Lanes) -> Lanes:
    density, hazard = _normal_tail(a)
    return ex.where(a < 0, hazard, density / (1 - density / hazard))


def _loop(step: Callable[..., Sequence[Value]], *state: Value) -> Sequence[Value]:
    """`incomplete.Loop` as machine code."""
    code, width = state[0].code, state[0].width

    def registers(values: Sequence[Value]) -> list[Lanes]:
        return [code.lanes(value, width) for value in values]

    return code.repeat(registers(state), lambda now: now[0].any(), lambda now: registers(step(*now)))


def _one_of(formula: Callable[..., Sequence[Value]], place: int, *args: Lanes) -> Lanes:
    """One result of a looping formula. The ops for the others find the same loop."""
    available, key = args[0].code.available, (formula, *map(str, args))
    if key not in available:
        available[key] = formula(_loop, *args)
    return available[key][place]


def _on_doubles(rule: Callable[..., Lanes]) -> Callable[..., Lanes]:
    return lambda *args: rule(*(arg.real for arg in args))


_RULES: dict[Op, Callable[..., Lanes]] = {
    ex.lgamma: _lgamma,
    ex.digamma: _digamma,
    ex.log_ndtr: _log_ndtr,
    log_ndtr_derivative: _log_ndtr_derivative,
    **FORMULAS,
    **{op: partial(_one_of, gamma_tails, place) for place, op in enumerate(GAMMA_OPS)},
    **{op: partial(_one_of, beta_tail, place) for place, op in enumerate(BETA_OPS)},
}
Lanes.rules |= {op: _on_doubles(rule) for op, rule in _RULES.items()}
