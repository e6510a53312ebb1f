"""An old path, kept only until its importers have changed."""

from jigo.queries.decide import Decision as Decision
