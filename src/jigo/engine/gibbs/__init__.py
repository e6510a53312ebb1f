"""Gibbs sweeps over a joint density: alone, or over its discrete unknowns between steps of NUTS."""
