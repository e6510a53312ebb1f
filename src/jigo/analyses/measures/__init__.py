"""The kinds of result that `rates`, `counts`, `means` and `abtest` estimate."""

from jigo.analyses.measures.events import Chance, Count, CountByRow, EffectiveChance
from jigo.analyses.measures.measure import Measure, Priors
from jigo.analyses.measures.revenue import Amount, Revenue, SkewedMean
from jigo.analyses.measures.values import Lift, Mean, Measured

# Saved analyses name their measures, so these names stay.
MEASURES: dict[str, type[Measure]] = {
    each.__name__: each
    for each in (Chance, EffectiveChance, Count, CountByRow, Measured, Mean, SkewedMean, Amount, Revenue, Lift)
}
