"""Sufficient statistics: the few numbers that say of the unknowns all that many rows do, under any prior.

accumulator.py has the interface, and families.py and normal.py an accumulator for each family that has statistics.
tally.py has the moments from which an analysis chooses a family, and comoments.py those of several columns.
cells.py finds the rows that may be added up, and factors.py has the terms of a density that stand for them.
"""
