"""An old path, kept only until its importers have changed."""

from jigo.posterior.draw_graph import DrawGraph

World = DrawGraph
