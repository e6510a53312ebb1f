"""The budgets and tolerances that several packages share. A constant of one algorithm stays beside that algorithm.

Work is counted in arithmetic operations, never in seconds, so that a seed gives the same answer on every machine.
"""

import sys

# Memory, in elements of 8 bytes.

# The largest array that jigo builds by choice, such as a dense design matrix: 400 MB. Past it, another method is used.
MOST_ELEMENTS = 5 * 10**7
# The most draws that it holds in one array: 8 GB. More are refused.
MOST_NUMBERS = 10**9
# A job that is cut into blocks to bound its memory takes this many elements at a time: 8 MB for each temporary array.
MEMORY_BLOCK = 1 << 20
# A job that is cut into blocks for speed takes this many, so that its temporary arrays stay in the processor's cache.
CACHE_BLOCK = 1 << 16

# Work, in operations.

# What a user does not notice: a few tenths of a second in NumPy. A more exact answer may always take this much.
QUICK_WORK = 3e8
# What may go on guarding against a wrong answer: some seconds of compiled code.
CHECK_WORK = 3e10

# Tolerances.

# The gap between 1 and the next float, which bounds the relative error of one rounding.
EPSILON = sys.float_info.epsilon
# Mass below e⁻²⁸ of the whole, about 10⁻¹², changes no reported figure, and is left out of an integral.
NEGLIGIBLE_LOG_MASS = 28.0
