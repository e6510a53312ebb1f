"""Plots of plain arrays and text. Importing this loads Matplotlib, so callers import it late."""

from jigo.display.plots.curves import Dots, Shape, Stretch, bands, densities, factor_curve, over_updates, series, traces
from jigo.display.plots.densities import density_panel, shape_of, window
from jigo.display.plots.figure import MOST_SERIES, Kinds, Panel, Plot, panels, plot, plot_of
from jigo.display.plots.rows import LEVELS, MOST_ROWS, chances, ends, intervals, lifts, pulls
