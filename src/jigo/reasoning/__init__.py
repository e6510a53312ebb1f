"""Reasoning on a model's graph: independence, derivations and claims."""

from jigo.reasoning.derivation import Derivation, DerivationStep
from jigo.reasoning.graph import Graph, derive_prediction
from jigo.reasoning.independence import IndependenceVerdict
