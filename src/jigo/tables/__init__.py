"""A user's data as typed columns and labels."""

from jigo.tables.keys import Keys
from jigo.tables.kinds import Kind, Reading, comparable
from jigo.tables.labels import Labels
from jigo.tables.loading import read_table
from jigo.tables.sources import is_lazy, read
from jigo.tables.table import Table

__all__ = ["Keys", "Kind", "Labels", "Reading", "Table", "comparable", "is_lazy", "read", "read_table"]
