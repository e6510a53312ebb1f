"""Which arrays each plot and report shows. Importing this loads Matplotlib, so callers import it late."""

from jigo.posterior.pictures.fits import fit_kinds, shrinkage_panel, updates_panel
from jigo.posterior.pictures.predictions import band_panel, check_panel, prediction_kinds
from jigo.posterior.pictures.quantities import density_panel, interval_panel, quantity_kinds, shape_of
from jigo.posterior.pictures.reporting import report_fit, write_report
