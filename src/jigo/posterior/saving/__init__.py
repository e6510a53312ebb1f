"""A posterior in one file, whose format docs/saving.md describes. Pickling goes through the same plain values."""

from jigo.posterior.saving.contents import load, save
