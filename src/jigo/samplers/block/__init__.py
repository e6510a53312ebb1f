"""A sampler for many Gaussian unknowns x and a few others θ, in coordinates that make x nearly a standard Normal."""
