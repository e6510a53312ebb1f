"""Gibbs sweeps: a program of exact draws and slice steps over kernels, alone or between steps of NUTS."""

from jigo.samplers.sweeps.chains import Sweeps
from jigo.samplers.sweeps.program import Action, Instruction, Program
