"""Conversion rates of ten stores, each informed by the others. `make demo` runs this."""

import jigo as jg


@jg.model
def stores(store, weekend, visitors, buyers):
    typical = jg.prior("typical", jg.Normal(-2, 1))
    spread = jg.prior("spread", jg.HalfNormal(1))
    level = jg.prior("level", jg.Normal(typical, spread), per=store)
    lift = jg.prior("weekend_lift", jg.Normal(0, 0.5))
    jg.derived("weekday_rate", jg.logistic(level))
    jg.observe(buyers, jg.Binomial(visitors, logit=level[store] + lift * weekend))


# Made-up figures: a row for each store's weekdays, then one for its weekend.
names = ["Sapporo", "Sendai", "Tokyo", "Yokohama", "Nagoya", "Kyoto", "Osaka", "Kobe", "Fukuoka", "Naha"]
week = {
    "store": names * 2,
    "weekend": [0] * 10 + [1] * 10,
    "visitors": [210, 95, 1480, 620, 540, 130, 990, 45, 380, 12, 120, 60, 910, 400, 310, 150, 640, 30, 260, 9],
    "buyers": [15, 12, 171, 48, 66, 22, 131, 2, 31, 4, 11, 9, 139, 41, 44, 30, 104, 3, 29, 2],
}

post = jg.fit(stores, week, seed=1)
print(post.summary("typical", "spread", "weekend_lift", "weekday_rate"))

rate = post["weekday_rate"]
print(f"\nChance that Kyoto converts better than Tokyo: {jg.prob(rate['Kyoto'] > rate['Tokyo']):.0%}")

buyers = post.predict({"store": ["Naha", "A new store"], "weekend": 1, "visitors": 200})["buyers"]
for store, row in zip(("Naha", "a new store"), buyers, strict=True):
    print("Buyers among 200 weekend visitors in {}: {:.0f} to {:.0f}, with 90%".format(store, *row.interval(0.9)))
