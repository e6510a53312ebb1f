"""An old path, kept only until its importers have changed."""

from jigo.api.fitting import fit as fit
