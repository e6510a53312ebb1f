"""An old path, kept only until its importers have changed."""

from jigo.posterior.rebinding import Rebinder as Rebinder
