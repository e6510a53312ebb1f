"""One model, fitted to each group of a table."""

from jigo.posterior.many.fits import Fits, fit_each
