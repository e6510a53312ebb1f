"""An old path, kept only until its importers have changed."""

from jigo.api.posterior import Posterior as Posterior
