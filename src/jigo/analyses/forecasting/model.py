"""The structural model (Harvey, 1989): a level, a damped trend, swings, seasons, events and predictors, which add up.

With several series there are two of each part: one that all share, and each series' own departure from that. Slow parts
move once in several steps, with the level a straight line between, which keeps the unknowns few.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from jigo.analyses.forecasting.calendar import HARMONICS, YEAR, Calendar, Season
from jigo.analyses.forecasting.series import Cells
from jigo.distributions import (
    AR,
    Bernoulli,
    Beta,
    Censored,
    GaussianRandomWalk,
    Logistic,
    LogNormal,
    NegativeBinomial,
    Normal,
    Poisson,
)
from jigo.expr import exp
from jigo.model import Model, column, derived, fourier, lag, observe, plate, prior, timeline
from jigo.model import model as traced
from jigo.tables import Labels
from jigo.tables.columns import Coded

RESPONSE = "y"
# The log of a series' spread has this sd about the log of the typical one. That has the next sd about its guess.
BETWEEN, NOISE_BETWEEN, GUESS = 0.5, 0.8, 1.0
OWN_HARMONICS = 3
# With more cells than this, each series' own swings last for several steps.
MOST_SWINGS = 100_000
import os
X = dict(knot=1.0, damp=4.0, level=0.1, trend=0.02, swing=0.5, drift=0.03, era=3.0, a=3.0, b=1.5, yearly=0.1, event=0.1)
X |= {k: float(v) for k, v in (x.split("=") for x in os.environ.get("X", "").split())}


class Spacing(NamedTuple):
    """The steps between two values of the level, of a series' own swings, and of each season."""

    level: int
    swings: int
    seasons: Mapping[str, int]
    years: float  # between two values of the level. Plain numbers count as months.

    @staticmethod
    def of(calendar: Calendar, shape: tuple[int, int], is_coarse: bool) -> Spacing:
        step = calendar.step or YEAR / 12
        days = 1 if step < 1 / 3 else 28 if step < 5 else 91 if step < 20 else YEAR
        level = max(min(round(X["knot"] * days / step), shape[1] // 6), 1)
        swings = math.ceil(shape[0] * shape[1] / MOST_SWINGS)
        swings = max(swings, level // 4) if is_coarse else swings
        seasons = {x.name: round(x.period) * max(round(X["era"] * (YEAR / step / x.period) ** 0.5), math.ceil(shape[1] / x.period / 12)) for x in calendar.seasons}
        return Spacing(level, swings, seasons, level * step / YEAR)


class Structure(NamedTuple):
    """All that the model depends on. `past` is the number of steps so far, and `noise` a guess at the rows' sd."""

    labels: Labels
    past: int
    calendar: Calendar
    spacing: Spacing
    predictors: Sequence[str]
    family: str  # "counts", "logistic" or "chance"
    noise: float
    is_capped: bool = False
    is_sparse: bool = False  # whether few of the predictors should matter

    @property
    def is_pooled(self) -> bool:
        return len(self.labels) > 1

    @property
    def layers(self) -> int:
        """The most events that one step has."""
        return int(np.sum(list(self.calendar.events.values()), axis=0).max(initial=0))

    def columns(self, cells: Cells) -> dict[str, Any]:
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
            shared, own = _Parts(self, False), _Parts(self, True) if self.is_pooled else None
            parts = shared.all()
            if own:
                parts = {name: x + parts[name] for name, x in own.all().items()}
            eta = sum(derived(f"{name} part", x) for name, x in parts.items())
            y, whose = column(RESPONSE), own or shared
            if self.family == "chance":
                observe(y, Bernoulli(logit=eta))
                return
            noise = whose.at_rows(whose.spread("noise", self.noise, NOISE_BETWEEN))
            if self.family == "counts":
                family = NegativeBinomial(mean=exp(column("centre") + eta), dispersion=noise**-2)
            else:
                family = Logistic(eta, noise * round(3**0.5 / math.pi, 4))
            observe(y, Censored(family, right=column("capped")) if self.is_capped else family)

        return traced(forecast)


class _Parts:
    """Those that all series share or, if `is_own`, each one's departures from them."""

    def __init__(self, structure: Structure, is_own: bool) -> None:
        self._structure, self._prefix = structure, "own_" * is_own
        self._per = (column("series"),) if is_own else ()
        self._factors: dict[str, Any] = {}

    def spread(self, name: str, guess: float, between: float = 0, like: str = "") -> Any:
        """If it differs `between` series, it does so by their own factors, or by those of the spread that it is `like`."""
        typical = prior(f"{self._prefix}{name}_sd", LogNormal(round(math.log(guess), 2), GUESS))
        if not self._per or not (between or like):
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
        if structure.family != "chance":
            parts["swings"] = self._swings()
        parts |= {x.name: self._curve(x) if x.is_curve else self._season(x) for x in structure.calendar.seasons}
        if structure.layers:
            parts["events"] = self._events()
        if structure.predictors:
            parts["predictors"] = self._predictors()
        return parts

    def _trend(self) -> Any:
        structure, knot = self._structure, column("knot")
        knots, years, size = timeline(knot), structure.spacing.years, 10 if structure.family == "chance" else 1
        damping = round(min(math.exp(-years / X["damp"]), 0.95), 3)
        sd = self.spread("level", size * X["level"] * years**0.5, BETWEEN)
        steepness = self.spread("trend", size * X["trend"] * years**0.5 * (1 - damping**2)**0.5 * 2, like="level")
        slope = self._unknown("trend", AR([damping], steepness), knots)
        level = self._unknown("level", GaussianRandomWalk(sd, start=Normal(0, 2), drift=slope), knots)
        if structure.spacing.level == 1:
            return self.at_rows(level, knot)
        before, back = lag(level, along=knots, fill=0), column("back")
        return (1 - back) * self.at_rows(level, knot) + back * self.at_rows(before, knot)

    def _swings(self) -> Any:
        """Departures that fade within a few steps. The series share a shock at each step too."""
        structure, key = self._structure, column("stretch" if self._per else "step")
        memory = prior(f"{self._prefix}memory", Beta(X["a"], X["b"]))
        sd = self.spread("swings", X["swing"] * min(structure.noise, 0.2), like="level")
        swings = self.at_rows(self._unknown("swings", AR([memory], sd), timeline(key)), key)
        if self._per or not structure.is_pooled:
            return swings
        return swings + prior("shocks", Normal(0, self.spread("shocks", 0.3 * structure.noise)), per=timeline(key))[key]

    def _season(self, season: Season) -> Any:
        """Each phase's effect is a walk from era to era."""
        phase, era, name = column(season.name), column(f"{season.name}_era"), season.name
        size = 5 if self._structure.family == "chance" else 1
        start = Normal(0, self.spread(name, 0.2 * size))
        drift = self.spread(f"{name}_drift", X["drift"] * size, like="noise" if "noise" in self._factors else "")
        walk = GaussianRandomWalk(drift, start=start)
        return self.at_rows(self._unknown(f"{name}_season", walk, phase, timeline(era)), phase, era)

    def _curve(self, season: Season) -> Any:
        """The kth harmonic's sd falls as 1/k."""
        count = min(OWN_HARMONICS if self._per else HARMONICS, int(season.period / 2.01))
        waves = fourier(column(season.name), 1, count)
        sd = self.spread(season.name, X["yearly"]) * [round(1 / (1 + k // 2), 3) for k in range(2 * count)]
        sizes = self._unknown(f"{season.name}_season", Normal(0, sd), waves.columns)
        return waves @ self.at_rows(sizes)

    def _events(self) -> Any:
        structure = self._structure
        sd = self.spread("events", X["event"] * (20 if structure.family == "chance" else 1))
        effects = self._unknown("events", Normal(0, sd), plate("event", list(structure.calendar.events)))
        layers = range(structure.layers)
        return sum(column(f"has_event{k}") * self.at_rows(effects, column(f"event{k}")) for k in layers)

    def _predictors(self) -> Any:
        structure = self._structure
        names = plate("predictor", list(structure.predictors))
        if self._per:
            sd = prior("own_effects_sd", LogNormal(-2.5, GUESS), per=names)
        else:
            sd = 1
        effects = self._unknown("effects", Normal(0, sd), names)
        return sum(column(f"x{k}") * self.at_rows(effects, name) for k, name in enumerate(structure.predictors))
