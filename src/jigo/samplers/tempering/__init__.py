"""Parallel tempering from an adapted reference. It needs no gradient, so it takes steps, hard edges and many modes."""
