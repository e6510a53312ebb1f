"""From a formula and a table to an ordinary model. A term owns its basis and its prior; a family is a table entry."""
