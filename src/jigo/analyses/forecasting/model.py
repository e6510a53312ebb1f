"""The structural model (Harvey, 1989): a level, a damped trend, swings, seasons, events and predictors, which add up.

With several series there are two of each part: one that all share, and each series' own departure from that. Slow parts
move once in several steps, with the level a straight line between, which keeps the unknowns few.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from functools import cached_property, reduce
from operator import add
from typing import Any, NamedTuple

import numpy as np

from jigo.analyses.forecasting.calendar import HARMONICS, YEAR, Calendar, Season
from jigo.analyses.forecasting.series import Places
from jigo.distributions import (
    AR,
    Bernoulli,
    Beta,
    Censored,
    Gamma,
    GaussianRandomWalk,
    Logistic,
    LogNormal,
    NegativeBinomial,
    Normal,
    Univariate,
)
from jigo.expr import exp
from jigo.model import Model, column, derived, fourier, lag, model as traced, observe, plate, prior, timeline
from jigo.tables import Labels
from jigo.tables.columns import Coded

RESPONSE, ABOVE_ZERO = "y", "above_zero"
MEANS = ["the controls' mean", "its running mean"]  # the first predictors that controls give
# The log of a series' spread has this sd about the log of the typical one. That has the next sd about its guess.
BETWEEN, NOISE_BETWEEN, GUESS = 0.5, 0.8, 1.0
OWN_HARMONICS = 3
# To keep the series' own swings few, each lasts up to a quarter of a knot's steps, or longer to keep within the most.
FEW_SWINGS, MOST_SWINGS = 5_000, 100_000
# Guesses, on the log scale: the sds of the level's change and of the trend in a year, of a season and of its drift from
# era to era, of a curve's first harmonic, and of an event. A chance, on the logit scale, varies the last so many times
# more.
LEVEL, TREND, SEASON, DRIFT, CURVE, EVENT, CHANCE = 0.1, 0.04, 0.2, 0.03, 0.1, 0.1, 10
# A trend is guessed to fade to 1/e of itself in so many years. The second shape of that guess's Beta says how surely.
TREND_YEARS, SURE = 4, 1.5
# A season keeps its shape for an era of this many cycles, times the root of its cycles in a year. The history has few
# eras.
ERA, MOST_ERAS = 3, 12
# A sparse effect's sd is log-Normal, with its median at this share of the noise: most are negligible, and a few are
# not.
SPARSE, SPARSE_BETWEEN = 0.05, 1.5
UNEXPLAINED = 0.25  # a guess at the share of a series' wandering that its controls do not have


class Spacing(NamedTuple):
    """The steps between two values of the level, of a series' own swings, and of each season."""

    level: int
    swings: int
    seasons: Mapping[str, int]
    years: float  # between two values of the level

    @staticmethod
    def of(calendar: Calendar, shape: tuple[int, int], is_coarse: bool) -> Spacing:
        step = calendar.step
        days = 1 if step < 1 / 3 else 28 if step < 5 else 91 if step < 20 else YEAR
        level = max(min(round(days / step), shape[1] // 6), 1)
        cells = shape[0] * shape[1]
        swings = level // 4 if is_coarse else min(math.ceil(cells / FEW_SWINGS), level // 4)
        swings = max(swings, math.ceil(cells / MOST_SWINGS))
        seasons = {
            x.name: round(x.period)
            * max(round(ERA * (YEAR / step / x.period) ** 0.5), math.ceil(shape[1] / x.period / MOST_ERAS))
            for x in calendar.seasons
        }
        return Spacing(level, swings, seasons, level * step / YEAR)


class Structure(NamedTuple):
    """All that the model depends on. `past` is the number of steps so far, and `noise` a guess at the rows' sd."""

    labels: Labels
    past: int
    calendar: Calendar
    spacing: Spacing
    predictors: Sequence[str]
    family: str
    has_zeros: bool
    noise: float
    is_capped: bool = False
    controls: int | None = None  # with other series as predictors: how many of the last, of which few should matter

    @property
    def is_pooled(self) -> bool:
        return len(self.labels) > 1

    @property
    def layers(self) -> int:
        """The most events that one step has."""
        return int(np.sum(list(self.calendar.events.values()), axis=0).max(initial=0))

    def columns(self, cells: Places) -> dict[str, Any]:
        """Steps count from the last of the past, so that it ends each stretch."""
        step, spacing = cells.step - self.past + 1, self.spacing
        found = {"step": step, "knot": -(-step // spacing.level), "back": -step % spacing.level / spacing.level}
        if self.is_pooled:
            found |= {"series": Coded(cells.series, self.labels, True), "stretch": -(-step // spacing.swings)}
        for season in self.calendar.seasons:
            found[season.name] = season.phases[cells.step]
            if not season.is_curve:  # the present era reaches a little into the future
                era = spacing.seasons[season.name]
                found[f"{season.name}_era"] = -((era // 4 - step) // era)
        names, has = Labels(self.calendar.events), np.array(list(self.calendar.events.values()))
        for layer in range(self.layers):
            is_nth = has & (has.cumsum(0) == layer + 1)
            found[f"event{layer}"] = Coded(is_nth.argmax(0)[cells.step], names, True)
            found[f"has_event{layer}"] = is_nth.any(0)[cells.step]
        return found | {f"x{k}": x for k, x in enumerate(cells.predictors.T)}

    def model(self) -> Model:
        def forecast() -> None:
            eta, parts = self._sum(is_chance=False)
            noise = parts.at_rows(parts.noise)
            if self.family == "negative binomial":
                family: Univariate = NegativeBinomial(mean=exp(column("centre") + eta), dispersion=noise**-2)
            elif self.family == "Gamma":
                family = Gamma(noise**-2, scale=exp(eta) * noise**2)
            elif self.family == "log-Normal":
                family = Normal(eta, noise)
            else:
                family = Logistic(eta, noise * round(3**0.5 / math.pi, 4))
            observe(column(RESPONSE), Censored(family, right=column("capped")) if self.is_capped else family)
            if self.has_zeros:
                observe(column(ABOVE_ZERO), Bernoulli(logit=self._sum(is_chance=True)[0]))

        return traced(forecast)

    def _sum(self, is_chance: bool) -> tuple[Any, _Parts]:
        """Of all the parts, and the last layer of them."""
        layers = [_Parts(self, is_own, is_chance) for is_own in (False, True)[: 1 + self.is_pooled]]
        first, *others = [each.all() for each in layers]
        named = {f"{'chance ' * is_chance}{name} part": x for name, x in first.items()}
        for each in others:
            named = {name: x + own for (name, x), own in zip(named.items(), each.values(), strict=True)}
        return reduce(add, (derived(name, x) for name, x in named.items())), layers[-1]


class _Parts:
    """Those that all series share or, if `is_own`, each one's departures from them. A chance is that of no zero."""

    def __init__(self, structure: Structure, is_own: bool, is_chance: bool) -> None:
        self._structure, self._prefix = structure, "chance_" * is_chance + "own_" * is_own
        self._per, self._is_chance = (column("series"),) if is_own else (), is_chance
        self._size = CHANCE if is_chance else 1
        self._factors: dict[str, Any] = {}

    @cached_property
    def noise(self) -> Any:
        return self.spread("noise", self._structure.noise, NOISE_BETWEEN)

    def spread(self, name: str, guess: float, between: float = 0, like: str = "") -> Any:
        """If it differs `between` series, it does so by their own factors, or by those of the spread that it is
        `like`.
        """
        typical = prior(f"{self._prefix}{name}_sd", LogNormal(round(math.log(guess * self._size), 2), GUESS))
        if not self._per or self._is_chance or not (between or like):
            return typical
        if between:
            self._factors[name] = prior(f"{name}_factor", LogNormal(0, between), per=self._per)
        return typical * self._factors[like or name]

    def at_rows(self, x: Any, *keys: Any) -> Any:
        return x[(*self._per, *keys)] if self._per or keys else x

    def _unknown(self, name: str, distribution: Any, *plates: Any) -> Any:
        return prior(self._prefix + name, distribution, per=(*self._per, *plates))

    def all(self) -> dict[str, Any]:
        structure = self._structure
        parts = {"trend": self._trend()}
        if not self._is_chance:
            parts["swings"] = self._swings()
        parts |= {x.name: self._curve(x) if x.is_curve else self._season(x) for x in structure.calendar.seasons}
        if structure.layers:
            parts["events"] = self._events()
        if structure.predictors:
            parts["predictors"] = self._predictors()
        return parts

    def _trend(self) -> Any:
        structure, knot = self._structure, column("knot")
        knots, years = timeline(knot), structure.spacing.years
        damping = round(min(math.exp(-years / TREND_YEARS), 0.95), 3)
        left = 1 if structure.controls is None else UNEXPLAINED
        sd = self.spread("level", left * LEVEL * years**0.5, BETWEEN)
        steepness = self.spread("trend", left * TREND * (years * (1 - damping**2)) ** 0.5, like="level")
        lasting = prior(f"{self._prefix}damping", Beta(round(SURE * damping / (1 - damping), 1), SURE))
        slope = self._unknown("trend", AR([lasting], steepness), knots)
        level = self._unknown("level", GaussianRandomWalk(sd, start=Normal(0, 2), drift=slope), knots)
        if structure.spacing.level == 1:
            return self.at_rows(level, knot)
        before, back = lag(level, along=knots, fill=0), column("back")
        return (1 - back) * self.at_rows(level, knot) + back * self.at_rows(before, knot)

    def _swings(self) -> Any:
        """Departures that fade within a few steps. The series share a shock at each step too."""
        structure, key = self._structure, column("stretch" if self._per else "step")
        left = 1 if structure.controls is None else UNEXPLAINED
        memory = prior(f"{self._prefix}memory", Beta(3, 1.5))
        sd = self.spread("swings", left * 0.5 * min(structure.noise, 0.2), like="level")
        swings = self.at_rows(self._unknown("swings", AR([memory], sd), timeline(key)), key)
        if self._per or not structure.is_pooled:
            return swings
        return swings + prior("shocks", Normal(0, self.spread("shocks", 0.3 * structure.noise)), per=timeline(key))[key]

    def _season(self, season: Season) -> Any:
        """Each phase's effect is a walk from era to era."""
        phase, era, name = column(season.name), column(f"{season.name}_era"), season.name
        start = Normal(0, self.spread(name, SEASON))
        drift = self.spread(f"{name}_drift", DRIFT)
        walk = GaussianRandomWalk(drift, start=start)
        return self.at_rows(self._unknown(f"{name}_season", walk, phase, timeline(era)), phase, era)

    def _curve(self, season: Season) -> Any:
        """The kth harmonic's sd falls as 1/k."""
        count = min(OWN_HARMONICS if self._per else HARMONICS, int(season.period / 2.01))
        waves = fourier(column(season.name), 1, count)
        sd = self.spread(season.name, CURVE) * [round(1 / (1 + k // 2), 3) for k in range(2 * count)]
        sizes = self._unknown(f"{season.name}_season", Normal(0, sd), waves.columns)
        return waves @ self.at_rows(sizes)

    def _events(self) -> Any:
        structure = self._structure
        sd = self.spread("events", EVENT)
        effects = self._unknown("events", Normal(0, sd), plate("event", list(structure.calendar.events)))
        layers = range(structure.layers)
        return reduce(add, (column(f"has_event{k}") * self.at_rows(effects, column(f"event{k}")) for k in layers))

    def _predictors(self) -> Any:
        structure = self._structure
        count = len(structure.predictors) - (structure.controls or 0)
        groups, effects = (structure.predictors[:count], structure.predictors[count:]), []
        if groups[0]:
            names = plate("predictor", list(groups[0]))
            sd = prior(f"{self._prefix}effects_sd", LogNormal(-2.5, GUESS), per=names) if self._per else 1
            effects += [self._unknown("effects", Normal(0, sd), names)] * count
        if groups[1]:
            names, typical = plate("control", list(groups[1])), round(math.log(SPARSE * structure.noise), 2)
            sd = self._unknown("controls_sd", LogNormal(typical, SPARSE_BETWEEN), names)
            effects += [self._unknown("controls", Normal(0, sd), names)] * (structure.controls or 0)
        terms = enumerate(zip(effects, structure.predictors, strict=True))
        return reduce(add, (column(f"x{k}") * self.at_rows(effect, name) for k, (effect, name) in terms))
