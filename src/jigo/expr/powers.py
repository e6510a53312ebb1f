"""Reading an expression as data times a product of powers."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import field

from jigo.expr import ops
from jigo.expr.axis_ops import SCATTER, TAKE, TOTAL, take
from jigo.expr.flattening import flattened, is_flattening
from jigo.expr.graph import ONE, Expr, walk
from jigo.expr.primitive import CONSTANT
from jigo.expr.simplify import decided, rebuild
from jigo.records import record

_PASSED = {ops.multiply, ops.divide, ops.negative, ops.sqrt, ops.power, ops.add, ops.subtract, TAKE, TOTAL, SCATTER}


@record
class Powers:
    """coefficient × Π baseᵏ, where the coefficient has no unknowns and every base has some."""

    coefficient: Expr
    exponents: dict[Expr, float] = field(default_factory=dict)

    @property
    def is_scalar(self) -> bool:
        """Whether all that is unknown is the same in every element."""
        return not any(base.axes for base in self.exponents)

    def product(self, skipping: Expr | None = None) -> Expr:
        """Π baseᵏ."""
        result = ONE
        for base, k in self.exponents.items():
            result = result if base is skipping else result * base**k
        return result


def powers_of(root: Expr) -> Powers:
    done: dict[Expr, Powers] = {}
    for x in walk([root], lambda x: x.args if x.unknowns and x.op in _PASSED else ()):
        found = _through(x, [done[arg] for arg in x.args]) if x.unknowns and x.op in _PASSED else None
        done[x] = found or (Powers(ONE, {x: 1}) if x.unknowns else Powers(x))
    return done[root]


def positive_powers_of(root: Expr) -> Powers:
    """Of something positive, in parts that are positive too: −2·log p stays whole."""
    powers = powers_of(root)
    return powers if not root.unknowns or decided(powers.coefficient >= 0) else Powers(ONE, {root: 1})


def _through(x: Expr, args: Sequence[Powers]) -> Powers | None:
    first, last = args[0], args[-1]
    exponents = first.exponents
    if x.op is ops.multiply or x.op is ops.divide:
        sign = 1 if x.op is ops.multiply else -1
        exponents = _collected([*exponents.items(), *((base, sign * k) for base, k in last.exponents.items())])
    elif x.op is ops.sqrt or x.op is ops.power:
        # √(a²) is not a, and √(ab) is not √a·√b, unless the signs are known.
        is_safe = len(exponents) == 1 and all(k % 2 for k in exponents.values()) and decided(first.coefficient >= 0)
        if (x.op is ops.power and x.args[1].op is not CONSTANT) or not is_safe:
            return None
        exponents = {base: k * (0.5 if x.op is ops.sqrt else x.args[1].detail) for base, k in exponents.items()}
    elif x.op is TAKE:  # two bases may become one, as on the diagonal of sdᵢ·sdⱼ
        exponents = _collected((take(base, x.detail, x.args[1]), k) for base, k in exponents.items())
    elif is_flattening(x):
        return Powers(
            flattened(first.coefficient, x.detail),
            _collected((flattened(base, x.detail), k) for base, k in exponents.items()),
        )
    elif x.op in (TOTAL, SCATTER):
        if not first.is_scalar:
            return None
    elif last.exponents != exponents:
        return None
    return Powers(rebuild(x, [arg.coefficient for arg in args]), exponents)


def _collected(factors: Iterable[tuple[Expr, float]]) -> dict[Expr, float]:
    sums: dict[Expr, float] = {}
    for base, k in factors:
        sums[base] = sums.get(base, 0) + k
    return {base: k for base, k in sums.items() if k}
