"""One model, fitted to each group of a table."""

from jigo.api.many.fits import Fits, fit_each
