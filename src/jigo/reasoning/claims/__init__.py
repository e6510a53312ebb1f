"""Checking an identity that is given as text: parse it, prove it, or find a counterexample."""

from jigo.reasoning.claims.verdict import ClaimVerdict, check
