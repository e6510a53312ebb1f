"""BetaBinomial(n, a, b): C(n, x) B(a + x, b + n − x) / B(a, b), a Binomial whose p is Beta(a, b)."""

from collections.abc import Iterator

import numpy as np

from jigo import expr as ex
from jigo.distributions.continuous.beta import Beta
from jigo.distributions.draws import binomial_draws
from jigo.distributions.formulas import LARGE, log_binomial, log_choose, log_rising_ratio, usually
from jigo.distributions.parameters import COUNT, POSITIVE, Given, Parameter
from jigo.distributions.summaries.shortcuts import is_unimodal
from jigo.distributions.univariate import Univariate, tie_slack
from jigo.errors import JigoError
from jigo.expr import Value
from jigo.limits import MEMORY_BLOCK
from jigo.numerics.roots import first_whole

# The cdf has no closed form, and is a sum of n terms: once for a plain value, in every gradient of a model.
MOST_TRIALS = 20_000_000
MOST_TRIALS_IN_A_MODEL = 10_000
# A table's terms follow from their ratios, and start afresh this often, before rounding adds up.
_BLOCK = 128


class BetaBinomial(Univariate):
    """Successes in n trials that share one unknown chance. It tends to a Binomial as a + b grows."""

    discrete = True
    PARAMETERS = (Parameter("n", COUNT), Parameter("a", POSITIVE), Parameter("b", POSITIVE))
    n = Given()
    a = Given()
    b = Given()

    def __init__(self, n: Value = None, a: Value = None, b: Value = None, *extra: Value) -> None:
        self._require("BetaBinomial(n, a, b)", [n], [a], [b], extra=extra)
        super().__init__(n=n, a=a, b=b)

    def support(self) -> tuple[Value, Value]:
        return 0.0, self.n

    def log_density(self, x: Value) -> Value:
        n, a, b = self.n, self.a, self.b
        failures = n - x

        def plain() -> Value:
            binomial = log_choose(n, x) - x * ex.log1p(b / a) - failures * ex.log1p(a / b)
            return binomial + log_rising_ratio(a, x) + log_rising_ratio(b, failures) - log_rising_ratio(a + b, n)

        def careful() -> Value:
            # Likelihood × prior / posterior, at the posterior's mean.
            p, q = (a + x) / (a + b + n), (b + failures) / (a + b + n)
            likelihood, prior, posterior = (
                log_binomial(k, m, p, q, ex.log(p), ex.log(q))
                for k, m in ((x, failures), (a, b), (a + x, b + failures))
            )
            return likelihood + prior - posterior + ex.log1p(n / (a + b)) - ex.log1p(x / a) - ex.log1p(failures / b)

        # Rounding adds about 1e-32·(a + b) to the careful form, and 1e-16·n to the plain one.
        return usually(n < LARGE, plain, lambda: ex.branch(a + b < 1e16 * n, careful, plain))

    def log_cdf(self, x: Value) -> Value:
        return self._log_tail(x, is_upper=False)

    def log_sf(self, x: Value) -> Value:
        return self._log_tail(x, is_upper=True)

    def _log_tail(self, x: Value, is_upper: bool) -> Value:
        if any(isinstance(each, ex.Expr) for each in (x, *self.given.values())):
            return self._log_tail_expression(ex.as_expr(x), is_upper)
        shape = np.broadcast_shapes(np.shape(x), self.batch_shape)
        counts = np.broadcast_to(x, shape).ravel().astype(np.intp)
        result = np.empty(len(counts))
        for places, rows, table in self._tables(shape, is_upper):
            result[places] = table[rows, counts[places]]
        return result.reshape(shape)

    def _log_tail_expression(self, x: ex.Expr, is_upper: bool) -> Value:
        n = ex.as_expr(self.n)
        if n.unknowns or x.unknowns:
            raise JigoError("BetaBinomial's cdf needs an n and a bound that are data, not unknowns.")
        most = _within(ex.array(n), MOST_TRIALS_IN_A_MODEL)
        axis = ex.Axis("count", most + 1)
        k = axis.positions
        in_tail = (x < k) & (k <= n) if is_upper else k <= x
        return ex.log_sum_exp(ex.where(in_tail, self.log_density(ex.minimum(k, n)), -np.inf), axis)

    def _search(self, log_tail: np.ndarray, is_upper: bool, start: np.ndarray) -> np.ndarray:
        found = np.empty(len(start))
        n = np.broadcast_to(self.n, start.shape)
        sign = -1 if is_upper else 1
        goal = sign * log_tail - tie_slack(log_tail)
        for places, rows, table in self._tables(start.shape, is_upper):

            def is_reached(x: np.ndarray, which: np.ndarray) -> np.ndarray:
                return sign * table[rows[which], x.astype(np.intp)] >= goal[places[which]]  # noqa: B023

            found[places] = first_whole(is_reached, np.zeros(len(places)), n[places], start[places])
        return found

    def _tables(self, shape: tuple[int, ...], is_upper: bool) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Some flat places in `shape`, the row for each, and a table of log tails by row and count."""
        _within(self.n, MOST_TRIALS)
        members = np.stack(np.broadcast_arrays(self.n, self.a, self.b), axis=-1).reshape(-1, 3)
        distinct, rows = np.unique(members, axis=0, return_inverse=True)  # in order of n
        rows = np.broadcast_to(rows.reshape(self.batch_shape), shape).ravel()
        order = np.argsort(rows)
        firsts = np.searchsorted(rows[order], np.arange(len(distinct) + 1))
        stop = len(distinct)
        while stop:
            start = max(stop - 1 - MEMORY_BLOCK // int(distinct[stop - 1, 0] + 1), 0)
            places = order[firsts[start] : firsts[stop]]
            yield places, rows[places] - start, _tail_table(distinct[start:stop], is_upper)
            stop = start

    def mean_formula(self) -> Value:
        return self.n * self.a / (self.a + self.b)

    def variance_formula(self) -> Value:
        return self.n * (self.a + self.b + self.n) * Beta.unchecked(a=self.a, b=self.b).variance_formula()

    def mode_formula(self) -> Value:
        n, a, b = self.n, self.a, self.b
        chance = Beta.unchecked(a=a, b=b).mode_formula()
        return np.select([n == 0, n == 1], [0.0, 1.0 * (a >= b)], np.minimum(np.floor((n + 1) * chance), n))

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        p = rng.beta(self.a, self.b, shape)
        return binomial_draws(rng, self.n, p, 1 - p, shape)


def _within(n: np.ndarray, limit: int) -> int:
    most = int(np.max(n, initial=0))
    if most > limit:
        raise JigoError(
            f"BetaBinomial's cdf is a sum over its trials, so here n can be at most {limit:,}, not {most:,}. "
            "With so many trials, describe the share of successes with a Beta, or use sample()."
        )
    return most


def _tail_table(members: np.ndarray, is_upper: bool) -> np.ndarray:
    """The log cdf or log sf at 0, 1, 2, … for each row (n, a, b)."""
    width = int(members[:, 0].max()) + 2
    n, a, b = members.T[:, :, None, None]
    block = min(width, _BLOCK)
    firsts = np.arange(0.0, width, block)[:, None]
    k = firsts + np.arange(block)
    steps = np.log((n - k + 1) / k * (a + (k - 1)) / (b + (n - k)))
    steps[..., :1] = BetaBinomial.unchecked(n=n, a=a, b=b).log_density(np.minimum(firsts, n))
    terms = np.where(k <= n, np.cumsum(steps, axis=-1, out=steps), -np.inf).reshape(len(members), -1)
    sums = np.logaddexp.accumulate(terms[:, ::-1] if is_upper else terms, axis=1)
    sums -= sums[:, -1:].copy()
    return sums[:, -2::-1] if is_upper else sums


is_unimodal.register(BetaBinomial, lambda distribution: np.maximum(distribution.a, distribution.b) >= 1)
