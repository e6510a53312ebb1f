"""Conversion rates of stores, each informed by the others: `jigo fit examples/stores.py examples/stores.csv`."""

import jigo as jg


@jg.model
def stores(store, weekend, visitors, buyers):
    typical = jg.prior("typical", jg.Normal(-2, 1))
    spread = jg.prior("spread", jg.HalfNormal(1))
    level = jg.prior("level", jg.Normal(typical, spread), per=store)
    lift = jg.prior("weekend_lift", jg.Normal(0, 0.5))
    jg.derived("weekday_rate", jg.logistic(level))
    jg.observe(buyers, jg.Binomial(visitors, logit=level[store] + lift * weekend))
