"""Regression from a formula: its syntax, terms and columns, the model that they make, and its reading."""

from jigo.analyses.regression.regression import Regression, regress
