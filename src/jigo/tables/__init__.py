"""A user's data as typed columns and labels."""

from jigo.tables.keys import Keys
from jigo.tables.labels import Labels
from jigo.tables.sources import read, read_columns
from jigo.tables.table import Table

__all__ = ["Keys", "Labels", "Table", "read", "read_columns"]
