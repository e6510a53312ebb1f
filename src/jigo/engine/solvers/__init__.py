"""The rungs of the ladder, one a file. Each `solve` gives a `Part`, or a `Fault` that hands over to the next."""
