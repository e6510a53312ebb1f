"""The free real coordinates in which a solver sees what the rewrites leave. They never change the posterior."""

from jigo.planner.coordinates.positions import positions_of
