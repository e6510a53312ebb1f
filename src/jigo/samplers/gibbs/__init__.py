"""Gibbs sweeps: a program of exact draws and slice steps over kernels, alone or between steps of NUTS."""

from jigo.samplers.gibbs.chains import Sweeps
from jigo.samplers.gibbs.program import Action, Instruction, Program
